// How a graph's nodes and references look. Every state has a shape of its own, so that colour is
// never the only sign of it; page.css colours them by their tags.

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

/**
 * The line and the head of an arrow. It loops if both ends are one node.
 * @param {Disc} from
 * @param {Disc} to
 * @param {boolean} bent to make room for the arrow that comes back
 */
function arrowPaths(from, to, bent) {
    const head = Math.min(9, 4 + to.radius / 3);
    /** @param {{ x: number, y: number }} centre @param {number} angle @param {number} distance */
    const at = (centre, angle, distance) =>
        ({x: centre.x + distance * Math.cos(angle), y: centre.y + distance * Math.sin(angle)});
    /** @param {{ x: number, y: number }[]} points */
    const list = (...points) => points.map(({x, y}) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

    const towards = Math.atan2(to.y - from.y, to.x - from.x);
    const bend = bent ? 0.35 : 0;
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

/** @param {string[]} tags */
function drawArrow(tags) {
    return svg(
        "g", {class: ["arrow", ...tags].join(" ")}, svg("path", {class: "line"}),
        svg("path", {class: "head"}));
}

/** @param {Element} arrow @param {Disc} from @param {Disc} to @param {boolean} bent */
function placeArrow(arrow, from, to, bent) {
    arrowPaths(from, to, bent).forEach((d, index) => fill(arrow.children[index], {d}));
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
    placeArrow(arrow, {x: -12, y: 0, radius: 12}, {x: 50, y: 0, radius: 12}, false);
    return svg("svg", {class: "icon long", viewBox: "0 -11 36 22", "aria-hidden": "true"}, arrow);
}

/** @param {[SVGElement, string][]} entries */
function graphLegend(entries) {
    return html(
        "ul", {class: "legend", "aria-label": "Legend"},
        ...entries.map(([icon, meaning]) => html("li", {}, icon, meaning)));
}
