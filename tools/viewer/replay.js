// What each step of a recording does to the heap, and how to say it. The steps are those of
// docs/heap-lab.md, and recording.c has checked them.

/**
 * @typedef {object} Step it has only the keys of its type
 * @property {string} step
 * @property {number} block
 * @property {number} from
 * @property {number} to
 * @property {number} count
 * @property {number} kept
 * @property {number} freed
 * @property {boolean} old
 * @property {boolean} automatic
 * @property {keyof typeof COLLECTIONS} kind
 *
 * @typedef {object} Block
 * @property {number} id
 * @property {boolean} old
 * @property {boolean} root
 * @property {Set<number>} targets
 *
 * @typedef {object} Collection
 * @property {Step["kind"]} kind
 * @property {number[]} worklist its top is last
 * @property {Set<number>} marked
 * @property {Set<number>} freed they stay in the picture until the step after the collection
 * @property {Step[]} remembered
 * @property {Map<number, number>} counts
 * @property {boolean} done
 */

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

class Heap {
    constructor() {
        /** @type {Map<number, Block>} */
        this.blocks = new Map();
        /** @type {Collection | null} */
        this.collection = null;
    }

    /** @param {number} id */
    block(id) {
        return /** @type {Block} */ (this.blocks.get(id));
    }

    /** @param {Step} step */
    apply(step) {
        if (this.collection?.done) {
            this.collection.freed.forEach(id => this.blocks.delete(id));
            this.collection = null;
        }
        if (this.collection)
            this.collect(step, this.collection);
        else
            this.mutate(step);
    }

    /** @param {Step} step */
    mutate({step, block, from, to, old, kind}) {
        if (step === "clear")
            this.blocks.clear();
        else if (step === "allocate")
            this.blocks.set(block, {id: block, old, root: false, targets: new Set()});
        else if (step === "link")
            this.block(from).targets.add(to);
        else if (step === "unlink")
            this.block(from).targets.delete(to);
        else if (step === "root" || step === "unroot")
            this.block(block).root = step === "root";
        else
            this.collection = {
                kind,
                worklist: [],
                marked: new Set(),
                freed: new Set(),
                remembered: [],
                counts: new Map(),
                done: false
            };
    }

    /** @param {Step} whole @param {Collection} collection */
    collect(whole, collection) {
        const {step, block, from, to, count} = whole;
        if (["queue", "mark", "sweep", "free"].includes(step))
            collection.worklist = collection.worklist.filter(id => id !== block);
        if (step === "remembered") {
            collection.remembered.push(whole);
        } else if (step === "queue") {
            collection.worklist.push(block);
        } else if (step === "mark") {
            collection.marked.add(block);
        } else if (step === "promote") {
            this.block(block).old = true;
        } else if (step === "count") {
            collection.counts.set(block, count);
        } else if (step === "release") {
            this.block(from).targets.delete(to);
            collection.counts.set(to, count);
        } else if (step === "sweep" || step === "free") {
            this.block(block).targets.clear();
            collection.freed.add(block);
        }
        collection.done = step === "done";
    }

    /** @param {number} id */
    stateOf(id) {
        if (this.collection?.freed.has(id))
            return "freed";
        if (this.collection?.worklist.includes(id))
            return "queued";
        return this.collection?.marked.has(id) ? "marked" : "";
    }

    /** The blocks that no root leads to, and that have not been freed. */
    unreachable() {
        const reached =
            new Set([...this.blocks.values()].filter(block => block.root).map(block => block.id));
        for (const id of reached)
            this.blocks.get(id)?.targets.forEach(target => reached.add(target));
        return [...this.blocks.keys()].filter(
            id => !reached.has(id) && this.stateOf(id) !== "freed");
    }
}

/** @param {Step[]} steps */
function heapAfter(steps) {
    const heap = new Heap();
    for (const step of steps) heap.apply(step);
    return heap;
}

/** @param {number[]} ids */
function nameBlocks(ids) {
    if (ids.length > 8)
        return `${ids.length} blocks`;
    const sorted = [...ids].sort((a, b) => a - b);
    const last = sorted.pop();
    return sorted.length ? `blocks ${sorted.join(", ")} and ${last}` : `block ${last}`;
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

/** @param {Step} step @param {Heap} heap */
function sayResult({kept, freed}, heap) {
    const spared = heap.unreachable();
    const result = `Done: ${formatCount(freed, "block")} freed and ${kept} kept.`;
    const why = COLLECTIONS[heap.collection?.kind ?? "full"].spares;
    return spared.length ? `${result} No root leads to ${nameBlocks(spared)}, but ${why}.` : result;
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
    find_root: ({block}, heap) => heap.collection?.kind === "young" && heap.block(block).old ?
        `The collector reads the root at block ${
            block}. It is old, so there is no need to trace it.` :
        `The collector reads the root at block ${block}.`,
    remembered: ({from, to}) =>
        `A dirty card remembers that old block ${from} refers to young block ${to}.`,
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
