// How the player says what each step of a recording did.

const COLLECTIONS = {
    full: {
        name: "Full collection",
        starts: "A full collection starts. It will keep only what the roots lead to.",
        spares: "a stale word still looked like a pointer",
    },
    young: {
        name: "Young collection",
        starts:
            "A young collection starts. It takes every old block as live, and traces only the young.",
        spares: "a young collection spares old blocks and all that they refer to",
    },
    counts: {
        name: "Reference counting",
        starts: "Reference counting starts. It will free each block that nothing refers to.",
        spares: "no count in a cycle ever falls to 0",
    },
};

const UNDER_A_CARD = "The collector finds that under a dirty card: a small stretch of the heap " +
    "that was flagged when the program stored a pointer in it.";

/** @param {number[]} ids */
function nameBlocks(ids) {
    if (ids.length > 8)
        return `${ids.length} blocks`;
    const sorted = [...ids].sort((a, b) => a - b);
    const last = sorted.pop();
    return sorted.length ? `blocks ${sorted.join(", ")} and ${last}` : `block ${last}`;
}

/** @param {Step} step @param {Heap} heap */
function sayRootFound({block}, heap) {
    const isPassedOver = heap.collection?.kind === "young" && heap.block(block).old;
    return `The collector reads the root at block ${block}.` +
        (isPassedOver ? " It is old, so there is no need to trace it." : "");
}

/** @param {Step} step @param {Heap} heap */
function sayWhyQueued({block, from}, heap) {
    if (heap.collection?.kind === "counts")
        return `Nothing refers to block ${block}, so it joins the worklist to be freed.`;
    if (from === undefined)
        return `Block ${block} is a root, so it joins the worklist.`;
    if (heap.collection?.kind === "young" && heap.block(from).old)
        return `Block ${block} joins the worklist, because old block ${from} refers to it.`;
    return `Block ${block} joins the worklist, because block ${from} refers to it.`;
}

/** @param {Heap} heap */
function sayWhoHeld(heap) {
    const pairs = [...heap.holders()];
    const holders = [...new Set(pairs.map(([, holder]) => holder))];
    /** @param {number} holder */
    const heldBy = holder => pairs.filter(pair => pair[1] === holder).map(([id]) => id);
    if (holders.length <= 2)
        return holders.map(id => ` Old block ${id} held ${nameBlocks(heldBy(id))}.`).join("");
    return ` ${holders.length} old blocks held ${pairs.length} young ones, as the table shows.`;
}

/** @param {Step} step @param {Heap} heap */
function sayResult({kept, freed}, heap) {
    const spared = heap.unreachable();
    const result = `Done: ${formatCount(freed, "block")} freed and ${kept} kept.`;
    const why = COLLECTIONS[heap.collection?.kind ?? "full"].spares;
    return spared.length ?
        `${result} No root leads to ${nameBlocks(spared)}, but ${why}.${sayWhoHeld(heap)}` :
        result;
}

/**
 * Each is given the heap that its step leaves.
 * @type {Record<string, (step: Step, heap: Heap) => string>}
 */
const STEP_SENTENCES = {
    clear: () => "The heap is emptied.",
    allocate: ({block, old}) => `Block ${block} is allocated${old ? ", and is already old" : ""}.`,
    link: ({from, to}) => `Block ${from} now refers to ${from === to ? "itself" : `block ${to}`}.`,
    unlink: ({from, to}) =>
        `Block ${from} drops its reference to ${from === to ? "itself" : `block ${to}`}.`,
    root: ({block}) => `Block ${block} becomes a root.`,
    unroot: ({block}) => `Block ${block} is no longer a root.`,
    collect: ({kind, automatic}) =>
        (automatic ? "The heap has reached its threshold. " : "") + COLLECTIONS[kind].starts,
    find_root: sayRootFound,
    remembered: ({from, to}) => `Old block ${from} refers to young block ${to}. ${UNDER_A_CARD}`,
    queue: sayWhyQueued,
    mark: ({block}) => `Block ${block} leaves the worklist and is marked. Its references are read.`,
    sweep: ({block}) => `Block ${block} was never marked, so the sweep frees it.`,
    promote: ({block}) => `Block ${block} has survived, so it is now old.`,
    count: ({block, count}) =>
        `Block ${block} has ${formatCount(count, "reference")} to it, counting roots.`,
    release: ({from, to, count}) =>
        `Block ${from} lets go of block ${to}, whose count falls to ${count}.`,
    free: ({block}) => `Block ${block} has a count of 0, so it is freed.`,
    done: sayResult,
};
