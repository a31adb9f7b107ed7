// The page of `besom pauses`.

/**
 * @typedef {object} PausesReport
 * @property {TracedProcess[]} processes
 * @property {number | null} budget for a pause, in ms
 * @property {string[]} verdicts on the budgets, for all processes together
 * @property {string[]} notes
 */

const report = /** @type {PausesReport} */ (pageData());

const ZOOM_FACTOR = 4;
const NARROWEST_ZOOM_NS = 1000;

/** One process's cards, which follow one zoom and one chosen pause. */
class PausesView {
    /** @param {TracedProcess} process one that paused */
    constructor(process) {
        this.process = process;
        this.kinds = process.series.filter(series => series.category === "pause");
        this.events = unpackAll(process.series);
        this.pauses = ofCategory(this.events, "pause");
        this.phases =
            process.phases.length ? unpackAll(process.phases) : ofCategory(this.events, "phase");
        this.chosen = longestOf(this.pauses) ?? this.pauses[0];
        this.stretch = {start: 0, end: process.elapsed};
        /** @type {(point: Point) => void} */
        this.ring = () => {};

        /** @type {Record<string, [string, string, () => void]>} a button's label, key and action */
        this.actions = {
            "zoom-in": ["Zoom in", "+", () => this.zoomAround(1 / ZOOM_FACTOR)],
            "zoom-out": ["Zoom out", "-", () => this.zoomAround(ZOOM_FACTOR)],
            "zoom-all": ["Whole run", "0", () => this.zoom(0, process.elapsed)],
            "zoom-stall": ["Stall", "s", () => this.zoomToStall()],
            "previous": ["Previous", "ArrowLeft", () => this.step(-1)],
            "next": ["Next", "ArrowRight", () => this.step(1)],
            "longest": [
                "Longest", "l", () => this.choose(longestOf(startingIn(this.pauses, this.stretch)))
            ],
        };
    }

    /** @param {string[]} ids */
    buttons(...ids) {
        return html("div", {class: "controls"}, html("span", {}, ...ids.map(id => {
                        const [label, key, act] = this.actions[id];
                        return Object.assign(
                            html("button", {id, "aria-keyshortcuts": key}, label), {onclick: act});
                    })));
    }

    /** @param {KeyboardEvent} event */
    pressKey(event) {
        const action = Object.values(this.actions).find(([, key]) => key === event.key);
        if (!action || event.altKey || event.ctrlKey || event.metaKey)
            return;
        event.preventDefault();
        action[2]();
    }

    pausesCard() {
        const thinned =
            isThinned(this.pauses) ? " Each dot is the longest of a few neighbours." : "";
        const label = "Pauses. The arrow keys choose one, and + and - zoom";
        const pauses = card(
            {
                title: "Pauses over time",
                note: `Choose a dot to see its phases, or drag across the chart to zoom.${thinned}`,
                controls: [this.buttons("zoom-in", "zoom-out", "zoom-all", "zoom-stall")],
                wide: true
            },
            html("div", {id: "pauses", tabindex: 0, role: "application", "aria-label": label}),
            html(
                "header", {}, html("p", {id: "chosen", role: "status"}),
                this.buttons("previous", "next", "longest")),
            html("div", {id: "pause"}));
        pauses.onkeydown = event => this.pressKey(event);
        return pauses;
    }

    cards() {
        const ever =
            isThinned(ofCategory(this.events, "pause", "assist")) ? ", in the whole run" : "";
        return [
            this.pausesCard(),
            chartCard(
                "heap", "Heap size over time", "Live is what the latest collection kept.", true),
            html(
                "section", {class: "card wide"},
                html("p", {id: "range", class: "note", role: "status"}),
                html("div", {id: "lengths"})),
            html("section", {id: "shares", class: "card"}),
            html("section", {id: "cost", class: "card"}),
            chartCard(
                "distribution", "Distribution of pauses",
                `How many pauses there were of each length${ever}.`),
            chartCard(
                "utilisation", "Minimum mutator utilisation",
                `The program's share of its worst window of each length${ever}.`),
        ];
    }

    /** @param {number} start @param {number} length moved and cut to fit the run */
    zoom(start, length) {
        const {elapsed} = this.process;
        const width = Math.round(Math.min(elapsed, Math.max(NARROWEST_ZOOM_NS, length)));
        const from = Math.round(Math.max(0, Math.min(elapsed - width, start)));
        this.stretch = {start: from, end: from + width};
        this.draw();
    }

    /** @param {number} factor the chosen pause goes to the middle, if it is in sight */
    zoomAround(factor) {
        const length = lengthOf(this.stretch);
        const middle =
            this.isInSight(this.chosen) ? this.chosen.start : this.stretch.start + length / 2;
        this.zoom(middle - factor * length / 2, factor * length);
    }

    zoomToStall() {
        const {stall} = this.process;
        if (!stall)
            return;
        this.zoom(stall.start - lengthOf(stall) / 10, 1.2 * lengthOf(stall));
        this.choose(longestOf(startingIn(this.pauses, stall)));
    }

