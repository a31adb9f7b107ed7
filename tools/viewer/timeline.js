// A recording's steps, and the heap at each. Position 0 comes before the first step.

/**
 * @typedef {{ text: string, steps: Step[] }} RecordedCommand
 *
 * @typedef {object} Scene It runs from the end of one collection to the end of the next. All its
 *     blocks and references are laid out together, so the picture holds still while steps go by.
 * @property {number} first the index of its first step
 * @property {number} end
 * @property {string} era names the stretch from one `clear` to the next, in which ids are unique
 * @property {number[]} ids
 * @property {GraphEdge[]} springs
 */

class Timeline {
    /** @param {RecordedCommand[]} commands */
    constructor(commands) {
        this.commands = commands;
        this.steps = commands.flatMap(command => command.steps);
        let passed = 0;
        /** The position of each command's first step. */
        this.starts = commands.map(({steps}) => (passed += steps.length) - steps.length + 1);
        this.lastEraStart = this.eraStart(this.steps.length);
        this.latest = {position: 0, heap: new Heap()};
        /** @type {Scene | null} */
        this.scene = null;
    }

    /**
     * The index of the command that took the step, or -1.
     * @param {number} position
     */
    commandAt(position) {
        const next = this.starts.findIndex(start => start > position);
        let index = (next < 0 ? this.starts.length : next) - 1;
        while (index >= 0 && !this.commands[index].steps.length) index--;
        return index;
    }

    /**
     * The index of the last `clear` so far, or 0.
     * @param {number} position
     */
    eraStart(position) {
        let index = Math.max(0, position - 1);
        while (index > 0 && this.steps[index].step !== "clear") index--;
        return index;
    }

    /** @param {number} position */
    replayTo(position) {
        const heap = new Heap();
        for (const step of this.steps.slice(this.eraStart(position), position)) heap.apply(step);
        return heap;
    }

    /**
     * The result is good until the next call.
     * @param {number} position
     */
    heapAt(position) {
        const {latest} = this;
        if (position < latest.position)
            latest.heap = this.replayTo(position);
        else
            this.steps.slice(latest.position, position).forEach(step => latest.heap.apply(step));
        latest.position = position;
        return latest.heap;
    }

    /** @param {number} position */
    sceneAt(position) {
        const index = Math.max(0, position - 1);
        if (!this.scene || index < this.scene.first || index >= this.scene.end)
            this.scene = this.sceneAround(index);
        return this.scene;
    }

    /** @param {number} index @returns {Scene} */
    sceneAround(index) {
        const {steps} = this;
        /** @param {number} at */
        const startsAt = at => steps[at - 1].step === "done" || steps[at].step === "clear";
        let [first, end] = [index, index + 1];
        while (first > 0 && !startsAt(first)) first--;
        while (end < steps.length && !startsAt(end)) end++;

        const {blocks} = this.replayTo(Math.min(first + 1, steps.length));
        const targets = new Map([...blocks].map(([id, block]) => [id, block.targets]));
        for (const step of steps.slice(first + 1, end)) {
            if (step.step === "allocate")
                targets.set(step.block, new Set());
            else if (step.step === "link")
                targets.get(step.from)?.add(step.to);
        }
        const springs = [...targets]
                            .flatMap(([from, all]) => [...all].map(to => ({from, to, tags: null})))
                            .filter(({to}) => targets.has(to));
        const eraStart = this.eraStart(first + 1);
        const era = `${eraStart} ${this.commands[this.commandAt(eraStart + 1)]?.text}`;
        return {first, end, era, ids: [...targets.keys()], springs};
    }
}
