// The page of refcount-vs-tracing: a chart of memory over time and a table for each workload.

/**
 * @typedef {object} Trial
 * @property {string} workload
 * @property {string} strategy
 * @property {number} leaked_bytes
 * @property {number} peak_bytes
 * @property {number} time_us
 * @property {number} longest_stall_us
 * @property {number[][]} memory microseconds and resident bytes
 */

/** @type {Record<string, string>} */
const WORKLOAD_NOTES = {
    "tree": "Binary trees. There is no cycle, so counting is enough.",
    "parent-tree": "The same trees, but each node and its parent hold each other.",
    "ring": "Lists whose last node points to the first.",
    "closures": "An interpreter whose closures and environments hold each other.",
};

/** @type {Record<string, number>} */
const STRATEGY_COLOURS = {
    "refcount": 1,
    "refcount-cycles": 3,
    "tracing": 0,
    "generational": 2
};

const allTrials = /** @type {Trial[]} */ (pageData());
const workloadNames = [...new Set(allTrials.map(trial => trial.workload))];

/** @param {string} workload */
function trialsOf(workload) {
    return allTrials.filter(trial => trial.workload === workload);
}

/** @param {Trial[]} trials @returns {Chart} */
function memoryChart(trials) {
    const series = trials.map(({strategy, memory}) => {
        const rows = memory.map(([microseconds, bytes]) => [microseconds / 1000, bytes]);
        return lineOf(strategy, STRATEGY_COLOURS[strategy], rows, 1);
    });
    return {
        x: linearAxis(0, Math.max(...trials.map(trial => trial.time_us / 1000)), formatDuration),
        y: linearAxis(0, 1.08 * highest(series), formatBytes, [1, 2], 2),
        series,
        describe: ({x, y}) => `${formatBytes(y)} at ${formatDuration(x)}`,
    };
}

/** @param {Trial} trial */
function trialRow(trial) {
    return [
        trial.strategy, formatBytes(trial.leaked_bytes), formatBytes(trial.peak_bytes),
        formatDuration(trial.time_us / 1000), formatDuration(trial.longest_stall_us / 1000)
    ];
}

/** @param {string} workload */
function workloadCard(workload) {
    const heading = ["strategy", "leaked", "peak", "time", "longest stall"];
    const figures = table([heading, ...trialsOf(workload).map(trialRow)]);
    return fill(chartCard(workload, workload, WORKLOAD_NOTES[workload]), {}, figures);
}

function drawMemoryCharts() {
    for (const workload of workloadNames)
        drawChart(byId(workload), memoryChart(trialsOf(workload)));
}

showPage(
    "Besom: reference counting against tracing",
    ...pageHeading("demo", "Reference counting against tracing"),
    html(
        "p", {},
        "Each line is the resident memory of one process, from its start to its end. It builds a " +
            "large structure, makes and drops many small ones, and drops the large one halfway. " +
            "A cycle keeps every count in it above zero, so counting alone never frees it."),
    html("div", {class: "cards"}, ...workloadNames.map(workloadCard)));
drawAtEachWidth(drawMemoryCharts);
