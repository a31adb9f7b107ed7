// A picture of nodes and references, laid out by forces.js and stretched to fit its box. A node can
// be dragged, and chosen with the pointer or the keyboard.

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
 */

const GRAPH = {
    margin: 44,
    mostStretch: 2,
    roomForNode: 110,  // with a square of this side for each, the nodes have their own size
    mostZoom: 1.25,
    mostAnimated: 200,
    captionLetters: 24,
    letterWidth: 6.7,
};

/** @param {string} caption */
function shortenCaption(caption) {
    const letters = [...caption];
    const most = GRAPH.captionLetters;
    return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : caption;
}

class Graph {
    /**
     * @param {HTMLElement} box on the page, with a size of its own
     * @param {string} label
     * @param {(id: number) => void} [choose] makes each node a button
     */
    constructor(box, label, choose) {
        this.choose = choose;
        this.image =
            box.appendChild(svg("svg", {role: choose ? "group" : "img", "aria-label": label}));
        /** @type {Map<number, Mass>} of every node ever shown, so that it comes back to its place */
        this.masses = new Map();
        /** @type {Layout} */
        this.layout = {masses: [], springs: [], aspect: 1, heat: 0};
        /** @type {Set<string>} a key for each node and spring of the layout */
        this.structure = new Set();
        /** @type {{ node: GraphNode, element: SVGGElement, caption: SVGTextElement }[]} */
        this.nodes = [];
        /** @type {{ edge: GraphEdge, element: SVGGElement, bent: boolean }[]} */
        this.arrows = [];
        this.fit = {left: 0, top: 0, scaleX: 1, scaleY: 1, zoom: 1};
        this.frame = 0;
        new ResizeObserver(() => this.place()).observe(box);
    }

    /** @param {GraphNode[]} nodes @param {GraphEdge[]} edges */
    show(nodes, edges) {
        const focused = this.nodes.find(({element}) => element === document.activeElement);
        const drawn = edges.filter(edge => edge.tags);
        const keys = new Set(drawn.map(({from, to}) => `${from} ${to}`));
        this.arrows = drawn.map(
            edge => ({
                edge,
                element:
                    fill(drawArrow(edge.tags ?? []), {"data-from": edge.from, "data-to": edge.to}),
                bent: keys.has(`${edge.to} ${edge.from}`),
            }));
        this.nodes = nodes.flatMap(node => node.look ? [this.drawNode(node, node.look)] : []);
        this.image.replaceChildren(
            ...this.nodes.map(node => node.element), ...this.arrows.map(arrow => arrow.element),
            ...this.nodes.map(node => node.caption));
        this.arrange(nodes, edges);
        this.place();
        this.setTabStop(
            Math.max(0, this.nodes.findIndex(({node}) => node.id === focused?.node.id)),
            Boolean(focused));
    }

    /** @param {GraphNode} node @param {Look} look */
    drawNode(node, look) {
        const element =
            svg("g", {class: "node", "data-id": node.id}, svg("title", {}, node.description),
                drawShape(look));
        const caption =
            svg("text", {class: ["caption", ...look.tags ?? []].join(" "), "aria-hidden": "true"},
                shortenCaption(node.caption ?? ""));
        element.addEventListener("pointerdown", event => this.drag(node.id, event));
        if (this.choose) {
            fill(element, {
                role: "button",
                "aria-label": node.description,
                "aria-pressed": String(Boolean(look.tags?.includes("chosen")))
            });
            element.addEventListener("click", event => event.detail || this.choose?.(node.id));
            element.addEventListener("keydown", event => this.pressKey(node.id, event));
        }
        return {node, element, caption};
    }

    /**
     * The graph is one stop for the Tab key, and the arrow keys move within it.
     * @param {number} stop @param {boolean} focus
     */
    setTabStop(stop, focus) {
        if (!this.choose)
            return;
        this.nodes.forEach(
            ({element}, index) => fill(element, {tabindex: index === stop ? 0 : -1}));
        if (focus)
            this.nodes[stop]?.element.focus({preventScroll: true});
    }

    /** @param {number} id @param {KeyboardEvent} event */
    pressKey(id, event) {
        const move = {ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1}[event.key];
        const inOrder = this.nodes.map(({node}) => node.id).sort((a, b) => a - b);
        if (move) {
            const next = inOrder[(inOrder.indexOf(id) + move + inOrder.length) % inOrder.length];
            this.setTabStop(this.nodes.findIndex(({node}) => node.id === next), true);
        } else if (event.key === "Enter" || event.key === " ") {
            this.choose?.(id);
        } else {
            return;
        }
        event.preventDefault();
    }

    /** @param {number} id */
    massOf(id) {
        const mass = this.masses.get(id) ?? massOnSpiral(id % 64);
        this.masses.set(id, mass);
        return mass;
    }

