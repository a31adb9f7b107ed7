// What all of Besom's pages share: their data, and the parts that they are built from.
// Text from the user's program only ever becomes text nodes, never markup.
"use strict";

/** @typedef {Record<string, string | number>} Attributes */

/** @returns {unknown} what the command embedded */
function pageData(id = "data") {
    return JSON.parse(document.getElementById(id)?.textContent ?? "null");
}

/** @param {string} id of an element that is on the page */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} title @param {Node[]} children */
function showPage(title, ...children) {
    document.title = title;
    document.getElementById("page")?.replaceChildren(...children);
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(node, attributes, ...children) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
    node.append(...children);
    return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function html(tag, attributes, ...children) {
    return fill(document.createElement(tag), attributes, ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
    return fill(
        document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, ...children);
}

/** @param {string} kind such as "snapshot" @param {string} title */
function pageHeading(kind, title) {
    return [html("p", {class: "brand"}, `Besom ${kind}`), html("h1", {}, title)];
}

/**
 * What the terminal says besides its figures: these notes, and any warning of the command's.
 * @param {string[]} notes
 */
function noteList(notes) {
    const warnings = /** @type {string[]} */ (pageData("warnings"));
    const items = [
        ...notes.map(note => html("li", {}, note)),
        ...warnings.map(warning => html("li", {class: "warning"}, `Warning: ${warning}`))
    ];
    return items.length ? [html("ul", {id: "notes", class: "notes"}, ...items)] : [];
}

/** @param {string} text */
function aside(text) {
    return text && html("span", {class: "note"}, text);
}

/**
 * @param {{ title: string, note?: string, controls?: Node[], wide?: boolean }} heading
 * @param {Node[]} children
 */
function card({title, note, controls = [], wide}, ...children) {
    const words =
        html("div", {}, html("h2", {}, title), note ? html("p", {class: "note"}, note) : "");
    return html(
        "section", {class: wide ? "card wide" : "card"}, html("header", {}, words, ...controls),
        ...children);
}

/**
 * Figures with a name for each row. Where they are many, a phone has the name above them.
 * @param {string[][]} rows the heading first; a short row is padded
 */
function table(rows) {
    const columns = Math.max(...rows.map(row => row.length));
    /** @param {string[]} row @param {number} line */
    const cells = (row, line) => Array.from(
        {length: columns},
        (_, at) => html(line ? "td" : "th", {}, at ? groupDigits(row[at] ?? "") : row[at]));
    return html(
        "table",
        {class: columns > 4 ? "figures many" : "figures", style: `--figures: ${columns - 1}`},
        ...rows.map((row, line) => html("tr", {}, ...cells(row, line))));
}

/**
 * A table that scrolls under its heading, for rows that the caller fills in.
 * @param {string} label
 * @param {Record<string, string>} columns each heading, and its class
 * @param {HTMLTableSectionElement} body
 */
function listTable(label, columns, body) {
    const headings = Object.entries(columns).map(
        ([name, style]) => html("th", {scope: "col", class: style}, name));
    return html(
        "div", {class: "scroll"},
        html(
            "table", {class: "list", "aria-label": label},
            html("thead", {}, html("tr", {}, ...headings)), body));
}

/**
 * Scrolls a row of a `listTable` into sight, and leaves the page where it is.
 * @param {Element | null} row
 */
function revealRow(row) {
    const box = row?.closest(".scroll");
    if (!row || !box)
        return;
    const [inner, outer] = [row.getBoundingClientRect(), box.getBoundingClientRect()];
    if (inner.top < outer.top + inner.height || inner.bottom > outer.bottom)
        box.scrollTop += inner.top - outer.top - outer.height / 2;
}
