// A small SVG chart: two axes, dots, lines or bars, a readout of the point under the pointer,
// choosing by a click or a tap, and zooming by dragging.

/**
 * @typedef {object} Axis
 * @property {number} from
 * @property {number} to
 * @property {number[]} ticks
 * @property {(value: number) => string} format
 * @property {boolean} [log]
 *
 * @typedef {object} Point
 * @property {number} x
 * @property {number} y
 * @property {number[]} [bar] its left and right edges, for the shape "bars"
 * @property {number[]} [covers] the range of x that it stands for
 * @property {unknown} [source] for the chart's owner
 *
 * @typedef {object} Series
 * @property {string} name
 * @property {number} colour
 * @property {"dots" | "line" | "bars"} shape
 * @property {Point[]} points in order of x
 *
 * @typedef {object} Chart
 * @property {Axis} x
 * @property {Axis} y
 * @property {Series[]} series
 * @property {(point: Point) => string} describe
 * @property {string} [label] for screen readers; the heading of its card by default
 * @property {number | null} [limit] a height to rule a line at
 * @property {{ name: string, from: number, to: number } | null} [band] a range of x to shade
 * @property {(range: number[] | null) => void} [zoom] hears of a drag, or of a double click as null
 * @property {(point: Point) => void} [choose] hears of the point nearest to a click or a tap
 *
 * @typedef {{ x: (value: number) => number, y: (value: number) => number }} Placement
 */

const PLOT = {
    left: 62,
    right: 26,
    top: 10,
    bottom: 186,
    height: 208,
    leastDrag: 8,
    leastBand: 4,
};

/**
 * @param {number} from
 * @param {number} to
 * @param {Axis["format"]} format
 * @param {number[]} steps the spacings that read well, in units of a power of `base`
 * @returns {Axis}
 */
function linearAxis(from, to, format, steps = [1, 2, 5, 10], base = 10) {
    to = to > from ? to : from + 1;
    const rough = (to - from) / 6;
    const power = base ** Math.floor(Math.log(rough) / Math.log(base));
    const step = power * (steps.find(factor => factor * power >= rough) ?? base);
    const ticks = [];
    for (let index = Math.ceil(from / step); index * step <= to; index++) ticks.push(index * step);
    return {from, to, ticks, format};
}

/**
 * Spans whole decades.
 * @param {number} from
 * @param {number} to
 * @param {Axis["format"]} format
 */
function logAxis(from, to, format) {
    const first = Math.floor(Math.log10(from) + 1e-6);
    const decades = Math.max(1, Math.ceil(Math.log10(to) - 1e-6) - first);
    const ticks = Array.from({length: decades + 1}, (_, index) => 10 ** (first + index));
    return {from: ticks[0], to: ticks[decades], ticks, format, log: true};
}

/** @param {Series[]} series */
function highest(series) {
    return series.reduce(
        (most, {points}) => points.reduce((top, {y}) => Math.max(top, y), most), 0);
}

/**
 * @param {string} name
 * @param {number} colour
 * @param {number[][]} rows
 * @param {number} column
 * @returns {Series}
 */
function lineOf(name, colour, rows, column) {
    return {name, colour, shape: "line", points: rows.map(row => ({x: row[0], y: row[column]}))};
}

/** @param {Axis} axis @param {number} start @param {number} end pixels */
function scaleOf(axis, start, end) {
    /** @param {number} value */
    const warp = value => axis.log ? Math.log(Math.max(value, axis.from)) : value;
    const [from, to] = [warp(axis.from), warp(axis.to)];
    return (/** @type {number} */ value) =>
               start + (end - start) * (warp(value) - from) / (to - from);
}

/** @param {Series} series */
function colourOf(series) {
    return `var(--series-${series.colour % 6})`;
}

