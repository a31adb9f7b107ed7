// The figures of `besom pauses` for a part of the run. The terminal's tables give the layout, and
// each row is worked out again. A figure that thinned events cannot give is a dash.

const UNKNOWN_FIGURE = "-";

/** @param {TraceEvent[]} events @returns {string[]} count, median, p99, p99.9, longest and total */
function lengthFigures(events) {
    if (!events.length)
        return ["0"];
    const about = isThinned(events) ? "≈ " : "";
    const sorted = Float64Array.from(events, lengthOf).sort();
    const ranked = [500, 990, 999].map(
        thousandths => about ?
            UNKNOWN_FIGURE :
            formatLength(sorted[Math.ceil(sorted.length * thousandths / 1000) - 1]));
    return [
        about + sumOf(events.map(event => event.count)), ...ranked,
        formatLength(sorted[sorted.length - 1]),
        about + formatLength(sumOf(events.map(event => event.total)))
    ];
}

class Zoomed {
    /** @param {TracedProcess} process @param {TraceEvent[]} events @param {Stretch} stretch */
    constructor(process, events, stretch) {
        this.process = process;
        this.stretch = stretch;
        const inside = startingIn(events, stretch);
        this.pauses = ofCategory(inside, "pause");
        // A phase goes with its pause, even across the edge of the zoom.
        const paused = {
            start: this.pauses[0]?.start,
            end: this.pauses[this.pauses.length - 1]?.end
        };
        /** @type {Record<string, TraceEvent[]>} by the heading of their table */
        this.events = {
            "Pauses": this.pauses,
            "Inside pauses": startingIn(ofCategory(events, "phase"), paused),
            "Outside pauses": ofCategory(inside, "assist", "concurrent"),
        };
        const busy = (/** @type {TraceEvent[]} */ holding) =>
            isThinned(holding) ? null : busyWithin(holding, stretch);
        this.stopped = busy(ofCategory(events, "pause"));
        this.heldUp = busy(ofCategory(events, "pause", "assist"));
    }

    tables() {
        return this.process.tables.map(
            ([
                heading, ...rows
            ]) => [heading, ...rows.map(([title]) => [title, ...this.figures(heading[0], title)])]);
    }

    /** @param {string} heading @param {string} title of a row */
    figures(heading, title) {
        /** @type {Record<string, () => string[]>} */
        const rows = {
            "all pauses": () => lengthFigures(this.pauses),
            "pauses only": () => this.utilisation(this.stopped),
            "with assists and sweeping": () => this.utilisation(this.heldUp),
            "share of time in the collector": () => [this.share(this.heldUp)],
            "share of time in pauses": () => [this.share(this.stopped)],
            "reclaimed": () => [this.yield(1)],
            "reclaimed per ms of pause":
                () => [this.yield(inMs(sumOf(this.pauses.map(pause => pause.total))))],
        };
        const events = this.events[heading]?.filter(event => event.series.title === title);
        return new Map(Object.entries(rows)).get(title)?.() ??
            (events ? lengthFigures(events) : [UNKNOWN_FIGURE]);
    }

    /** @param {Stretch[] | null} busy */
    utilisation(busy) {
        return [1e6, 1e7, 1e8].map(
            window => busy && window <= lengthOf(this.stretch) ?
                formatPercent(leastFreeShare(busy, this.stretch, window)) :
                UNKNOWN_FIGURE);
    }

    /** @param {Stretch[] | null} busy */
    share(busy) {
        return busy ? formatPercent(sumOf(busy.map(lengthOf)) / lengthOf(this.stretch)) :
                      UNKNOWN_FIGURE;
    }

    /** @param {number} divisor of the reclaimed bytes */
    yield(divisor) {
        const {start, end} = this.stretch;
        const bytes = this.process.sweeps.flatMap(
            ([time, bytes]) => time >= start && time <= end ? [bytes] : []);
        return (this.stopped ? "" : "≈ ") + formatBytes(divisor && sumOf(bytes) / divisor);
    }

    /** Like the process's own, or null if its events are thinned. */
    utilisationCurve() {
        const {stopped, heldUp, stretch} = this;
        return stopped && heldUp &&
            this.process.utilisation.map(([ms]) => Math.round(ms * NANOSECONDS_PER_MS))
                .filter(window => window <= lengthOf(stretch))
                .map(
                    window =>
                        [inMs(window),
                         ...[stopped, heldUp].map(busy => leastFreeShare(busy, stretch, window))]);
    }

    /** @param {PackedSeries} series of pauses, not thinned @returns {number[][]} like its own */
    bins({bins = [], name}) {
        const lengths = this.pauses.filter(pause => pause.series.name === name)
                            .map(pause => inMs(lengthOf(pause)));
        return bins
            .map(
                ([from, to], index) =>
                    [from, to,
                     lengths
                         .filter(
                             ms =>
                                 (ms >= from || !index) && ms < (bins[index + 1]?.[0] ?? Infinity))
                         .length])
            .filter(([, , count]) => count);
    }
}
