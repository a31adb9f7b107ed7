// One process's events, as pause_charts.c writes them. Times are nanoseconds since its start.

/**
 * @typedef {object} PackedSeries the events of one category and name, in time order
 * @property {string} category
 * @property {string} name
 * @property {string} title
 * @property {number} count
 * @property {number} step if more than 1, each event is the longest of so many neighbours
 * @property {number[]} gaps from each start to the next
 * @property {number[]} lengths
 * @property {number[]} totals of those neighbours' lengths; empty for a step of 1
 * @property {number[][]} [bins] of pauses: from and to in ms, and a count
 *
 * @typedef {object} TracedProcess
 * @property {string} title
 * @property {string} summary
 * @property {string[][][]} tables the terminal's
 * @property {number} elapsed
 * @property {Stretch | null} stall the longest of any thread
 * @property {PackedSeries[]} series
 * @property {PackedSeries[]} phases if `series` lacks some: those of the pauses that it has
 * @property {number[][]} sweeps time and reclaimed bytes
 * @property {number[][]} heap time in ms, heap bytes and live bytes
 * @property {number[][]} utilisation window in ms, share left by pauses, and by assists too
 *
 * @typedef {{ start: number, end: number }} Stretch
 * @typedef {Stretch & { series: PackedSeries, count: number, total: number }} TraceEvent
 */

/** @param {Stretch} stretch */
function lengthOf({start, end}) {
    return end - start;
}

/** @param {number} nanoseconds */
function inMs(nanoseconds) {
    return nanoseconds / NANOSECONDS_PER_MS;
}

/** @param {number} nanoseconds */
function formatLength(nanoseconds) {
    return formatDuration(inMs(nanoseconds));
}

/** @param {PackedSeries} series @returns {TraceEvent[]} */
function unpackSeries(series) {
    let start = 0;
    return series.lengths.map((length, index) => ({
                                  series,
                                  start: start += series.gaps[index],
                                  end: start + length,
                                  count: Math.min(series.step, series.count - index * series.step),
                                  total: series.totals[index] ?? length,
                              }));
}

/** @param {PackedSeries[]} series @returns {TraceEvent[]} in time order */
function unpackAll(series) {
    return series.flatMap(unpackSeries).sort((a, b) => a.start - b.start);
}

/** @param {TraceEvent[]} events @param {string[]} categories */
function ofCategory(events, ...categories) {
    return events.filter(event => categories.includes(event.series.category));
}

/** @param {TraceEvent[]} events @param {Stretch} stretch */
function startingIn(events, {start, end}) {
    return events.filter(event => event.start >= start && event.start <= end);
}

/** @param {TraceEvent[]} events @returns {TraceEvent | undefined} */
function longestOf(events) {
    return events.reduce(
        (most, event) => lengthOf(event) > lengthOf(most) ? event : most, events[0]);
}

/** @param {TraceEvent[]} events */
function isThinned(events) {
    return events.some(event => event.series.step > 1);
}

/** @param {number[]} numbers */
function sumOf(numbers) {
    return numbers.reduce((sum, number) => sum + number, 0);
}

/**
 * The time that the events cover within a stretch, in pieces that do not overlap.
 * @param {Stretch[]} events in time order @param {Stretch} stretch
 */
function busyWithin(events, stretch) {
    /** @type {Stretch[]} */
    const busy = [];
    for (const event of events) {
        const [start, end] =
            [Math.max(event.start, stretch.start), Math.min(event.end, stretch.end)];
        const last = busy[busy.length - 1];
        if (start <= end && last && start <= last.end)
            last.end = Math.max(last.end, end);
        else if (start <= end)
            busy.push({start, end});
    }
    return busy;
}

/**
 * The least share of any window within a stretch that is not busy, as intervals.c finds it.
 * @param {Stretch[]} busy @param {Stretch} stretch @param {number} window
 */
function leastFreeShare(busy, stretch, window) {
    const cursor = () => {
        let [passed, total] = [0, 0];
        return (/** @type {number} */ moment) => {
            while (busy[passed]?.end <= moment) total += lengthOf(busy[passed++]);
            return total + Math.max(0, moment - (busy[passed]?.start ?? moment));
        };
    };
    const [beforeHead, beforeTail] = [cursor(), cursor()];
    const most =
        busy.map(({start}) => Math.min(start, stretch.end - window))
            .reduce(
                (most, start) => Math.max(most, beforeHead(start + window) - beforeTail(start)), 0);
    return (window - most) / window;
}
