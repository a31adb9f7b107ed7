// What a leak report found, as both its own page and a snapshot's show it. All of it comes from the
// report's JSON, which docs/leaks.md describes, so that no page can disagree with the terminal.

/**
 * @typedef {{ program: string, pid: number, leaked_blocks: number, leaked_bytes: number }} LeakProcess
 * @typedef {{ program: string, pid: number, reason: string }} UncheckedProcess
 * @typedef {{ title: string, stacks: { heading: string, frames: CallFrame[] }[] }} HeapError
 *
 * @typedef {object} Findings
 * @property {string} program
 * @property {number} pid
 * @property {number} sample_bytes
 * @property {string} verdict
 * @property {string[]} notes
 * @property {UncheckedProcess[]} unchecked
 * @property {HeapError[]} heap_errors
 * @property {LeakProcess[]} processes those that were checked
 * @property {(Amount & { kind: string })[]} sites
 */

const ROWS_OPEN_AT_FIRST = 3;

/** @param {object} owner @param {string} prefix of its two keys @returns {Amount} */
function amountIn(owner, prefix) {
    const numbers = /** @type {Record<string, number>} */ (owner);
    return {blocks: numbers[`${prefix}_blocks`], bytes: numbers[`${prefix}_bytes`]};
}

/** @param {string} kind @param {Amount} amount */
function totalTile(kind, amount) {
    return html(
        "section", {class: `card ${amount.blocks ? "" : "none"}`, id: `total-${kind}`},
        html("h2", {}, kindIcon(kind), KINDS[kind].name),
        html(
            "p", {}, html("b", {title: formatAmount(amount)}, formatBytes(amount.bytes)), " ",
            html("span", {}, `in ${formatCount(amount.blocks, "block")}`)),
        html("p", {class: "note"}, KINDS[kind].meaning));
}

/** @param {Findings} findings */
function totalTiles(findings) {
    const extras = ["suppressed", "reclaimed"].filter(kind => amountIn(findings, kind).blocks);
    return html(
        "div", {class: "tiles wide"},
        ...LEAK_KINDS.map(
            kind => totalTile(kind, sumAmounts(findings.sites.filter(site => site.kind === kind)))),
        ...["reachable", ...extras].map(kind => totalTile(kind, amountIn(findings, kind))));
}

/** @param {string} kind of page @param {Findings} findings */
function findingsHeading(kind, findings) {
    const isClean = ![findings.unchecked, findings.heap_errors].some(list => list.length) &&
        !findings.sites.some(site => site.blocks || site.bytes);
    const verdict = groupDigits(findings.verdict).replace(/^no leaks/, "No leaks");
    return [
        ...pageHeading(kind, processTitle(findings)),
        html("p", {id: "summary", class: isClean ? "clear" : "alarm"}, verdict),
        ...noteList([...uncheckedNotes(findings.unchecked), ...findings.notes])
    ];
}

/** @param {{ program: string, pid: number }} process */
function processTitle({program, pid}) {
    return pid ? `${program} (process ${pid})` : program;
}

/** @param {UncheckedProcess[]} unchecked */
function uncheckedNotes(unchecked) {
    return partition(unchecked, ({program, reason}) => JSON.stringify([program, reason]))
        .map(([first, ...others]) => {
            const more = others.length ? ` and ${formatCount(others.length)} more` : "";
            return `Not checked: ${processTitle(first)}${more}: ${first.reason}.`;
        });
}

/** @param {HeapError} error @param {number} place in the list */
function errorRow({title, stacks}, place) {
    return html(
        "details", {class: "site error", ...place < ROWS_OPEN_AT_FIRST ? {open: ""} : {}},
        html("summary", {}, html("span", {}, groupDigits(title))),
        ...stacks.flatMap(({heading, frames}) => [html("h3", {}, heading), stackList(frames)]));
}

/** @param {Findings} findings */
function errorCards(findings) {
    const rows = findings.heap_errors.map(errorRow);
    return rows.length ?
        [card({title: "Heap errors", wide: true}, html("div", {id: "errors"}, ...rows))] :
        [];
}

/**
 * With no process checked there are no totals, which is not the same as totals of 0.
 * @param {Findings} findings
 */
function findingsCards(findings) {
    return [...errorCards(findings), ...findings.processes.length ? [totalTiles(findings)] : []];
}
