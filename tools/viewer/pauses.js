// The page of `besom pauses`. pause_report.c and pause_charts.c write its data; times are in ms.

/**
 * @typedef {object} PauseKind
 * @property {string} name
 * @property {number[][]} points start and length
 * @property {number[][]} bins from, to and count
 * @property {boolean} thinned
 *
 * @typedef {object} TracedProcess
 * @property {string} title
 * @property {string} summary
 * @property {string[][][]} tables
 * @property {number} elapsed
 * @property {PauseKind[]} kinds
 * @property {number[][]} heap time, heap bytes and live bytes
 * @property {number[][]} utilisation window, share left by pauses, and by assists too
 */

const PAUSE_KINDS = ["young", "full", "concurrent start", "concurrent retry", "concurrent finish"];
const report = /** @type {{ processes: TracedProcess[], budget: number | null }} */ (pageData());

/**
 * A kind has the same colour on every page.
 * @param {PauseKind} kind
 */
function kindColour(kind) {
    return PAUSE_KINDS.includes(kind.name) ? PAUSE_KINDS.indexOf(kind.name) : PAUSE_KINDS.length;
}

/** @param {TracedProcess} process @param {Axis} time @returns {Chart} */
function pausesChart(process, time) {
    /** @type {Series[]} */
    const series =
        process.kinds.map(kind => ({
                              name: kind.name,
                              colour: kindColour(kind),
                              shape: "dots",
                              points: kind.points.filter(([x]) => x >= time.from && x <= time.to)
                                          .map(([x, y]) => ({x, y})),
                          }));
    return {
        x: time,
        y: linearAxis(0, 1.08 * Math.max(highest(series), report.budget ?? 0), formatDuration),
        series,
        limit: report.budget,
        describe: ({x, y}) => `${formatDuration(y)} at ${formatMoment(x)}`,
    };
}

/** @param {TracedProcess} process @param {Axis} time @returns {Chart} */
function heapChart(process, time) {
    const series = [lineOf("heap", 5, process.heap, 1), lineOf("live", 2, process.heap, 2)];
    return {
        x: time,
        y: linearAxis(0, 1.08 * (highest(series) || 2 ** 20), formatBytes, [1, 2], 2),
        series,
        describe: ({x, y}) => `${formatBytes(y)} at ${formatMoment(x)}`,
    };
}

/**
 * The kinds share each bin side by side, on a log scale that shows a lone long pause.
 * @param {TracedProcess} process
 * @returns {Chart}
 */
function distributionChart(process) {
    const bins = process.kinds.flatMap(kind => kind.bins);
    /** @type {Series[]} */
    const series = process.kinds.map(
        (kind, seat) => ({
            name: kind.name,
            colour: kindColour(kind),
            shape: "bars",
            points: kind.bins.map(([from, to, count]) => {
                /** @param {number} part of this kind's seat */
                const at = part => from * (to / from) ** ((seat + part) / process.kinds.length);
                return {x: at(0.5), y: count, bar: [at(0), at(1)], covers: [from, to]};
            }),
        }));
    return {
        x: logAxis(
            Math.min(...bins.map(bin => bin[0])), Math.max(...bins.map(bin => bin[1])),
            formatDuration),
        y: {...logAxis(1, highest(series), String), from: 0.5},
        series,
        describe: ({y, covers = []}) =>
            `${y} of ${covers.map(ms => formatDuration(ms)).join(" to ")}`,
    };
}

/** @param {TracedProcess} process @returns {Chart} */
function utilisationChart({utilisation, elapsed}) {
    return {
        x: logAxis(0.1, elapsed || 1, formatDuration),
        y: linearAxis(0, 1, formatPercent),
        series: [
            lineOf("with assists and sweeping", 1, utilisation, 2),
            lineOf("pauses only", 0, utilisation, 1)
        ],
        describe: ({x, y}) => `at least ${formatPercent(y)} of every ${formatDuration(x)}`,
    };
}

/** @param {TracedProcess} process */
function cardsOf(process) {
    if (!process.kinds.length)
        return [];
    const thinned = process.kinds.some(kind => kind.thinned) ?
        " Each dot is the longest of a few neighbours." :
        "";
    const lengths = process.tables.slice(0, -2).map(table);
    return [
        chartCard(
            "pauses", "Pauses over time", `Drag to zoom; double-click to zoom out.${thinned}`,
            true),
        chartCard("heap", "Heap size over time", "Live is what the latest collection kept.", true),
        chartCard(
            "distribution", "Distribution of pauses", "How many pauses there were of each length."),
        chartCard(
            "utilisation", "Minimum mutator utilisation",
            "The program's share of its worst window of each length."),
        html("section", {class: "card wide"}, ...lengths),
        ...process.tables.slice(-2).map(rows => html("section", {class: "card"}, table(rows))),
    ];
}

/** @param {TracedProcess} process */
function budgetVerdict(process) {
    const budget = report.budget;
    if (budget === null)
        return [];
    const over = process.kinds.some(kind => kind.points.some(([, length]) => length > budget));
    return [html(
        "p", {id: "budget", class: over ? "alarm" : ""},
        `${over ? "Over" : "Within"} the budget of ${formatDuration(budget)}.`)];
}

/** @param {number} chosen */
function processChooser(chosen) {
    const chooser = html(
        "select", {"aria-label": "Process"},
        ...report.processes.map(process => html("option", {}, process.title)));
    chooser.selectedIndex = chosen;
    chooser.addEventListener("change", () => showProcess(chooser.selectedIndex));
    return report.processes.length > 1 ? [html("p", {}, chooser)] : [];
}

/** @param {TracedProcess} process @param {number[] | null} range of time, or null for all */
function drawCharts(process, range) {
    const [from, to] = range ?? [0, process.elapsed];
    const time = linearAxis(from, to, ms => formatMoment(ms, 9));
    const zoom = (/** @type {number[] | null} */ next) => drawCharts(process, next);
    /** @type {Record<string, () => Chart>} */
    const charts = {
        pauses: () => ({...pausesChart(process, time), zoom}),
        heap: () => ({...heapChart(process, time), zoom}),
        distribution: () => distributionChart(process),
        utilisation: () => utilisationChart(process),
    };
    for (const [id, chart] of Object.entries(charts)) {
        const box = document.getElementById(id);
        if (box)
            drawChart(box, chart());
    }
    window.onresize = () => drawCharts(process, range);
}

/** @param {number} chosen */
function showProcess(chosen) {
    const process = report.processes[chosen];
    showPage(
        `Besom pauses: ${process.title}`, html("p", {class: "brand"}, "Besom pauses"),
        html("h1", {}, process.title), html("p", {id: "summary"}, process.summary),
        ...budgetVerdict(process), ...processChooser(chosen),
        html("div", {class: "cards"}, ...cardsOf(process)));
    drawCharts(process, null);
}

showProcess(0);
