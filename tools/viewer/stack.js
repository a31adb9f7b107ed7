// Allocation stacks. page_stacks.c lists each frame once, and a stack is places in that list.

/**
 * @typedef {object} CallFrame what is unknown is "" or 0
 * @property {string} function
 * @property {string} [short_function] what the terminal prints of it
 * @property {string} file
 * @property {number} line
 * @property {string} module
 * @property {number} offset
 * @property {boolean} inlined
 */

/** @param {string} path */
function baseName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {CallFrame} frame */
function moduleOffset({module, offset}) {
    return module ? `${baseName(module)}+0x${offset.toString(16)}` : "";
}

/** @param {CallFrame} frame */
function frameName(frame) {
    return frame.short_function || frame.function || moduleOffset(frame) || "??";
}

/** @param {CallFrame} frame @param {(path: string) => string} shorten */
function framePlace(frame, shorten = path => path) {
    if (frame.file)
        return `${shorten(frame.file)}:${frame.line}`;
    return frame.function ? moduleOffset(frame) : "";
}

/** @param {CallFrame[]} frames */
function untilMain(frames) {
    return frames.slice(0, frames.findIndex(frame => frame.function === "main") + 1 || Infinity);
}

/**
 * @param {CallFrame[]} frames all of the page's
 * @param {string} word in lower case
 * @returns {(stack: number[]) => boolean} whether a stack has the word, in any case
 */
function stackMatcher(frames, word) {
    const found = frames.map(
        frame => [frame.function, frameName(frame), framePlace(frame), frame.module].some(
            text => mentions(text, word)));
    return stack => stack.some(place => found[place]);
}

/**
 * As far as main, with a run of one frame on one line.
 * @param {CallFrame[]} frames
 * @param {CallFrame} [site] the frame to stand out
 * @param {(path: string) => string} [shorten]
 */
function stackList(frames, site, shorten) {
    if (!frames.length)
        return html("p", {class: "note"}, "No stack was recorded.");
    const shown = untilMain(frames);
    const list = html("ol", {class: "stack code", "aria-label": "Stack"});
    for (let depth = 0, repeats = 1; depth < shown.length; depth += repeats) {
        const frame = shown[depth];
        for (repeats = 1; shown[depth + repeats] === frame;) repeats++;
        const notes = [
            framePlace(frame, shorten), frame.inlined ? "(inlined)" : "",
            repeats > 1 ? `(${repeats} times)` : ""
        ];
        list.append(html(
            "li", {value: depth, title: `${frame.function}\n${frame.file || frame.module}`.trim()},
            html(frame === site ? "b" : "span", {}, frameName(frame)), " ",
            aside(notes.filter(Boolean).join(" "))));
    }
    return list;
}
