// Keeps an element's children in step with a list, and draws only the items that have changed. That
// is what makes a step quick on a large heap.

/** @template Item plain data, which says all that its drawing depends on */
class Redrawer {
    /** @param {Element} parent @param {(item: Item) => Element} draw */
    constructor(parent, draw) {
        this.parent = parent;
        this.draw = draw;
        /** @type {Map<string, [Element, Item]>} by the item's JSON, in order */
        this.drawn = new Map();
    }

    /** @param {Item[]} items */
    show(items) {
        const before = this.drawn;
        this.drawn = new Map();
        for (const item of items) {
            const key = JSON.stringify(item);
            this.drawn.set(key, before.get(key) ?? [this.draw(item), item]);
        }
        for (const [key, [element]] of before) {
            if (!this.drawn.has(key))
                element.remove();
        }
        let next = this.parent.firstChild;
        for (const [element] of this.drawn.values()) {
            if (element === next)
                next = element.nextSibling;
            else
                this.parent.insertBefore(element, next);
        }
    }

    entries() {
        return [...this.drawn.values()];
    }
}
