// A profile's data, and its figures. It is the JSON of docs/profile.md, with the timelines moved to
// their processes, and the sites packed.

/**
 * @typedef {object} PackedSite
 * @property {number[]} figures in the order of the profile's `figures`
 * @property {string} [allocator]
 * @property {string} [kind]
 * @property {number} shared how many outer frames it has in common with the site before
 * @property {number[]} stack the others
 *
 * @typedef {object} ProfileSite
 * @property {Record<string, number>} of its figures, by key
 * @property {string} allocator
 * @property {string} kind
 * @property {number[]} stack
 *
 * @typedef {object} ProfiledProcess
 * @property {string} program
 * @property {number} pid
 * @property {number} duration_ms
 * @property {number} peak_ms
 * @property {number} peak_bytes
 * @property {number} allocations
 * @property {number} [start_ms] since the first started
 * @property {{ ms: number, bytes: number, allocations: number }[]} [timeline]
 *
 * @typedef {object} ProfileDetails
 * @property {"run" | "snapshot"} source
 * @property {number} sample_bytes
 * @property {string[]} notes
 * @property {ProfiledProcess[]} processes
 * @property {string[]} figures their keys
 * @property {string} by the key of the one to show first
 * @property {PackedSite[]} sites
 * @property {CallFrame[]} frames
 *
 * @typedef {object} Figure
 * @property {string} name
 * @property {string} meaning
 * @property {string} [blocks] for a figure of bytes, the key that counts their blocks
 */

const profile = /** @type {ProfiledProcess & ProfileDetails} */ (pageData());
const profileTotals = /** @type {Record<string, number>} */ (/** @type {unknown} */ (profile));
const isOfRun = profile.source === "run";

/** @type {Record<string, Figure>} */
const RUN_FIGURES = {
    peak_bytes: {name: "At the peak", meaning: "The most in use at once.", blocks: "peak_blocks"},
    allocations: {name: "Allocations", meaning: "Calls of malloc and its like."},
    allocated_bytes:
        {name: "Allocated", meaning: "All that those asked for.", blocks: "allocations"},
    temporary_allocations: {name: "Temporaries", meaning: "Freed by the very next call."},
    live_bytes: {name: "At the end", meaning: "Never freed.", blocks: "live_blocks"},
};

/** @type {Record<string, Figure>} */
const SNAPSHOT_FIGURES = {
    live_bytes: {name: "Bytes in use", meaning: "Reachable or leaked.", blocks: "live_blocks"},
    live_blocks: {name: "Blocks in use", meaning: "Allocated, and not yet freed."},
};

const FIGURES = isOfRun ? RUN_FIGURES : SNAPSHOT_FIGURES;

function unpackSites() {
    /** @type {number[]} */
    let stack = [];
    return profile.sites.map(site => {
        stack = site.stack.concat(stack.slice(stack.length - site.shared));
        const of = Object.fromEntries(profile.figures.map((key, at) => [key, site.figures[at]]));
        return {of, allocator: site.allocator ?? "", kind: site.kind ?? "", stack};
    });
}

/** @type {ProfileSite[]} */
const profileSites = unpackSites();

/** @param {string} key @param {number} value */
function formatFigure(key, value) {
    return FIGURES[key].blocks ? formatBytes(value) : formatCount(value);
}

/** @param {string} key @param {Record<string, number>} figures */
function formatFigureExactly(key, figures) {
    const {blocks} = FIGURES[key];
    return blocks ? formatAmount({bytes: figures[key], blocks: figures[blocks]}) :
                    formatCount(figures[key]);
}
