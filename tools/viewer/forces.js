// The force-directed layout. All nodes repel each other, each reference is a spring, a weak pull
// keeps loose parts near the centre, and damping brings them to rest. Nothing is random, so a page
// looks the same each time it is opened.

/**
 * @typedef {object} Mass a node's place and speed, in units of about a pixel
 * @property {number} x
 * @property {number} y
 * @property {number} speedX
 * @property {number} speedY
 * @property {boolean} [held] in place, so that no force moves it
 *
 * @typedef {object} Layout
 * @property {Mass[]} masses
 * @property {Mass[][]} springs pairs, each pair once
 * @property {number} aspect the width that it should take, over the height
 * @property {number} heat scales every force, and falls with each tick
 */

const FORCES = {
    repulsion: 90,    // falls with distance, which unfolds the graph
    crowding: 16000,  // falls with its square, which keeps neighbours apart
    nearest: 25,      // closer masses repel no harder, or they would fly off
    springLength: 95,
    stiffness: 0.12,
    centring: 0.03,
    damping: 0.8,
    topSpeed: 30,
    cooling: 0.98,
    cold: 0.01,
};

/** @param {Mass} first @param {Mass} second @param {number} x @param {number} y */
function pushApart(first, second, x, y) {
    first.speedX -= x;
    first.speedY -= y;
    second.speedX += x;
    second.speedY += y;
}

/** @param {Layout} layout */
function repel({masses, heat}) {
    masses.forEach((first, index) => {
        for (let other = index + 1; other < masses.length; other++) {
            const second = masses[other];
            const x = second.x - first.x || 0.01;
            const y = second.y - first.y || 0.01;
            const distance = Math.sqrt(x * x + y * y);
            const apart = Math.max(distance, FORCES.nearest);
            const push = heat * (FORCES.repulsion + FORCES.crowding / apart) / apart;
            pushApart(first, second, push * x / distance, push * y / distance);
        }
    });
}

/**
 * Springs between nodes that have many are softer, or a dense graph would crush into a ball.
 * @param {Layout} layout
 */
function pullSprings({springs, heat}) {
    const counts = new Map();
    for (const mass of springs.flat()) counts.set(mass, (counts.get(mass) ?? 0) + 1);
    for (const [first, second] of springs) {
        const softness = Math.max(1, Math.min(counts.get(first), counts.get(second)) - 1);
        const [x, y] = [second.x - first.x, second.y - first.y];
        const distance = Math.hypot(x, y) || 1;
        const push = heat * FORCES.stiffness / softness * (FORCES.springLength - distance);
        pushApart(first, second, push * x / distance, push * y / distance);
    }
}

/**
 * The pull is weaker along the picture's longer side, so that the graph spreads to fill it.
 * @param {Layout} layout
 */
function pullToCentre({masses, aspect, heat}) {
    const bias = Math.sqrt(aspect);
    for (const mass of masses) {
        mass.speedX -= heat * FORCES.centring / bias * mass.x;
        mass.speedY -= heat * FORCES.centring * bias * mass.y;
    }
}

/** @param {Layout} layout */
function dampAndMove({masses}) {
    for (const mass of masses) {
        const limit = FORCES.topSpeed / Math.hypot(mass.speedX, mass.speedY);
        const kept = mass.held ? 0 : Math.min(FORCES.damping, limit);
        mass.x += mass.speedX *= kept;
        mass.y += mass.speedY *= kept;
    }
}

/**
 * @param {Layout} layout
 * @returns {boolean} whether it is still moving
 */
function tickLayout(layout) {
    repel(layout);
    pullSprings(layout);
    pullToCentre(layout);
    dampAndMove(layout);
    layout.heat *= FORCES.cooling;
    return layout.heat > FORCES.cold;
}

/** @param {Layout} layout */
function settleLayout(layout) {
    while (tickLayout(layout)) continue;
}

