// The kinds of block, and amounts of them.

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
        meaning: "Only their cycle points to them.",
        look: {shape: "hexagon", tags: ["cycle"]}
    },
    reachable: {
        name: "Reachable",
        meaning: "A root still leads to them.",
        look: {shape: "circle", tags: ["reachable"]}
    },
    root: {name: "Root", meaning: "", look: {shape: "triangle", tags: ["root"]}},
    suppressed: {
        name: "Suppressed",
        meaning: "A suppression hides them.",
        look: {shape: "diamond", tags: ["suppressed"]}
    },
    reclaimed: {name: "Reclaimed", meaning: "Those of the leaks that the collector has freed."},
};

const LEAK_KINDS = ["direct", "indirect", "cycle"];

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

/** @param {string} kind @param {number} fraction */
function sizeBar(kind, fraction) {
    return html("span", {class: `bar ${kind}`, style: `--part: ${formatPercent(fraction || 0)}`});
}
