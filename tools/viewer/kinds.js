// What the leak report and a snapshot's page share: the kinds of block, their totals, and a list
// that can be filtered.

/** @typedef {{ blocks: number, bytes: number }} Amount */

/** @type {Record<string, { name: string, meaning: string, look?: Look }>} */
const KINDS = {
    direct: {
        name: "Direct leak",
        meaning: "Nothing points to them.",
        look: {shape: "diamond", tags: ["direct"]}
    },
    indirect: {
        name: "Indirect leak",
        meaning: "Only other leaks point to them.",
        look: {shape: "diamond", tags: ["indirect"]}
    },
    cycle: {
        name: "Leaked cycle",
        meaning: "Counts would never free them.",
        look: {shape: "hexagon", tags: ["cycle"]}
    },
    reachable: {
        name: "Reachable",
        meaning: "A root still leads to them.",
        look: {shape: "circle", tags: ["reachable"]}
    },
    root: {name: "Root", meaning: "", look: {shape: "triangle", tags: ["root"]}},
    suppressed: {name: "Suppressed", meaning: "Leaks that a suppression hides."},
    reclaimed: {name: "Reclaimed", meaning: "Leaks that the collector has freed."},
};

const LEAK_KINDS = ["direct", "indirect", "cycle"];
const ROWS_AT_ONCE = 50;

/** @param {string} kind */
function kindIcon(kind) {
    const {look} = KINDS[kind];
    return look ? shapeIcon(look) : "";
}

/** @param {Amount} amount */
function formatAmount({blocks, bytes}) {
    return `${formatExactBytes(bytes)} in ${formatCount(blocks, "block")}`;
}

/** @param {Amount[]} amounts */
function sumAmounts(amounts) {
    return amounts.reduce(
        (sum, {blocks, bytes}) => ({blocks: sum.blocks + blocks, bytes: sum.bytes + bytes}),
        {blocks: 0, bytes: 0});
}

/** @param {Record<string, Amount>} totals by kind; one with no look shows only if it has blocks */
function totalTiles(totals) {
    const kinds = Object.keys(KINDS).filter(
        kind => totals[kind] && (KINDS[kind].look || totals[kind].blocks));
    return html(
        "div", {class: "tiles wide"},
        ...kinds.map(
            kind => html(
                "section",
                {class: `card ${totals[kind].blocks ? "" : "none"}`, id: `total-${kind}`},
                html("h2", {}, kindIcon(kind), KINDS[kind].name),
                html(
                    "p", {},
                    html("b", {title: formatAmount(totals[kind])}, formatBytes(totals[kind].bytes)),
                    " ", html("span", {}, `in ${formatCount(totals[kind].blocks, "block")}`)),
                html("p", {class: "note"}, KINDS[kind].meaning))));
}

/** @param {string} kind @param {number} fraction */
function sizeBar(kind, fraction) {
    return html("span", {class: `bar ${kind}`, style: `--part: ${formatPercent(fraction || 0)}`});
}

/**
 * Fills `list` with a row for each item that passes a filter, a few at a time.
 * @template {{ kind: string, stack: number[] }} T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {string} noun
 * @param {CallFrame[]} frames
 * @param {(item: T, place: number) => HTMLElement} rowOf
 * @returns {HTMLElement[]} what goes above the list, and below it
 */
function filteredList(list, items, noun, frames, rowOf) {
    const words = html("input", {
        id: "filter",
        type: "search",
        placeholder: "Function or file",
        "aria-label": "Filter by function or file"
    });
    const kinds = Object.keys(KINDS).filter(kind => items.some(item => item.kind === kind));
    const chooser = html(
        "select", {id: "kind", "aria-label": "Filter by kind"},
        html("option", {value: ""}, "All kinds"),
        ...kinds.map(kind => html("option", {value: kind}, KINDS[kind].name)));
    const status = html("span", {id: "matches", class: "note", role: "status"});
    const more = html("button", {id: "more"}, "Show more");
    let matches = items;

    const showMore = () => {
        const shown = list.children.length;
        const rows =
            matches.slice(shown, shown + ROWS_AT_ONCE).map((item, at) => rowOf(item, shown + at));
        list.append(...rows);
        more.hidden = list.children.length === matches.length;
        status.textContent = (more.hidden ? "" : `${formatCount(list.children.length)} of `) +
            formatCount(matches.length, noun);
        return rows;
    };
    words.oninput = chooser.onchange = () => {
        const wanted =
            words.value.split(" ").filter(Boolean).map(word => stackMatcher(frames, word));
        matches = items.filter(
            item => [item.kind, ""].includes(chooser.value) &&
                wanted.every(isIn => isIn(item.stack)));
        list.replaceChildren();
        showMore();
    };
    more.onclick = () =>
        /** @type {HTMLElement} */ (showMore()[0].querySelector("summary, button")).focus();
    showMore();
    return [html("div", {class: "controls filters"}, words, chooser, status), html("p", {}, more)];
}
