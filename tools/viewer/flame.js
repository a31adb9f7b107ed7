// A flame graph that zooms and searches, with its root at the top. A box is split into its children
// only once it is wide enough to be drawn, so the work follows the picture and not the profile.

/**
 * @typedef {object} FlameName what a box is called; boxes with the same one merge
 * @property {string} text
 * @property {string} detail
 * @property {"program" | "library" | "standard"} origin
 */

/**
 * @template T
 * @typedef {object} FlameSource
 * @property {T[]} items
 * @property {(item: T) => number} weightOf
 * @property {(item: T, depth: number) => FlameName | undefined} nameAt from the root's child on
 * @property {(weight: number) => string} format
 */

/**
 * @template T
 * @typedef {object} FlameBox
 * @property {FlameName} name
 * @property {number} depth 0 for the root
 * @property {number} weight
 * @property {T[]} items
 * @property {FlameBox<T> | null} parent
 * @property {FlameBox<T>[]} [children] the heaviest first
 */

const FLAME = {
    leastWidth: 2,
    leastLabelWidth: 24,
};

/** @template T */
class FlameGraph {
    /** @param {() => void} zoomed hears that `focus` is another box */
    constructor(zoomed) {
        this.zoomed = zoomed;
        /** @type {FlameSource<T>} */
        this.source = {items: [], weightOf: () => 0, nameAt: () => undefined, format: String};
        this.root = this.focus = this.boxOf({text: "", detail: "", origin: "standard"}, [], null);
        /** @type {Map<FlameBox<T>, HTMLElement>} */
        this.drawn = new Map();
        /** @type {(name: FlameName) => boolean} */
        this.isFound = () => false;
        this.picture = html("div", {role: "group", "aria-label": "Flame graph"});
        this.frame = html("div", {id: "flame", class: "flame scroll"}, this.picture);
        this.readout = html("p", {id: "flame-readout", class: "flame-readout"});
        this.picture.onpointerleave = () => this.read(this.focus);
    }

    /** @param {FlameName} name @param {T[]} items @param {FlameBox<T> | null} parent
     *  @returns {FlameBox<T>} */
    boxOf(name, items, parent) {
        const weight = items.reduce((sum, item) => sum + this.source.weightOf(item), 0);
        return {name, items, weight, parent, depth: parent ? parent.depth + 1 : 0};
    }

    /** @param {FlameBox<T>} box */
    childrenOf(box) {
        const nameOf = (/** @type {T} */ item) => this.source.nameAt(item, box.depth);
        box.children = box.children ??
            partition(box.items, nameOf)
                .flatMap(items => {
                    const name = nameOf(items[0]);
                    return name ? [this.boxOf(name, items, box)] : [];
                })
                .sort((first, second) => second.weight - first.weight);
        return box.children;
    }

    /** The focus and the boxes above it, from the root down. */
    path() {
        const boxes = [this.focus];
        while (boxes[0].parent) boxes.unshift(boxes[0].parent);
        return boxes;
    }

    /**
     * Stays zoomed in, as far as the new graph has the same boxes.
     * @param {FlameSource<T>} source
     */
    show(source) {
        const names = this.path().slice(1).map(box => box.name);
        this.source = source;
        let box = this.root =
            this.boxOf({text: "all", detail: "", origin: "standard"}, source.items, null);
        for (const name of names) {
            const child = this.childrenOf(box).find(each => each.name === name);
            if (!child)
                break;
            box = child;
        }
        this.zoom(box);
    }

    /** @param {FlameBox<T>} box */
    zoom(box) {
        this.focus = box;
        this.draw();
        // Its callers stay in sight, as far as there is room.
        this.frame.scrollTop = (this.drawn.get(box)?.offsetTop ?? 0) - this.frame.clientHeight / 3;
        this.zoomed();
    }

    /** @param {(name: FlameName) => boolean} isFound */
    highlight(isFound) {
        this.isFound = isFound;
        for (const [box, element] of this.drawn)
            element.classList.toggle("found", box.depth > 0 && isFound(box.name));
    }

    /** @param {FlameBox<T>} box */
    describe({weight}) {
        return `${this.source.format(weight)}, ${formatPercent(weight / (this.root.weight || 1))}`;
    }

    /** @param {FlameBox<T>} box */
    read(box) {
        this.readout.replaceChildren(
            html("b", {}, this.describe(box)), " ", html("code", {}, box.name.text), " ",
            aside(box.name.detail));
    }

    draw() {
        const hadFocus = this.picture.contains(document.activeElement);
        const width = this.frame.clientWidth;
        const scale = this.focus.weight || 1;
        this.drawn.clear();
        for (const box of this.path().slice(0, -1))
            this.place(box, 0, 1, width).classList.add("above");
        let rows = 0;
        /** @param {FlameBox<T>} box @param {number} start the weight to its left */
        const descend = (box, start) => {
            this.place(box, start / scale, box.weight / scale, width);
            rows = Math.max(rows, box.depth + 1);
            for (const child of this.childrenOf(box)) {
                if (child.weight / scale * width < FLAME.leastWidth)
                    break;
                descend(child, start);
                start += child.weight;
            }
        };
        descend(this.focus, 0);
        this.picture.style.setProperty("--rows", String(rows));
        this.picture.replaceChildren(...this.drawn.values());
        this.highlight(this.isFound);
        this.drawn.get(this.focus)?.setAttribute("tabindex", "0");
        if (hadFocus)
            this.drawn.get(this.focus)?.focus({preventScroll: true});
        this.read(this.focus);
    }

    /**
     * @param {FlameBox<T>} box
     * @param {number} left @param {number} share both are fractions of `width`
     * @param {number} width pixels
     */
    place(box, left, share, width) {
        const element = html(
            "button", {
                class: box.name.origin,
                style: `--row: ${box.depth}; left: ${100 * left}%; width: ${100 * share}%`,
                tabindex: -1,
                "aria-label": `${box.name.text}, ${this.describe(box)}`,
            },
            share * width < FLAME.leastLabelWidth ? "" : box.name.text);
        element.onclick = () => this.zoom(box);
        element.onpointerenter = element.onfocus = () => this.read(box);
        element.onkeydown = event => this.steer(box, event);
        this.drawn.set(box, element);
        return element;
    }

    /** @param {FlameBox<T>} box @param {KeyboardEvent} event */
    steer(box, event) {
        const boxes = [...this.drawn.keys()];
        const row = boxes.filter(other => other.depth === box.depth);
        /** @type {Record<string, FlameBox<T> | null | undefined>} */
        const targets = {
            ArrowUp: box.parent,
            ArrowDown: boxes.find(other => other.parent === box),
            ArrowLeft: row[row.indexOf(box) - 1],
            ArrowRight: row[row.indexOf(box) + 1],
        };
        if (event.key === "Escape")
            this.zoom(this.root);
        if (!(event.key in targets))
            return;
        event.preventDefault();
        this.drawn.get(targets[event.key] ?? box)?.focus();
    }
}
