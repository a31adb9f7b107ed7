// A long list that shows a few rows at a time, and can be filtered by words and by kind.

const ROWS_AT_ONCE = 50;

/**
 * @template {{ kind: string }} T
 * @typedef {object} Listing
 * @property {T[]} items
 * @property {string} noun
 * @property {string} searches what the words can match, for the field's label
 * @property {(word: string) => (item: T) => boolean} matcher for a word in lower case
 * @property {(item: T, place: number, words: string[]) => HTMLElement} rowOf
 * @property {(item: T) => boolean} [isExtra] listed only when a filter asks for it
 * @property {() => void} [changed] hears that there are new rows
 */

/** @template {{ kind: string }} T */
class FilteredList {
    /** @param {HTMLElement} box for the rows @param {Listing<T>} listing */
    constructor(box, listing) {
        this.box = box;
        this.listing = listing;
        this.matches = listing.items;
        this.field = html("input", {
            id: "filter",
            type: "search",
            placeholder: listing.searches,
            "aria-label": `Filter by ${listing.searches.toLowerCase()}`
        });
        const kinds =
            Object.keys(KINDS).filter(kind => listing.items.some(item => item.kind === kind));
        this.chooser = html(
            "select", {id: "kind", "aria-label": "Filter by kind"},
            html("option", {value: ""}, "All kinds"),
            ...kinds.map(kind => html("option", {value: kind}, KINDS[kind].name)));
        this.status = html("span", {id: "matches", class: "note", role: "status"});
        this.more = html("button", {id: "more"}, "Show more");
        this.controls =
            html("div", {class: "controls filters"}, this.field, this.chooser, this.status);

        this.field.oninput = this.chooser.onchange = () => this.refresh();
        this.more.onclick = () =>
            /** @type {HTMLElement} */ (this.showMore()[0].querySelector("summary, button"))
                .focus();
    }

    words() {
        return this.field.value.toLowerCase().split(/\s+/).filter(Boolean);
    }

    refresh() {
        const {items, matcher, isExtra} = this.listing;
        const [wanted, kind] = [this.words().map(matcher), this.chooser.value];
        this.matches = items.filter(
            item => (kind ? item.kind === kind : wanted.length || !isExtra?.(item)) &&
                wanted.every(isIn => isIn(item)));
        this.box.replaceChildren();
        this.showMore();
    }

    showMore() {
        const {box, matches, listing} = this;
        const shown = box.children.length;
        const rows = matches.slice(shown, shown + ROWS_AT_ONCE)
                         .map((item, at) => listing.rowOf(item, shown + at, this.words()));
        box.append(...rows);
        this.more.hidden = box.children.length === matches.length;
        this.status.textContent =
            (this.more.hidden ? "" : `${formatCount(box.children.length)} of `) +
            formatCount(matches.length, listing.noun);
        listing.changed?.();
        return rows;
    }
}

/** @param {string | null | undefined} text @param {string} word in lower case */
function mentions(text, word) {
    return Boolean(text?.toLowerCase().includes(word));
}