    /** @param {TraceEvent} pause */
    isInSight(pause) {
        return startingIn([pause], this.stretch).length > 0;
    }

    /** @param {number} move from the chosen pause; if that is out of sight, to the first in sight */
    step(move) {
        const first =
            this.isInSight(this.chosen) ? undefined : startingIn(this.pauses, this.stretch)[0];
        this.choose(first ?? this.pauses[this.pauses.indexOf(this.chosen) + move]);
    }

    /** @param {TraceEvent | undefined} pause */
    choose(pause) {
        if (!pause)
            return;
        this.chosen = pause;
        if (!this.isInSight(pause))
            this.zoom(pause.start - lengthOf(this.stretch) / 2, lengthOf(this.stretch));
        this.ring(pausePoint(pause));
        byId("chosen").textContent = describePause(pause);
        byId("pause").replaceChildren(phaseTable(pause, this.phases));
    }

    draw() {
        const isWhole = lengthOf(this.stretch) === this.process.elapsed;
        const zoomed = isWhole ? null : new Zoomed(this.process, this.events, this.stretch);
        this.drawCharts(zoomed);
        const tables = (zoomed?.tables() ?? this.process.tables).map(table);
        byId("lengths").replaceChildren(...tables.slice(0, -2));
        ["cost", "shares"].forEach(id => byId(id).replaceChildren(tables.pop() ?? ""));
        byId("range").textContent =
            zoomed ? this.describeZoom() : "The tables are for the whole run.";
    }

    describeZoom() {
        const [from, to] =
            [this.stretch.start, this.stretch.end].map(time => formatMoment(inMs(time)));
        const thinned = isThinned(this.events) ?
            " The page holds only some of this long trace's events, so it estimates (≈) or leaves out (-) some figures." :
            "";
        return `The tables are for the zoom, from ${from} to ${to}.${thinned}`;
    }

    /** @param {Zoomed | null} zoomed */
    drawCharts(zoomed) {
        const {process, kinds, stretch} = this;
        const time = timeAxis(stretch);
        /** @type {Chart["zoom"]} */
        const zoom = range => {
            const [start, end] = range?.map(ms => ms * NANOSECONDS_PER_MS) ?? [0, process.elapsed];
            this.zoom(start, end - start);
        };
        this.ring = drawChart(byId("pauses"), {
            ...pausesChart(kinds, zoomed?.pauses ?? this.pauses, time, report.budget),
            band: process.stall && {
                name: "the longest stall",
                from: inMs(process.stall.start),
                to: inMs(process.stall.end)
            },
            zoom,
            choose: point => this.choose(/** @type {TraceEvent} */ (point.source)),
        });
        this.ring(pausePoint(this.chosen));
        drawChart(byId("heap"), {...heapChart(process, time), zoom});
        const curve = zoomed?.utilisationCurve();
        drawChart(
            byId("distribution"),
            distributionChart(kinds, kind => (curve ? zoomed?.bins(kind) : kind.bins) ?? []));
        drawChart(
            byId("utilisation"),
            utilisationChart(
                curve ?? process.utilisation, inMs(curve ? lengthOf(stretch) : process.elapsed)));
    }
}

/** All that there is to draw of a process that never paused. */
class GrowthView {
    /** @param {TracedProcess} process */
    constructor(process) {
        this.process = process;
    }

    cards() {
        return [chartCard("heap", "Heap size over time", "", true)];
    }

    draw() {
        const {process} = this;
        drawChart(byId("heap"), heapChart(process, timeAxis({start: 0, end: process.elapsed})));
    }
}

/** @param {TracedProcess} process */
function viewOf(process) {
    if (process.tables.length)
        return new PausesView(process);
    return process.heap.length > 1 ? new GrowthView(process) : null;
}

function verdictLines() {
    return report.verdicts.map(
        verdict => html(
            "p", {class: `verdict ${verdict.startsWith("Within") ? "clear" : "alarm"}`},
            groupDigits(verdict)));
}

/** @param {number} chosen */
function processChooser(chosen) {
    const chooser = html(
        "select", {id: "process", "aria-label": "Process"},
        ...report.processes.map(process => html("option", {}, process.title)));
    chooser.selectedIndex = chosen;
    chooser.onchange = () => {
        showProcess(chooser.selectedIndex);
        byId("process").focus();
    };
    return report.processes.length > 1 ? [html("p", {}, chooser)] : [];
}

/** @type {PausesView | GrowthView | null} */
let view = null;

/** @param {number} chosen */
function showProcess(chosen) {
    const process = report.processes[chosen];
    view = viewOf(process);
    showPage(
        `Besom pauses: ${process.title}`, ...pageHeading("pauses", process.title),
        html("p", {id: "summary"}, groupDigits(process.summary)), ...verdictLines(),
        ...noteList(report.notes), ...processChooser(chosen),
        html("div", {class: "cards"}, ...view?.cards() ?? []));
    view?.draw();
    if (view instanceof PausesView)
        view.choose(view.chosen);
}

showProcess(0);
drawAtEachWidth(() => view?.draw());
