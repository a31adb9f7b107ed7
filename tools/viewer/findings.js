// What a leak report found, as both its own page and a snapshot's show it. All of it comes from the
// report's JSON, which docs/leaks.md describes, so that no page can disagree with the terminal.

/**
 * @typedef {{ program: string, pid: number, leaked_blocks: number, leaked_bytes: number }} LeakProcess
 * @typedef {{ program: string, pid: number, reason: string }} UncheckedProcess
 *
 * @typedef {object} HeapError
 * @property {string} message
 * @property {string} kind
 * @property {number} count
 * @property {number[]} pids
 * @property {CallFrame[]} stack
 * @property {CallFrame[]} allocation_stack
 * @property {CallFrame[]} free_stack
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

/** @type {Record<string, string[]>} for an error's `stack` and `free_stack` */
const ERROR_STACK_HEADINGS = {
    double_free: ["Freed again", "First freed"],
    invalid_free: ["Called", "The block was freed"],
    missing_barrier: ["The block that holds it was allocated", "Freed"],
};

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

/** @param {HeapError} error @param {LeakProcess[]} processes @param {boolean} isOpen */
function errorRow(error, processes, isOpen) {
    const [pid] = error.pids;
    const program = processes.find(process => process.pid === pid)?.program ?? "";
    const more = error.count > 1 ? `, and ${formatCount(error.count - 1)} more like it` : "";
    const headings = [...ERROR_STACK_HEADINGS[error.kind] ?? ["Noticed", "Freed"], "Allocated"];
    return html(
        "details", {class: "site error", ...isOpen ? {open: ""} : {}},
        html(
            "summary", {},
            html("span", {}, error.message, aside(`, in ${processTitle({program, pid})}${more}`))),
        ...[error.stack, error.free_stack, error.allocation_stack].flatMap(
            (stack, index) =>
                stack.length ? [html("h3", {}, headings[index]), stackList(stack)] : []));
}

/** @param {Findings} findings */
function errorCards({heap_errors: errors, processes}) {
    const rows =
        errors.map((error, place) => errorRow(error, processes, place < ROWS_OPEN_AT_FIRST));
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
