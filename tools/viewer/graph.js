// A picture of nodes and references, which can be zoomed and panned, and follows the node that is
// tagged "chosen". A node can be dragged, and chosen with the pointer or the keyboard.

/**
 * @typedef {object} GraphNode
 * @property {number} id
 * @property {Look | null} look null keeps a place for it, so that nothing moves when it appears
 * @property {string} description for its tooltip and for screen readers
 * @property {number} [radius]
 * @property {string} [caption] beside it, where there is room; earlier nodes have first claim
 *
 * @typedef {object} GraphEdge
 * @property {number} from
 * @property {number} to
 * @property {string[] | null} tags null for a spring with no arrow
 *
 * @typedef {object} GraphEditing
 * @property {(from: number, to: number) => void} link one node was dragged onto another
 * @property {(from: number, to: number) => void} chooseArrow
 */

// A node's size is the scale at which its shape is drawn.
const GRAPH = {
    roomForNode: 100,   // with a square of this side for each, the size is 1
    mostSize: 1.25,     // past this, zooming spreads the nodes more than it enlarges them
    legibleSize: 0.77,  // text of 10 pixels
    easySize: 0.85,
    captionLetters: 24,
    closest: 3,  // the zoom ends at this many times the room for each node
};

/** @param {Element | null | undefined} element @param {string} name */
function numberIn(element, name) {
    return Number(element?.getAttribute(`data-${name}`) ?? NaN);
}

class Graph {
    /**
     * @param {HTMLElement} box on the page, with a size of its own
     * @param {string} label
     * @param {(id: number) => void} [choose] makes each node a button
     * @param {GraphEditing} [editing]
     */
    constructor(box, label, choose, editing) {
        this.choose = choose;
        this.editing = editing;
        this.image = svg("svg", {
            class: editing ? "editable" : "",
            role: choose ? "group" : "img",
            "aria-label": label
        });
        this.camera =
            new Camera(this.image, () => this.place(), (target, spot) => this.gripOf(target, spot));
        const layer = () => this.camera.picture.appendChild(svg("g", {}));
        /** @type {Redrawer<GraphNode>} */
        this.nodes = new Redrawer(layer(), node => this.drawNode(node));
        /** @type {Redrawer<GraphEdge & { paired: boolean }>} */
        this.arrows = new Redrawer(layer(), edge => this.drawEdge(edge));
        /** @type {Redrawer<GraphNode>} */
        this.captions = new Redrawer(
            layer(),
            node => drawCaption(node.caption ?? "", node.look?.tags ?? [], GRAPH.captionLetters));
        this.overlay = layer();

        /** @type {Map<string, Arrangement>} for each subject */
        this.arrangements = new Map();
        this.arrangement = new Arrangement();
        /** @type {Map<number, Disc>} */
        this.discs = new Map();
        /** @type {WeakMap<Element, string>} where each element was last put */
        this.placed = new WeakMap();
        /** @type {number | undefined} the node to follow */
        this.current = undefined;
        this.follows = true;
        this.frame = 0;

        box.append(this.image, this.buttons());
        box.tabIndex = -1;  // so that the keys work after a click on it
        box.addEventListener("keydown", event => this.camera.pressKey(event));
        new ResizeObserver(() => this.camera.measure() && this.refit()).observe(box);
    }

    buttons() {
        /** @param {string} name @param {string} title @param {() => void} action */
        const button = (name, title, action, text = name) =>
            Object.assign(html("button", {"aria-label": name, title}, text), {onclick: action});
        /** @param {number} factor */
        const zoom = factor => {
            this.camera.zoomBy(factor);
            this.follow();
        };
        const follow = button("Follow", "Keep the current one in sight", () => {
            this.follows = !this.follows;
            fill(follow, {"aria-pressed": String(this.follows)});
            this.follow();
        });
        return html(
            "div", {class: "zoom", role: "group", "aria-label": "View"},
            button("Zoom out", "Zoom out (-)", () => zoom(1 / CAMERA.step), "−"),
            button("Zoom in", "Zoom in (+)", () => zoom(CAMERA.step), "+"),
            button("Fit", "Show all of it (0)", () => this.showAll()),
            button("Tidy", "Lay it out afresh", () => this.tidy()),
            fill(follow, {"aria-pressed": "true"}));
    }

