// The charts of `besom pauses`. Their times are in ms.

const PAUSE_KINDS = ["young", "full", "concurrent start", "concurrent retry", "concurrent finish"];

/**
 * A kind has the same colour on every page.
 * @param {PackedSeries} kind
 */
function kindColour({name}) {
    return PAUSE_KINDS.includes(name) ? PAUSE_KINDS.indexOf(name) : PAUSE_KINDS.length;
}

/** @param {Stretch} stretch */
function timeAxis({start, end}) {
    return linearAxis(inMs(start), inMs(end), ms => formatMoment(ms, 9));
}

/** @param {TraceEvent} pause @returns {Point} */
function pausePoint(pause) {
    return {x: inMs(pause.start), y: inMs(lengthOf(pause)), source: pause};
}

/**
 * @param {PackedSeries[]} kinds @param {TraceEvent[]} pauses @param {Axis} time
 * @param {number | null} budget
 * @returns {Chart}
 */
function pausesChart(kinds, pauses, time, budget) {
    /** @type {Series[]} */
    const series =
        kinds.map(kind => ({
                      name: kind.name,
                      colour: kindColour(kind),
                      shape: "dots",
                      points: pauses.filter(pause => pause.series === kind).map(pausePoint),
                  }));
    // A budget far above them all would press the dots flat.
    const limit = budget !== null && budget <= 3 * highest(series) ? budget : 0;
    return {
        x: time,
        y: linearAxis(0, 1.08 * Math.max(highest(series), limit), formatDuration),
        series,
        limit,
        describe: ({x, y}) => `${formatDuration(y)} at ${formatMoment(x)}`,
    };
}

/** @param {TracedProcess} process @param {Axis} time @returns {Chart} */
function heapChart(process, time) {
    const live = process.tables.length ? [lineOf("live", 2, process.heap, 2)] : [];
    const series = [lineOf("heap", 5, process.heap, 1), ...live];
    return {
        x: time,
        y: linearAxis(0, 1.08 * (highest(series) || 2 ** 20), formatBytes, [1, 2], 2),
        series,
        describe: ({x, y}) => `${formatBytes(y)} at ${formatMoment(x)}`,
    };
}

/**
 * The kinds share each bin side by side, on a log scale that shows a lone long pause.
 * @param {PackedSeries[]} kinds
 * @param {(kind: PackedSeries) => number[][]} binsOf
 * @returns {Chart}
 */
function distributionChart(kinds, binsOf) {
    const bins = kinds.flatMap(kind => kind.bins ?? []);
    /** @type {Series[]} */
    const series =
        kinds.map((kind, seat) => ({
                      name: kind.name,
                      colour: kindColour(kind),
                      shape: "bars",
                      points: binsOf(kind).map(([from, to, count]) => {
                          /** @param {number} part of this kind's seat */
                          const at = part => from * (to / from) ** ((seat + part) / kinds.length);
                          return {x: at(0.5), y: count, bar: [at(0), at(1)], covers: [from, to]};
                      }),
                  }));
    return {
        x: logAxis(
            Math.min(...bins.map(bin => bin[0])), Math.max(...bins.map(bin => bin[1])),
            formatDuration),
        y: {...logAxis(1, highest(series) || 1, String), from: 0.5},
        series,
        describe: ({y, covers = []}) =>
            `${y} of ${covers.map(ms => formatDuration(ms)).join(" to ")}`,
    };
}

/** @param {number[][]} utilisation @param {number} elapsed @returns {Chart} */
function utilisationChart(utilisation, elapsed) {
    return {
        x: logAxis(0.1, Math.max(elapsed, 1), formatDuration),
        y: linearAxis(0, 1, formatPercent),
        series: [
            lineOf("with assists and sweeping", 1, utilisation, 2),
            lineOf("pauses only", 0, utilisation, 1)
        ],
        describe: ({x, y}) => `at least ${formatPercent(y)} of every ${formatDuration(x)}`,
    };
}
