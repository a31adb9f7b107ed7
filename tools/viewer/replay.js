// What each step of a recording does to the heap. The steps are those of docs/heap-lab.md, and
// recording.c has checked them.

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
 * @property {Set<number>} promoted
 * @property {Set<number>} freed they stay in the picture until the step after the collection
 * @property {Step[]} remembered
 * @property {Map<number, number>} counts
 * @property {boolean} done
 */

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
                promoted: new Set(),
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
            collection.promoted.add(block);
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

    /**
     * At the end of a young collection, maps each unreachable block that it promoted to the nearest
     * old block that leads there.
     */
    holders() {
        /** @type {Map<number, number>} */
        const holders = new Map();
        if (!this.collection?.done || this.collection.kind !== "young")
            return holders;
        const {promoted} = this.collection;
        const unreachable = new Set(this.unreachable());
        const found = [...unreachable].filter(id => !promoted.has(id));
        for (const id of found) {
            for (const target of this.block(id).targets) {
                if (promoted.has(target) && unreachable.has(target) && !holders.has(target)) {
                    holders.set(target, holders.get(id) ?? id);
                    found.push(target);
                }
            }
        }
        return holders;
    }
}
