// A dragged node stays where it is dropped. In a graph that can be edited, it goes back while it is
// over another, and an arrow shows the link that dropping it would make.

/** @param {Graph} graph @param {number} id @param {Spot} start @returns {Grip} */
function nodeGrip(graph, id, start) {
    const {arrangement, camera, editing, overlay} = graph;
    const mass = arrangement.massOf(id);
    const home = {held: false, ...mass};
    const disc = /** @type {Disc} */ (graph.discs.get(id));
    /** @type {number | undefined} */
    let target;
    const goHome = () => Object.assign(mass, home);
    return {
        tap: () => graph.choose?.(id),
        move(spot) {
            arrangement.layout.heat = 0;  // the others must hold still to be aimed at
            target = editing && graph.nodeAt(spot, 6, id);
            const [x, y] = [disc.x + spot.x - start.x, disc.y + spot.y - start.y];
            overlay.replaceChildren();
            const end = graph.discs.get(target ?? NaN);
            if (end) {
                goHome();
                placeArrow(overlay.appendChild(drawArrow(["offered"])), disc, end, 0);
            } else {
                arrangement.pin(id, {x: x / camera.zoom, y: y / camera.zoom});
            }
            graph.place();
        },
        drop(completed) {
            overlay.replaceChildren();
            if (!completed)
                goHome();
            else if (target !== undefined)
                editing?.link(id, target);
            graph.place();
        },
    };
}
