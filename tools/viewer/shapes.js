// How a graph's nodes and references look. Every state has a shape of its own, so that colour is
// never the only sign of it; graph.css colours them by their tags.

/**
 * @typedef {object} Look
 * @property {keyof typeof OUTLINES} shape
 * @property {string[]} [tags] classes; those in EMBLEMS also add a sign
 * @property {string} [text] a few characters inside it
 * @property {string} [badge] a few characters on its corner
 *
 * @typedef {{ x: number, y: number, radius: number }} Disc a node as drawn, in pixels
 */

// Drawn at this radius, then scaled.
const SHAPE_RADIUS = 16;

const OUTLINES = {
    circle: "M-16,0a16,16 0 1 0 32,0a16,16 0 1 0 -32,0z",
    square: "M-14.5,-14.5h29v29h-29z",
    triangle: "M-16,-11H16L0,16z",
    diamond: "M0,-18L18,0L0,18L-18,0z",
    hexagon: "M-17,0L-8.5,-15H8.5L17,0L8.5,15H-8.5z",
};

/** @type {Record<string, (outline: string) => SVGElement[]>} */
const EMBLEMS = {
    rooted: () => [svg("path", {class: "root-sign", d: "M-8,-33H8L0,-19z"})],
    queued: outline => [svg("path", {class: "queue-sign", d: outline, transform: "scale(1.32)"})],
    marked: () =>
        [svg("circle", {class: "mark-sign", cx: 14, cy: 13, r: 7.5}),
         svg("path", {class: "tick-sign", d: "M10.5,13l2.5,3l4.5,-6"})],
    freed: () => [svg(
        "path", {class: "free-sign", d: "M-16,-16l8,8M16,-16l-8,8M-16,16l8,-8M16,16l-8,-8"})],
    spared: () =>
        [svg("circle", {class: "mark-sign", cx: 14, cy: 13, r: 7.5}),
         svg("path", {class: "tick-sign", d: "M14,8.5v5M14,17.3v0.2"})],
    cycle: () => [svg("path", {class: "cycle-sign", d: "M6,-4A7,7 0 1 0 7,2M7,-9v5.5h-5.5"})],
};

/** @param {Look} look */
function drawShape({shape, tags = [], text, badge}) {
    const outline = OUTLINES[shape];
    return svg(
        "g", {class: ["shape", shape, ...tags].join(" ")}, svg("circle", {class: "halo", r: 25}),
        svg("path", {class: "outline", d: outline}),
        ...tags.flatMap(tag => EMBLEMS[tag]?.(outline) ?? []),
        ...text ? [svg("text", {y: 4.5, class: text.length > 3 ? "long" : ""}, text)] : [],
        ...badge ?
            [
                svg("rect", {
                    class: "badge",
                    x: 7,
                    y: -22,
                    width: 8 + 7 * badge.length,
                    height: 15,
                    rx: 7.5
                }),
                svg("text", {class: "badge", x: 11 + 3.5 * badge.length, y: -10.5}, badge)
            ] :
            []);
}

/** @param {Element} shape @param {Disc} disc */
function placeShape(shape, {x, y, radius}) {
    fill(shape, {transform: `translate(${x},${y}) scale(${radius / SHAPE_RADIUS})`});
}

// A bend is the angle by which an arrow leaves the straight line, clockwise.
const BEND = {
    paired: 0.35,
    most: 0.9,
    clearance: 6,  // pixels between an arrow and a node that it passes
};

/**
 * An arrow bends around a node in its way, or it would seem to start or end there.
 * @param {Disc} from @param {Disc} to
 * @param {boolean} paired with one that comes back, so that each must keep to its own side
 * @param {Disc[]} discs of all nodes
 */
function arrowBend(from, to, paired, discs) {
    const length = spotDistance(from, to);
    const [alongX, alongY] = [(to.x - from.x) / length, (to.y - from.y) / length];
    let bend = paired ? BEND.paired : 0;
    for (const disc of discs) {
        const [x, y] = [disc.x - from.x, disc.y - from.y];
        const [part, aside] = [(x * alongX + y * alongY) / length, y * alongX - x * alongY];
        const room = disc.radius + BEND.clearance;
        if (!(part > 0 && part < 1 && Math.abs(aside) < room) || disc === to)
            continue;
        const side = paired || aside <= 0 ? 1 : -1;
        // About how far from the line, at that point, each radian of bend takes the curve.
        const swing = 0.6 * from.radius + 0.75 * length * part * (1 - part);
        const needed = Math.min(BEND.most, (room + side * aside) / swing);
        if (needed > Math.abs(bend))
            bend = side * needed;
    }
    return bend;
}

/**
 * The line and the head of an arrow. It loops if both ends are one node.
 * @param {Disc} from
 * @param {Disc} to
 * @param {number} bend
 */
function arrowPaths(from, to, bend) {
    const head = Math.min(9, 4 + to.radius / 3);
    /** @param {{ x: number, y: number }} centre @param {number} angle @param {number} distance */
    const at = (centre, angle, distance) =>
        ({x: centre.x + distance * Math.cos(angle), y: centre.y + distance * Math.sin(angle)});
    /** @param {{ x: number, y: number }[]} points */
    const list = (...points) => points.map(({x, y}) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

    const towards = Math.atan2(to.y - from.y, to.x - from.x);
    const [leaves, arrives] =
        from === to ? [-0.9, 0.2] : [towards + bend, towards + Math.PI - bend];
    const start = at(from, leaves, from.radius);
    const tip = at(to, arrives, to.radius * 1.15 + 2);
    const end = at(tip, arrives, head * 0.8);
    const reach = from === to ? 22 : Math.hypot(end.x - start.x, end.y - start.y) / 3;
    return [
        `M${list(start)}C${list(at(start, leaves, reach), at(end, arrives, reach * 0.7), end)}`,
        `M${list(tip, at(tip, arrives + 0.42, head), at(tip, arrives - 0.42, head))}z`,
    ];
}

/** @param {string[]} tags @param {boolean} pressable adds a wide line that is not seen */
function drawArrow(tags, pressable = false) {
    return svg(
        "g", {class: ["arrow", ...tags].join(" ")}, svg("path", {class: "line"}),
        svg("path", {class: "head"}), ...pressable ? [svg("path", {class: "reach"})] : []);
}

/** @param {Element} arrow @param {Disc} from @param {Disc} to @param {number} bend */
function placeArrow(arrow, from, to, bend) {
    const [line, head] = arrowPaths(from, to, bend);
    for (const path of Array.from(arrow.children))
        fill(path, {d: path.classList.contains("head") ? head : line});
}

/**
 * A node's shape at the size of a letter, for a legend or a table.
 * @param {Look} look
 */
function shapeIcon(look) {
    const viewBox = look.tags?.includes("rooted") ? "-26 -34 52 52" : "-24 -24 48 48";
    return svg("svg", {class: "icon", viewBox, "aria-hidden": "true"}, drawShape(look));
}

/** @param {string[]} tags */
function arrowIcon(tags) {
    const arrow = drawArrow(tags);
    placeArrow(arrow, {x: -12, y: 0, radius: 12}, {x: 50, y: 0, radius: 12}, 0);
    return svg("svg", {class: "icon long", viewBox: "0 -11 36 22", "aria-hidden": "true"}, arrow);
}

/** @param {[SVGElement, string][]} entries */
function graphLegend(entries) {
    return html(
        "ul", {class: "legend", "aria-label": "Legend"},
        ...entries.map(([icon, meaning]) => html("li", {}, icon, meaning)));
}
