// What all of Besom's pages share: their data, building elements, and formatting numbers.
// Text from the user's program only ever becomes text nodes, never markup.
"use strict";

/** @typedef {Record<string, string | number>} Attributes */

/** @returns {unknown} what the command embedded */
function pageData() {
    return JSON.parse(document.getElementById("data")?.textContent ?? "null");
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

/** @param {string[][]} rows the heading first; a short row is padded */
function table(rows) {
    const columns = Math.max(...rows.map(row => row.length));
    return html(
        "table", {},
        ...rows.map(
            (row, line) => html(
                "tr", {},
                ...Array.from(
                    {length: columns}, (_, at) => html(line ? "td" : "th", {}, row[at] ?? "")))));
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

/**
 * @param {number} value
 * @param {[string, number][]} units smallest first
 * @param {number} digits
 */
function formatScaled(value, units, digits) {
    const [name, size] = units.filter(unit => value >= unit[1]).pop() ?? units[0];
    return value ? `${Number((value / size).toPrecision(digits))} ${name}` : "0";
}

/** @param {number} ms */
function formatDuration(ms, digits = 3) {
    return formatScaled(ms, [["µs", 1e-3], ["ms", 1], ["s", 1e3]], digits);
}

/** @param {number} bytes */
function formatBytes(bytes) {
    return formatScaled(bytes, [["B", 1], ["KiB", 2 ** 10], ["MiB", 2 ** 20], ["GiB", 2 ** 30]], 4);
}

/** @param {number} fraction */
function formatPercent(fraction) {
    return `${Number((100 * fraction).toFixed(1))}%`;
}

/** @param {number} count @param {string} [noun] one that takes an s */
function formatCount(count, noun) {
    return count.toLocaleString("en") + (noun ? ` ${noun}${count === 1 ? "" : "s"}` : "");
}
