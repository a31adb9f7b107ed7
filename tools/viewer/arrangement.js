// Where a graph's nodes lie. forces.js does the moving; this decides who may move and when, and
// stretches the result to fit a box. The less that changes, the less moves.

const ARRANGEMENT = {
    margin: 40,
    headroom: 32,  // more at the top, for the buttons and a root's sign
    mostStretch: 2,
    fewParts: 8,  // with no more new nodes and springs than this, the old nodes hold still
    mostAnimated: 80,
};

class Arrangement {
    constructor() {
        /** @type {Map<number, Mass>} of every node ever shown, so that it comes back to its place */
        this.masses = new Map();
        /** @type {number[]} of the layout's nodes, in order */
        this.ids = [];
        /** @type {Layout} */
        this.layout = {masses: [], springs: [], aspect: 1, heat: 0};
        /** @type {Set<string>} a key for each node and spring of the layout */
        this.structure = new Set();
        this.fit = {left: 0, top: 0, scaleX: 1, scaleY: 1};
    }

    /** @param {number} id */
    massOf(id) {
        const mass = this.masses.get(id) ?? massOnSpiral(id % 64);
        this.masses.set(id, mass);
        return mass;
    }

    /** @param {number} id @returns {Spot} in the box */
    spotOf(id) {
        const {x, y} = this.massOf(id);
        const {left, top, scaleX, scaleY} = this.fit;
        return {x: left + x * scaleX, y: top + y * scaleY};
    }

    /** @param {number} id @param {Spot} spot */
    pin(id, {x, y}) {
        const {left, top, scaleX, scaleY} = this.fit;
        Object.assign(this.massOf(id), {x: (x - left) / scaleX, y: (y - top) / scaleY, held: true});
    }

    hasPins() {
        return this.layout.masses.some(mass => mass.held);
    }

    /** @param {number} width @param {number} height */
    liesWithin(width, height) {
        return this.ids.map(id => this.spotOf(id))
            .every(({x, y}) => x === keepWithin(x, 0, width) && y === keepWithin(y, 0, height));
    }

    /**
     * @param {number[]} ids @param {{ from: number, to: number }[]} edges @param {number} aspect
     * @returns {boolean} whether any node may have moved; the layout is left warm if more will
     */
    update(ids, edges, aspect) {
        const pairs = new Map(
            edges.filter(({from, to}) => from !== to)
                .map(({from, to}) => [`${Math.min(from, to)}-${Math.max(from, to)}`, [from, to]]));
        const parts = [...ids.map(String), ...pairs.keys()];
        const before = this.structure;
        const kept = parts.filter(part => before.has(part)).length;
        if (kept === parts.length && kept === before.size)
            return false;
        const settled = new Set(this.masses.values());
        const arrivals = ids.some(id => !before.has(String(id)));
        const leavers = this.layout.masses.length - ids.length;
        this.structure = new Set(parts);
        this.ids = [...ids].sort((a, b) => a - b);
        this.layout = {
            masses: this.ids.map(id => this.massOf(id)),
            springs: [...pairs.values()].map(pair => pair.map(id => this.massOf(id))),
            aspect,
            heat: 0,
        };
        const isSlight = parts.length - kept <= ARRANGEMENT.fewParts && leavers <= ids.length;
        if (kept && isSlight)
            this.settleAround(settled);
        else if (kept < parts.length / 2)
            settleAfresh(this.layout);
        else
            this.warm();
        return arrivals || !isSlight;
    }

    /** @param {Set<Mass>} still */
    settleAround(still) {
        const held = this.layout.masses.filter(mass => still.has(mass) && !mass.held);
        for (const mass of held) mass.held = true;
        if (!this.layout.masses.every(mass => mass.held))
            settleLayout({...this.layout, heat: 1});
        for (const mass of held) mass.held = false;
    }

    warm() {
        this.layout.heat = 0.6;
        const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
        if (still || this.layout.masses.length > ARRANGEMENT.mostAnimated)
            settleLayout(this.layout);
    }

    /** Moves on by one frame. Returns false if all was at rest. */
    advance() {
        if (this.layout.heat <= FORCES.cold)
            return false;
        tickLayout(this.layout);
        tickLayout(this.layout);
        return true;
    }

    /** @param {number} aspect */
    tidy(aspect) {
        for (const mass of this.masses.values()) mass.held = false;
        this.layout.aspect = aspect;
        settleAfresh(this.layout);
    }

    /** @param {number} width @param {number} height */
    fitTo(width, height) {
        /** @param {number[]} places @param {number} room @param {number} margin */
        const span = (places, room, margin) => {
            const [low, high] = places.length ? [Math.min(...places), Math.max(...places)] : [0, 0];
            const scale =
                Math.min(ARRANGEMENT.mostStretch, Math.max(1, room - 2 * margin) / (high - low));
            return [(room - scale * (low + high)) / 2, scale];
        };
        const {masses} = this.layout;
        const [left, scaleX] =
            span(masses.map(mass => mass.x), width, Math.min(ARRANGEMENT.margin, width / 12));
        const [top, scaleY] =
            span(masses.map(mass => mass.y), height - ARRANGEMENT.headroom, ARRANGEMENT.margin);
        this.fit = {left, top: top + ARRANGEMENT.headroom, scaleX, scaleY};
    }
}