    /**
     * @param {GraphNode[]} nodes @param {GraphEdge[]} edges
     * @param {string} subject ids mean other things in another, so each has its own arrangement
     */
    show(nodes, edges, subject = "") {
        const active = document.activeElement;
        const focused = numberIn(this.image.contains(active) ? active : null, "id");
        const shown = nodes.filter(node => node.look);
        const arrows = edges.filter(edge => edge.tags);
        const keys = new Set(arrows.map(({from, to}) => `${from} ${to}`));
        const resized = this.camera.measure();
        this.nodes.show(shown);
        this.captions.show(shown.filter(node => node.caption));
        this.arrows.show(
            arrows.map(edge => ({...edge, paired: keys.has(`${edge.to} ${edge.from}`)})));

        const before = this.current;
        this.current = shown.find(node => node.look?.tags?.includes("chosen"))?.id;
        const switched = this.turnTo(subject);
        const moved = this.arrangement.update(nodes.map(node => node.id), edges, this.aspect());
        if (resized || switched)
            this.refit();
        else if (moved)
            this.refitUnlessPinned();
        else
            this.place();
        if (this.current !== before)
            this.follow();
        this.animate();
        this.setTabStop(focused, !Number.isNaN(focused));
    }

    /**
     * Returns whether it is another.
     * @param {string} subject
     */
    turnTo(subject) {
        const before = this.arrangement;
        this.arrangement = this.arrangements.get(subject) ?? new Arrangement();
        this.arrangements.set(subject, this.arrangement);
        if (this.arrangement !== before)
            this.camera.isSetByUser = false;
        return this.arrangement !== before;
    }

    aspect() {
        return this.camera.width / this.camera.height || 1;
    }

    /** @param {GraphNode} node */
    drawNode({id, look, description}) {
        const element =
            svg("g", {class: "node", "data-id": id}, svg("title", {}, description),
                drawShape(/** @type {Look} */ (look)));
        if (this.choose) {
            const pressed = look?.tags?.includes(this.editing ? "selected" : "chosen");
            fill(
                element,
                {role: "button", "aria-label": description, "aria-pressed": String(!!pressed)});
            element.addEventListener("click", event => event.detail || this.choose?.(id));
            element.addEventListener("keydown", event => this.pressKey(id, event));
        }
        return element;
    }

    /** @param {GraphEdge} edge */
    drawEdge({from, to, tags}) {
        return fill(drawArrow(tags ?? [], !!this.editing), {"data-from": from, "data-to": to});
    }

    /**
     * The graph is one stop for the Tab key, and the arrow keys move within it.
     * @param {number} id or else the first node @param {boolean} focus
     */
    setTabStop(id, focus) {
        if (!this.choose)
            return;
        const entries = this.nodes.entries();
        const stop = (entries.find(([, node]) => node.id === id) ?? entries[0])?.[0];
        for (const [element] of entries) {
            const tabindex = element === stop ? "0" : "-1";
            if (element.getAttribute("tabindex") !== tabindex)
                fill(element, {tabindex});
        }
        if (focus && stop instanceof SVGElement)
            stop.focus({preventScroll: true});
    }