/**
 * A place on a spiral, which each `twist` winds differently.
 * @param {number} index
 * @returns {Mass}
 */
function massOnSpiral(index, twist = 0) {
    const [distance, angle] = [40 * Math.sqrt(index + 0.5), index * (2.4 + twist * 0.37)];
    return {x: distance * Math.cos(angle), y: distance * Math.sin(angle), speedX: 0, speedY: 0};
}

/**
 * A place on a Hilbert curve, where near indexes have near places.
 * @param {number} fraction of the way along it @param {number} width @param {number} height
 * @returns {Mass}
 */
function massOnCurve(fraction, width, height) {
    const cells = 32;
    let [x, y, rest] = [0, 0, Math.floor(fraction * cells ** 2)];
    for (let side = 1; side < cells; side *= 2, rest >>= 2) {
        const right = 1 & (rest >> 1);
        const up = 1 & (rest ^ right);
        if (!up)
            [x, y] = right ? [side - 1 - y, side - 1 - x] : [y, x];
        [x, y] = [x + side * right, y + side * up];
    }
    return {x: width * (x / cells - 0.5), y: height * (y / cells - 0.5), speedX: 0, speedY: 0};
}

/**
 * Places for the masses at which neighbours start out close: depth first along the curve.
 * @param {Layout} layout
 */
function startAlongCurve({masses, springs, aspect}) {
    const neighbours = new Map(masses.map(mass => [mass, /** @type {Mass[]} */ ([])]));
    for (const [first, second] of springs) {
        neighbours.get(first)?.push(second);
        neighbours.get(second)?.push(first);
    }
    /** @type {Map<Mass, number>} */
    const order = new Map();
    /** @param {Mass} mass */
    const visit = mass => {
        if (order.has(mass))
            return;
        order.set(mass, order.size);
        neighbours.get(mass)?.forEach(visit);
    };
    masses.forEach(visit);
    const height = FORCES.springLength * Math.sqrt(masses.length / aspect);
    return masses.map(
        mass => massOnCurve((order.get(mass) ?? 0) / masses.length, height * aspect, height));
}

/**
 * Counts the springs that cross, and those that run through a node, which mislead more.
 * @param {Layout} layout
 */
function countTangles({masses, springs}) {
    /** @param {Mass} a @param {Mass} b @param {Mass} c which side of ab it is on */
    const side = (a, b, c) => (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
    /** @param {Mass} a @param {Mass} b */
    const distance = (a, b) => Math.hypot(b.x - a.x, b.y - a.y);
    let tangles = 0;
    for (const [a, b] of springs) {
        const length = distance(a, b);
        const crosses = (/** @type {Mass[]} */[c, d]) =>
            side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;
        const touches = (/** @type {Mass} */ c) =>
            Math.max(distance(a, c), distance(b, c)) < length &&
            Math.abs(side(a, b, c)) < FORCES.nearest * length;
        tangles += springs.filter(crosses).length + 6 * masses.filter(touches).length;
    }
    return tangles;
}

/**
 * Forces can settle in a tangle, so a small graph gets several starts and keeps the tidiest.
 * @param {Layout} layout
 */
function settleAfresh(layout) {
    const {masses, springs} = layout;
    const starts = Math.min(24, Math.ceil(150000 / (masses.length + springs.length + 1) ** 2));
    let best = {tangles: Infinity, masses};
    for (let twist = 0; twist < starts && best.tangles; twist++) {
        const places =
            twist ? masses.map((_, index) => massOnSpiral(index, twist)) : startAlongCurve(layout);
        masses.forEach((mass, index) => mass.held || Object.assign(mass, places[index]));
        layout.heat = 1;
        settleLayout(layout);
        const tangles = starts > 1 ? countTangles(layout) : 0;
        if (tangles < best.tangles)
            best = {tangles, masses: masses.map(mass => ({...mass}))};
    }
    masses.forEach((mass, index) => Object.assign(mass, best.masses[index]));
}