    /**
     * Lets the forces work, if the nodes or the springs have changed.
     * @param {GraphNode[]} nodes @param {GraphEdge[]} edges
     */
    arrange(nodes, edges) {
        const ids = nodes.map(node => node.id).sort((a, b) => a - b);
        const pairs = new Map(
            edges.filter(({from, to}) => from !== to)
                .map(({from, to}) => [`${Math.min(from, to)}-${Math.max(from, to)}`, [from, to]]));
        const parts = [...ids.map(String), ...pairs.keys()];
        const kept = parts.filter(part => this.structure.has(part)).length;
        if (kept === parts.length && kept === this.structure.size)
            return;
        const {width, height} = this.image.getBoundingClientRect();
        this.structure = new Set(parts);
        this.layout = {
            masses: ids.map(id => this.massOf(id)),
            springs: [...pairs.values()].map(pair => pair.map(id => this.massOf(id))),
            aspect: width / height || 1,
            heat: 0,
        };
        if (kept < parts.length / 2)
            settleAfresh(this.layout);
        else
            this.warm(0.6);
    }

    /** @param {number} heat */
    warm(heat) {
        this.layout.heat = heat;
        cancelAnimationFrame(this.frame);
        const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
        if (still || this.layout.masses.length > GRAPH.mostAnimated)
            settleLayout(this.layout);
        else
            this.frame = requestAnimationFrame(() => this.animate());
    }

    animate() {
        if (tickLayout(this.layout) && tickLayout(this.layout))
            this.frame = requestAnimationFrame(() => this.animate());
        this.place();
    }

    /**
     * A press that ends where it began chooses the node.
     * @param {number} id @param {PointerEvent} press
     */
    drag(id, press) {
        if (press.button)
            return;
        const mass = this.massOf(id);
        const start = {...mass};
        this.image.setPointerCapture(press.pointerId);
        this.image.onpointermove = event => {
            const [x, y] = [event.clientX - press.clientX, event.clientY - press.clientY];
            if (!mass.held && Math.hypot(x, y) < 4)
                return;
            Object.assign(
                mass,
                {held: true, x: start.x + x / this.fit.scaleX, y: start.y + y / this.fit.scaleY});
            if (this.layout.masses.length <= GRAPH.mostAnimated)
                this.warm(0.3);
            this.place();
        };
        this.image.onpointerup = this.image.onpointercancel = event => {
            this.image.onpointermove = this.image.onpointerup = this.image.onpointercancel = null;
            if (!mass.held && event.type === "pointerup")
                this.choose?.(id);
            mass.held = false;
            this.place();
        };
    }

    /** @param {number} width @param {number} height */
    refit(width, height) {
        const {masses} = this.layout;
        /** @param {number[]} places @param {number} room @param {number} margin */
        const span = (places, room, margin) => {
            const [low, high] = [Math.min(...places), Math.max(...places)];
            const scale =
                Math.min(GRAPH.mostStretch, Math.max(1, room - 2 * margin) / (high - low));
            return [(room - scale * (low + high)) / 2, scale];
        };
        const [left, scaleX] = span(masses.map(mass => mass.x), width, GRAPH.margin);
        const [top, scaleY] = span(masses.map(mass => mass.y), height, GRAPH.margin);
        const zoom =
            Math.min(GRAPH.mostZoom, Math.sqrt(width * height / masses.length) / GRAPH.roomForNode);
        this.fit = {left, top, scaleX, scaleY, zoom};
    }

    place() {
        const {width, height} = this.image.getBoundingClientRect();
        // The picture must hold still under a node that is being dragged.
        if (!this.layout.masses.some(mass => mass.held))
            this.refit(width, height);
        const {left, top, scaleX, scaleY, zoom} = this.fit;
        /** @type {Map<number, Disc>} */
        const discs = new Map();
        for (const {node, element} of this.nodes) {
            const mass = this.massOf(node.id);
            const [x, y] = [left + mass.x * scaleX, top + mass.y * scaleY];
            const radius = zoom * (node.radius ?? SHAPE_RADIUS);
            fill(element, {transform: `translate(${x},${y}) scale(${radius / SHAPE_RADIUS})`});
            discs.set(node.id, {x, y, radius});
        }
        /** @type {Map<Disc, number>} how much more its arrows cover the place below it than above */
        const leanings = new Map();
        for (const {edge, element, bent} of this.arrows) {
            const [from, to] = [discs.get(edge.from), discs.get(edge.to)];
            if (!from || !to)
                continue;
            placeArrow(element, from, to, bent);
            const slope = Math.sin(Math.atan2(to.y - from.y, to.x - from.x)) ** 3;
            leanings.set(from, (leanings.get(from) ?? 0) + slope);
            leanings.set(to, (leanings.get(to) ?? 0) - slope);
        }
        this.placeCaptions([...discs.values()], leanings, width);
    }

    /**
     * Each goes on the clearer side of its node, or else the other, if it covers no node or caption.
     * @param {Disc[]} discs in the order of the nodes
     * @param {Map<Disc, number>} leanings
     * @param {number} width
     */
    placeCaptions(discs, leanings, width) {
        const taken = discs.map(({x, y, radius}) => ({x, y, across: radius, down: radius}));
        this.nodes.forEach(({caption}, index) => {
            const across = (caption.textContent ?? "").length * GRAPH.letterWidth / 2;
            if (!across)
                return;
            const disc = discs[index];
            const x = Math.max(across, Math.min(width - across, disc.x));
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
        });
    }
}