    /** @param {number} id @param {KeyboardEvent} event */
    pressKey(id, event) {
        const move = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}[event.key];
        const inOrder = [...this.discs.keys()].sort((a, b) => a - b);
        if (move && !event.shiftKey) {
            const next = inOrder[(inOrder.indexOf(id) + move + inOrder.length) % inOrder.length];
            this.setTabStop(next, true);
            this.reveal(next);
        } else if (event.key === "Enter" || event.key === " ") {
            this.choose?.(id);
        } else {
            return;
        }
        event.preventDefault();
    }

    /** @param {Element} target @param {Spot} spot @returns {Grip} */
    gripOf(target, spot) {
        const [node, arrow] = [target.closest(".node"), target.closest(".arrow")];
        const id = this.nodeAt(spot, 0) ?? numberIn(node, "id");
        if (this.discs.has(id))
            return nodeGrip(this, id, spot);
        const [from, to] = [numberIn(arrow, "from"), numberIn(arrow, "to")];
        return arrow ? {tap: () => this.editing?.chooseArrow(from, to)} : {};
    }

    /** @param {Spot} spot @param {number} slack around it @param {number} [except] */
    nodeAt(spot, slack, except) {
        return [...this.discs]
            .find(([id, disc]) => id !== except && spotDistance(disc, spot) < disc.radius + slack)
            ?.[0];
    }

    animate() {
        cancelAnimationFrame(this.frame);
        this.frame = requestAnimationFrame(() => {
            if (!this.arrangement.advance())
                return;
            this.refitUnlessPinned();
            this.animate();
        });
    }

    /** The size at which all the nodes fit the box. */
    fittingSize() {
        const {width, height} = this.camera;
        const room = Math.sqrt(width * height / this.arrangement.layout.masses.length);
        return Math.min(GRAPH.mostSize, room / GRAPH.roomForNode) || 1;
    }

    /** Until the user chooses a view, it is the whole, if the nodes' text can be read in that. */
    refit() {
        const {camera} = this;
        const size = this.fittingSize();
        this.arrangement.fitTo(camera.width, camera.height);
        camera.mostZoom = GRAPH.closest / Math.min(1, size);
        const hasText = this.nodes.entries().some(([, node]) => node.look?.text);
        if (camera.isSetByUser)
            this.place();
        else
            camera.reset(hasText && size < GRAPH.legibleSize ? GRAPH.easySize / size : 1);
        this.follow();
    }

    /** A node stays exactly where it was dropped, unless another would then be out of the box. */
    refitUnlessPinned() {
        const {arrangement, camera} = this;
        if (arrangement.hasPins() && arrangement.liesWithin(camera.width, camera.height))
            this.place();
        else
            this.refit();
    }

    showAll() {
        this.arrangement.fitTo(this.camera.width, this.camera.height);
        this.camera.zoomBy(0);
    }

    tidy() {
        this.arrangement.tidy(this.aspect());
        this.refit();
    }

    follow() {
        if (this.follows && this.current !== undefined && !this.camera.pointers.size)
            this.reveal(this.current);
    }

    /** @param {number} id */
    reveal(id) {
        const disc = this.discs.get(id);
        if (disc)
            this.camera.reveal(disc);
    }

    /**
     * Notes where it belongs.
     * @param {Element} element @param {Disc[]} discs
     */
    needsMoving(element, discs, bend = 0) {
        const place = discs.map(({x, y, radius}) => `${x} ${y} ${radius} `).join("") + bend;
        const before = this.placed.get(element);
        this.placed.set(element, place);
        return place !== before;
    }

    place() {
        const {zoom, width} = this.camera;
        const size = Math.min(this.fittingSize() * zoom, GRAPH.mostSize * zoom ** 0.3);
        this.discs = new Map();
        for (const [element, node] of this.nodes.entries()) {
            const {x, y} = this.arrangement.spotOf(node.id);
            const disc = {x: x * zoom, y: y * zoom, radius: size * (node.radius ?? SHAPE_RADIUS)};
            this.discs.set(node.id, disc);
            if (this.needsMoving(element, [disc]))
                placeShape(element, disc);
        }
        const discs = [...this.discs.values()];
        /** @type {Disc[][]} */
        const ends = [];
        for (const [element, edge] of this.arrows.entries()) {
            const [from, to] = [this.discs.get(edge.from), this.discs.get(edge.to)];
            if (!from || !to)
                continue;
            ends.push([from, to]);
            const bend = arrowBend(from, to, edge.paired, discs);
            if (this.needsMoving(element, [from, to], bend))
                placeArrow(element, from, to, bend);
        }
        placeCaptions(
            this.captions.entries().map(
                ([element, {id}]) => [element, /** @type {Disc} */ (this.discs.get(id))]),
            discs, ends, width * zoom);
    }
}
