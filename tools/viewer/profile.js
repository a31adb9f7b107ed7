// The page of `besom profile`: its totals, timelines and processes.

function figureTiles() {
    const tiles = Object.entries(FIGURES).map(([key, {name, meaning}]) => {
        const title = formatFigureExactly(key, profileTotals);
        return html(
            "section", {class: "card", id: `total-${key}`}, html("h2", {}, name),
            html("p", {}, html("b", {title}, formatFigure(key, profileTotals[key]))),
            html("p", {class: "note"}, meaning));
    });
    return html("div", {class: "tiles wide"}, ...tiles);
}

let redrawTimelines = () => {};

/** @param {number[] | null} range of time, or null for all */
function drawTimelines(range) {
    const timed = profile.processes.filter(process => process.timeline);
    /** @param {"bytes" | "allocations"} key */
    const seriesOf = key => timed.map((process, colour) => {
        const rows =
            (process.timeline ?? []).map(point => [(process.start_ms ?? 0) + point.ms, point[key]]);
        return lineOf(
            processTitle({...process, program: baseName(process.program)}), colour, rows, 1);
    });
    const end = Math.max(...timed.map(process => (process.start_ms ?? 0) + process.duration_ms));
    const [from, to] = range ?? [0, end];
    const x = linearAxis(from, to, ms => formatMoment(ms, 9));
    const [sizes, counts] = [seriesOf("bytes"), seriesOf("allocations")];
    drawChart(byId("heap"), {
        x,
        y: linearAxis(0, 1.08 * Math.max(highest(sizes), 8), formatBytes, [1, 2], 2),
        series: sizes,
        describe: point => `${formatBytes(point.y)} at ${formatMoment(point.x, 4)}`,
        zoom: drawTimelines,
    });
    drawChart(byId("calls"), {
        x,
        y: linearAxis(0, 1.08 * Math.max(highest(counts), 6), formatBriefCount),
        series: counts,
        describe: point => `${formatCount(point.y)} by ${formatMoment(point.x, 4)}`,
        zoom: drawTimelines,
    });
    redrawTimelines = () => drawTimelines(range);
}

/** @param {number} count a round one */
function formatBriefCount(count) {
    return formatScaled(count, [["", 1], ["k", 1e3], ["M", 1e6], ["G", 1e9]]).trim();
}

function timelineCards() {
    return [
        chartCard(
            "heap", "The heap over time", "Bytes in use. Drag to zoom; double-click to zoom out."),
        chartCard("calls", "Allocations over time", "How many there have been so far."),
    ];
}

function processesCard() {
    const rows = [...profile.processes]
                     .sort((one, other) => other.peak_bytes - one.peak_bytes)
                     .map(
                         process => html(
                             "tr", {}, html("td", {class: "name"}, processTitle(process)),
                             html("td", {class: "number"}, formatBytes(process.peak_bytes)),
                             html("td", {class: "number"}, formatCount(process.allocations))));
    const body = html("tbody", {id: "processes"});
    rows.forEach(row => body.append(row));
    const [size, count] = isOfRun ? ["Peak", "Allocations"] : ["In use", "Blocks"];
    return card(
        {title: "Processes", wide: true},
        listTable("Processes", {Program: "", [size]: "number", [count]: "number"}, body));
}

function profileSummary() {
    const amount = formatAmount({bytes: profile.peak_bytes, blocks: profileTotals.peak_blocks});
    const when = `after ${formatDuration(profile.peak_ms)}`;
    const count = profile.processes.length;
    if (!isOfRun)
        return `Held ${amount}, ${count > 1 ? `in ${formatCount(count)} snapshots` : when}.`;
    const others = ` That is the largest of ${
        formatCount(count)} programs; the other figures are of them all.`;
    return `Peaked at ${amount}, ${when}.${count > 1 ? others : ""}`;
}

function showProfile() {
    const explorer = new StackExplorer();
    const hasTimeline = profile.processes.some(process => process.timeline);
    showPage(
        `Besom profile: ${processTitle(profile)}`, ...pageHeading("profile", processTitle(profile)),
        html("p", {id: "summary"}, profileSummary()), ...noteList(profile.notes),
        html(
            "div", {class: "cards"}, figureTiles(), ...hasTimeline ? timelineCards() : [],
            ...explorer.cards(), ...profile.processes.length > 1 ? [processesCard()] : []));
    explorer.show();
    if (hasTimeline)
        redrawTimelines = () => drawTimelines(null);
    drawAtEachWidth(() => {
        redrawTimelines();
        explorer.flame.draw();
    });
}

showProfile();