/** @param {Series} series @param {Placement} place */
function drawSeries(series, place) {
    const steps = series.points.map((point, index) => {
        const [x, y] = [place.x(point.x).toFixed(1), place.y(point.y).toFixed(1)];
        if (point.bar) {
            const [left, right] = point.bar.map(place.x);
            return `M${left},${y}H${right}V${PLOT.bottom}H${left}z`;
        }
        return series.shape === "dots" ? `M${x},${y}h0` : `${index ? "L" : "M"}${x},${y}`;
    });
    const paint = series.shape === "bars" ? "fill" : "stroke";
    const style = {dots: "dots", line: "trace", bars: "bars"}[series.shape];
    return svg(
        "path",
        {d: steps.join(""), class: style, [paint]: colourOf(series), "data-name": series.name});
}

/** @param {NonNullable<Chart["band"]>} band @param {Placement} place */
function drawBand({from, to}, place) {
    const width = Math.max(PLOT.leastBand, place.x(to) - place.x(from));
    return svg("rect", {
        class: "band",
        x: place.x((from + to) / 2) - width / 2,
        width,
        y: PLOT.top,
        height: PLOT.bottom - PLOT.top
    });
}

/** @param {Chart} chart */
function chartLegend({series, band}) {
    return html(
        "div", {class: "legend"},
        ...series.map(
            each =>
                html("span", {}, html("i", {style: `background: ${colourOf(each)}`}), each.name)),
        band ? html("span", {}, html("i", {class: "band"}), band.name) : "");
}

/**
 * Every second or third tick, if the labels of all would collide.
 * @param {Axis} axis
 * @param {number} width pixels
 */
function ticksThatFit({ticks, format}, width) {
    const needed =
        ticks.length * Math.max(...ticks.map(tick => 7 * withoutZeros(format(tick)).length + 10));
    return ticks.filter((_, index) => index % Math.ceil(needed / width) === 0);
}

/** @param {Chart} chart @param {Placement} place @param {number} right */
function drawAxes(chart, place, right) {
    const across = (/** @type {number} */ value, /** @type {string} */ style) => svg(
        "line", {class: style, x1: PLOT.left, x2: right, y1: place.y(value), y2: place.y(value)});
    return [
        ...chart.y.ticks.flatMap(
            tick =>
                [across(tick, "grid"),
                 svg("text", {x: PLOT.left - 8, y: place.y(tick) + 4, "text-anchor": "end"},
                     withoutZeros(chart.y.format(tick))),
    ]),
        ...ticksThatFit(chart.x, right - PLOT.left)
            .flatMap(
                tick =>
                    [svg("line", {
                         class: "grid",
                         x1: place.x(tick),
                         x2: place.x(tick),
                         y1: PLOT.top,
                         y2: PLOT.bottom
                     }),
                     svg("text", {x: place.x(tick), y: PLOT.bottom + 16, "text-anchor": "middle"},
                         withoutZeros(chart.x.format(tick))),
    ]),
        ...chart.limit ? [across(chart.limit, "limit")] : [],
    ];
}

/** @param {Chart} chart @param {Placement} place @param {Element} image @param {MouseEvent} event */
function nearestPoint(chart, place, image, event) {
    const box = image.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    let nearest = null;
    for (const series of chart.series) {
        for (const point of series.points) {
            const distance = Math.hypot(place.x(point.x) - x, place.y(point.y) - y);
            if (!nearest || distance < nearest.distance)
                nearest = {series, point, distance};
        }
    }
    return nearest;
}

/**
 * @param {SVGSVGElement} image
 * @param {Chart} chart
 * @param {Placement} place
 * @param {HTMLElement} readout
 */
function addReadout(image, chart, place, readout) {
    const focus = image.appendChild(svg("circle", {class: "focus", r: 0}));
    image.onpointermove = image.onpointerdown = event => {
        const nearest = nearestPoint(chart, place, image, event);
        if (!nearest)
            return;
        fill(focus, {r: 5, cx: place.x(nearest.point.x), cy: place.y(nearest.point.y)});
        readout.textContent = `${nearest.series.name}: ${chart.describe(nearest.point)}`;
    };
    // A finger leaves as soon as it is lifted, which is when its reading can be seen.
    image.onpointerleave = event => {
        if (event.pointerType === "touch")
            return;
        fill(focus, {r: 0});
        readout.textContent = "";
    };
}

