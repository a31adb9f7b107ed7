// Allocation stacks. page_stacks.c lists each frame once, and a stack is places in that list.

/**
 * @typedef {object} CallFrame what is unknown is "" or 0
 * @property {string} function
 * @property {string} file
 * @property {number} line
 * @property {string} module
 * @property {number} offset
 * @property {boolean} inlined
 */

const STANDARD_LIBRARY = /\/(libc\.so|libstdc\+\+|libc\+\+)[^/]*$|\/include\/c\+\+\//;
const ALLOCATOR_WRAPPER = /(malloc|calloc|realloc|strn?dup)[0-9_]*$|^operator new/i;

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
    return frame.function || moduleOffset(frame) || "??";
}

/** @param {CallFrame} frame @param {(path: string) => string} shorten */
function framePlace(frame, shorten = path => path) {
    if (frame.file)
        return `${shorten(frame.file)}:${frame.line}`;
    return frame.function ? moduleOffset(frame) : "";
}

/**
 * The frame that names a site: the first that does more than pass a request on to malloc.
 * @param {CallFrame[]} frames not empty
 */
function siteFrame(frames) {
    const own = frames.filter(
        ({module, file}) => !STANDARD_LIBRARY.test(module) && !STANDARD_LIBRARY.test(file));
    return own.find(frame => !ALLOCATOR_WRAPPER.test(frame.function)) ?? own[0] ?? frames[0];
}

/**
 * @param {CallFrame[]} frames not empty
 * @returns {{ name: string, place: string, calledBy?: string }}
 */
function siteLabel(frames) {
    const frame = siteFrame(frames);
    const caller =
        frames.slice(frames.indexOf(frame)).find(other => frameName(other) !== frameName(frame));
    const calledBy = caller && frame.function !== "main" ? frameName(caller) : "";
    const place = [framePlace(frame, baseName), calledBy && `called by ${calledBy}`];
    return {name: frameName(frame), place: place.filter(Boolean).join(", "), calledBy};
}

/**
 * @param {CallFrame[]} frames all of the page's
 * @param {string} word
 * @returns {(stack: number[]) => boolean} whether a stack has the word, in any case
 */
function stackMatcher(frames, word) {
    const mentions = frames.map(
        frame => `${frameName(frame)} ${framePlace(frame)} ${frame.module}`.toLowerCase().includes(
            word.toLowerCase()));
    return stack => stack.some(place => mentions[place]);
}

/**
 * As far as main, with a run of one frame on one line.
 * @param {CallFrame[]} frames
 * @param {(path: string) => string} [shorten]
 */
function stackList(frames, shorten) {
    if (!frames.length)
        return html("p", {class: "note"}, "No stack was recorded.");
    const shown =
        frames.slice(0, frames.findIndex(frame => frame.function === "main") + 1 || Infinity);
    const site = siteFrame(frames);
    const list = html("ol", {class: "stack code", "aria-label": "Allocation stack"});
    for (let depth = 0, repeats = 1; depth < shown.length; depth += repeats) {
        const frame = shown[depth];
        for (repeats = 1; shown[depth + repeats] === frame;) repeats++;
        const notes = [
            framePlace(frame, shorten), frame.inlined ? "(inlined)" : "",
            repeats > 1 ? `(${repeats} times)` : ""
        ];
        list.append(html(
            "li", {value: depth, title: frame.file || frame.module},
            html(frame === site ? "b" : "span", {}, frameName(frame)), " ",
            html("span", {class: "note"}, notes.filter(Boolean).join(" "))));
    }
    return list;
}
