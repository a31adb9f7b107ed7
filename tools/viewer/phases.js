// One pause, taken apart.

/**
 * @param {Stretch} pause @param {string} title @param {number} length
 * @param {Stretch[]} parts to draw where they lie in the pause
 */
function phaseRow(pause, title, length, parts) {
    const share = (/** @type {number} */ time) => time / (lengthOf(pause) || 1);
    const bars = parts.map(part => html("i", {
                               style: `left: ${100 * share(part.start - pause.start)}%; width: ${
                                   100 * share(lengthOf(part))}%`
                           }));
    return html(
        "tr", {}, html("th", {scope: "row"}, title),
        html("td", {class: "number"}, formatLength(length)),
        html("td", {class: "number"}, formatPercent(share(length))),
        html("td", {class: "timeline", "aria-hidden": "true"}, html("div", {}, ...bars)));
}

/** @param {Stretch[]} busy in order @param {Stretch} stretch */
function gapsBetween(busy, stretch) {
    return [...busy, {start: stretch.end}]
        .map(({start}, index) => ({start: busy[index - 1]?.end ?? stretch.start, end: start}))
        .filter(lengthOf);
}

/** @param {TraceEvent} pause @param {TraceEvent[]} phases of all pauses */
function phaseTable(pause, phases) {
    const own = startingIn(phases, pause).filter(phase => phase.end <= pause.end);
    if (!own.length)
        return html("p", {class: "note"}, "The trace has no phases for this pause.");
    const gaps = gapsBetween(busyWithin(own, pause), pause);
    const body = html(
        "tbody", {id: "phases"},
        ...own.map(phase => phaseRow(pause, phase.series.title, lengthOf(phase), [phase])),
        gaps.length ? phaseRow(pause, "the rest", sumOf(gaps.map(lengthOf)), gaps) : "");
    return listTable(
        "Phases", {Phase: "", Time: "number", Share: "number", When: "timeline"}, body);
}

/**
 * With as many digits of its start as tell it from the next.
 * @param {TraceEvent} pause
 */
function describePause(pause) {
    const digits = Math.ceil(Math.log10(1 + pause.start / (lengthOf(pause) || 1))) + 1;
    return `${pause.series.title}: ${formatLength(lengthOf(pause))} at ${
        formatMoment(inMs(pause.start), Math.min(7, Math.max(3, digits)))}`;
}
