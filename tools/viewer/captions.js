// The words beside a graph's nodes. Each is shown only where there is room for it.

const CAPTION_LETTER_WIDTH = 6.7;

/** @param {string} caption @param {string[]} tags @param {number} most letters */
function drawCaption(caption, tags, most) {
    const letters = [...caption];
    return svg(
        "text", {class: ["caption", ...tags].join(" "), "aria-hidden": "true"},
        letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : caption);
}

/**
 * How much more each node's arrows cover the place below it than above.
 * @param {Disc[][]} arrows the two ends of each
 */
function arrowLeanings(arrows) {
    /** @type {Map<Disc, number>} */
    const leanings = new Map();
    for (const [from, to] of arrows) {
        const slope = Math.sin(Math.atan2(to.y - from.y, to.x - from.x)) ** 3;
        leanings.set(from, (leanings.get(from) ?? 0) + slope);
        leanings.set(to, (leanings.get(to) ?? 0) - slope);
    }
    return leanings;
}

/**
 * Each goes on the clearer side of its node, or else the other, if it covers no node or caption.
 * @param {[Element, Disc][]} captions the earlier have first claim
 * @param {Disc[]} discs of all nodes
 * @param {Disc[][]} arrows
 * @param {number} width
 */
function placeCaptions(captions, discs, arrows, width) {
    const leanings = arrowLeanings(arrows);
    const taken = discs.map(({x, y, radius}) => ({x, y, across: radius, down: radius}));
    for (const [caption, disc] of captions) {
        const across = (caption.textContent ?? "").length * CAPTION_LETTER_WIDTH / 2;
        const x = disc.x === keepWithin(disc.x, 0, width) ?
            keepWithin(disc.x, across, width - across) :
            disc.x;
        const sides = (leanings.get(disc) ?? 0) > 0.2 ? [-1, 1] : [1, -1];
        const free =
            sides.map(side => ({x, y: disc.y + side * (disc.radius + 10), across, down: 7}))
                .find(
                    spot => taken.every(
                        other => Math.abs(other.x - x) > other.across + across ||
                            Math.abs(other.y - spot.y) > other.down + spot.down));
        fill(caption, {x, y: (free?.y ?? 0) + 4, visibility: free ? "visible" : "hidden"});
        if (free)
            taken.push(free);
    }
}