/**
 * @param {SVGSVGElement} image
 * @param {Axis} axis a linear one
 * @param {number} right
 * @param {NonNullable<Chart["zoom"]>} zoom
 * @param {(event: PointerEvent) => void} tap hears of a press that was no drag
 */
function addZoom(image, axis, right, zoom, tap) {
    const band = image.appendChild(
        svg("rect", {class: "selection", y: PLOT.top, height: PLOT.bottom - PLOT.top}));
    /** @type {number | null} */
    let anchor = null;
    /** @param {PointerEvent} event */
    const pixel = event =>
        Math.min(right, Math.max(PLOT.left, event.clientX - image.getBoundingClientRect().left));
    image.addEventListener("pointerdown", event => {
        if (event.button)
            return;
        anchor = pixel(event);
        image.setPointerCapture(event.pointerId);
    });
    image.addEventListener("pointermove", event => {
        if (anchor !== null)
            fill(band, {x: Math.min(anchor, pixel(event)), width: Math.abs(anchor - pixel(event))});
    });
    image.onpointerup = image.onpointercancel = event => {
        const ends = anchor === null ? [] : [anchor, pixel(event)].sort((a, b) => a - b);
        anchor = null;
        fill(band, {width: 0});
        if (!ends.length || event.type === "pointercancel")
            return;
        if (ends[1] - ends[0] < PLOT.leastDrag)
            tap(event);
        else
            zoom(ends.map(
                end =>
                    axis.from + (axis.to - axis.from) * (end - PLOT.left) / (right - PLOT.left)));
    };
    image.addEventListener("dblclick", () => zoom(null));
}

/**
 * Now, and whenever the page's width changes, as it may when the charts bring a scroll bar.
 * @param {() => void} draw
 */
function drawAtEachWidth(draw) {
    let width = 0;
    const redraw = () => {
        if (width === document.body.clientWidth)
            return;
        width = document.body.clientWidth;
        draw();
    };
    redraw();
    new ResizeObserver(() => requestAnimationFrame(redraw)).observe(document.body);
}

/**
 * A card that holds an empty box for `drawChart`.
 * @param {string} id @param {string} title @param {string} note
 */
function chartCard(id, title, note, wide = false) {
    return card({title, note, wide}, html("div", {id}));
}

/**
 * Fills a box that is already on the page, at its present width.
 * @param {HTMLElement} box
 * @param {Chart} chart
 * @returns {(point: Point) => void} puts a ring round a point
 */
function drawChart(box, chart) {
    const width = Math.max(box.clientWidth, PLOT.left + PLOT.right + 1);
    const right = width - PLOT.right;
    const place = {
        x: scaleOf(chart.x, PLOT.left, right),
        y: scaleOf(chart.y, PLOT.bottom, PLOT.top)
    };
    // A nested picture clips its lines to the plot, with a little room for a ring at the edge.
    const [clipLeft, clipWidth] = [PLOT.left - 8, right - PLOT.left + 16];
    const plot =
        svg("svg", {
            x: clipLeft,
            width: clipWidth,
            height: PLOT.height,
            viewBox: `${clipLeft} 0 ${clipWidth} ${PLOT.height}`,
        },
            chart.band ? drawBand(chart.band, place) : "",
            ...chart.series.map(series => drawSeries(series, place)));
    const label = chart.label ?? box.closest(".card")?.querySelector("h2")?.textContent ?? "";
    const image =
        svg("svg", {width, height: PLOT.height, role: "img", "aria-label": label},
            ...drawAxes(chart, place, right), plot);
    const readout = html("p", {class: "note readout"});
    addReadout(image, chart, place, readout);
    if (chart.zoom)
        addZoom(image, chart.x, right, chart.zoom, event => {
            const nearest = nearestPoint(chart, place, image, event);
            if (nearest)
                chart.choose?.(nearest.point);
        });
    box.replaceChildren(chartLegend(chart), image, readout);
    const ring = plot.appendChild(svg("circle", {class: "ring", r: 0}));
    return ({x, y}) => fill(ring, {r: 7, cx: place.x(x), cy: place.y(y)});
}
