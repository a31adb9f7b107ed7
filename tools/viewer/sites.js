// Names for allocation sites. The innermost frame of a stack seldom says anything: it is in the
// standard library, or in the one wrapper through which the whole program allocates. So a site is
// named by the first function past those, and then by the callers at which its stack parts from
// the others of that name.

/**
 * @typedef {object} SiteLabel
 * @property {string} name such as "hash_insert ← add_trigger"
 * @property {string} place
 * @property {CallFrame} [frame] the first of those in the name
 * @property {string[]} [parts] of the name
 */

const STANDARD_MODULE = /\/(libc\.so|libstdc\+\+|libc\+\+|ld-linux)[^/]*$/;
const STANDARD_SOURCE = /\/include\/c\+\+\/|^\/rustc\/|^\/usr\/src\/rustc-/;
const STANDARD_SCOPE = /^(std|__gnu_cxx|alloc)::/;
const ALLOCATOR_WRAPPER =
    /((m|c|re|x|z|[^a-z]p|(?<![a-z]))alloc|strn?dup|memdup)([0-9_]|zero|raw|array|aligned|or_?\w+|n)*$|^operator new|^_?obstack_|::allocate$/i;

/** A function that begins more than half of the stacks, and so many, is a wrapper by any name. */
const WRAPPER_STACKS_LEAST = 8;

/** A longer name of a function loses its template arguments in the name of a site. */
const TITLE_LETTERS_MOST = 40;

/** A bracket, or something that holds one without being one. */
const NAME_TOKEN = /\boperator(\(\)|(<=>|<<?|>>?|->)( (?=<))?| [^(]*)|->|[^]/g;

/**
 * A C++ function without its result and parameters.
 * @param {string} name
 * @param {string} [gap] stands for each list of template arguments
 */
function plainName(name, gap) {
    let [plain, parentheses, angles, isKept] = ["", 0, 0, true];
    for (const [token] of name.replace(/\(anonymous namespace\)::|\[abi:\w+]/g, "")
             .matchAll(NAME_TOKEN)) {
        if (!parentheses && !angles) {
            // Rust's `<Type as Trait>::method` has no arguments, but begins with their bracket.
            isKept = token !== "(" && (token !== "<" || gap === undefined || !plain);
            plain += token === "<" && !isKept ? gap : "";
        }
        plain += !isKept ? "" : token === " " && !parentheses && !angles ? "\n" : token;
        parentheses = Math.max(0, parentheses + Number(token === "(") - Number(token === ")"));
        if (!parentheses)
            angles = Math.max(0, angles + Number(token === "<") - Number(token === ">"));
    }
    const words = plain.replace(/\n(const|volatile|&&?)(?=\n|::|$)|\n\[.*/g, "").split("\n");
    return words.pop() || name;
}

/** @param {string} name */
function bareName(name) {
    return plainName(name, "");
}

/** @type {WeakMap<CallFrame, string>} */
const frameTitles = new WeakMap();

/**
 * How a frame reads in the name of a site.
 * @param {CallFrame} frame
 */
function frameTitle(frame) {
    if (!frameTitles.has(frame)) {
        const plain = frame.function ? plainName(frameName(frame)) : frameName(frame);
        frameTitles.set(
            frame,
            plain.length > TITLE_LETTERS_MOST && frame.function ? plainName(plain, "<...>") :
                                                                  plain);
    }
    return frameTitles.get(frame) ?? "";
}

/** @param {CallFrame} frame */
function roleOf(frame) {
    const name = bareName(frame.function);
    if (STANDARD_MODULE.test(frame.module) || STANDARD_SOURCE.test(frame.file) ||
        STANDARD_SCOPE.test(name))
        return "standard";
    return !name ? "unnamed" : ALLOCATOR_WRAPPER.test(name) ? "wrapper" : "own";
}

/**
 * The frames that may name a site. An unnamed one that a wrapper called is part of the wrapper.
 * @param {CallFrame[]} stack
 * @param {Map<CallFrame, string>} roles
 */
function tellingFrames(stack, roles) {
    const frames = untilMain(stack).filter(frame => roles.get(frame) !== "standard");
    const own = frames.findIndex(frame => roles.get(frame) === "own");
    const inner = frames.slice(0, own < 0 ? undefined : own).map(frame => roles.get(frame));
    const outer = frames.slice(Math.min(inner.lastIndexOf("wrapper") + 1, frames.length - 1));
    return outer.length ? outer : stack;
}

/** @param {CallFrame[][]} stacks each loses the frames of such wrappers */
function dropCommonWrappers(stacks) {
    const least = Math.max(WRAPPER_STACKS_LEAST, Math.floor(stacks.length / 2) + 1);
    const longer = stacks.filter(stack => stack.length > 1);
    const common =
        partition(longer, stack => frameTitle(stack[0]))
            .find(
                sharers => sharers.length >= least &&
                    new Set(sharers.map(stack => stack[1])).size >= WRAPPER_STACKS_LEAST / 2);
    common?.forEach(stack => stack.shift());
    if (common)
        dropCommonWrappers(stacks);
}

/**
 * @template T
 * @param {T[]} items @param {(item: T) => unknown} keyOf
 */
function partition(items, keyOf) {
    /** @type {Map<unknown, T[]>} */
    const parts = new Map();
    for (const item of items) {
        const key = keyOf(item);
        (parts.get(key) ?? parts.set(key, []).get(key))?.push(item);
    }
    return [...parts.values()];
}

/**
 * For each list, the words at which it parts from the others that began as it did.
 * @param {string[][]} lists
 */
function forksOf(lists) {
    const forks = lists.map(() => /** @type {string[]} */ ([]));
    /** @param {number[]} alike places in `lists` @param {number} depth */
    const split = (alike, depth) => {
        const parts = partition(alike, place => lists[place][depth]);
        for (const part of parts.filter(([place]) => depth < lists[place].length)) {
            if (depth && parts.length > 1)
                part.forEach(place => forks[place].push(lists[place][depth]));
            if (part.length > 1)
                split(part, depth + 1);
        }
    };
    split([...lists.keys()], 0);
    return forks;
}

/**
 * A stripped library still names the functions that it exports, and those say more than offsets.
 * @param {CallFrame[]} frames
 */
function namingFrames(frames) {
    const named = frames.filter(frame => frame.function);
    const [first] = named;
    const isNear =
        first === frames[0] || first?.module === frames[0]?.module && first.function !== "main";
    return isNear ? named : frames;
}

/**
 * @param {CallFrame[]} frames from namingFrames
 * @param {string[]} callers that tell it from others of its name
 * @param {string[]} calls that tell it from those that have the same callers
 * @returns {SiteLabel}
 */
function siteLabel(frames, callers, calls) {
    const [frame] = frames;
    if (!frame)
        return {name: "Without a stack", place: ""};
    const parts =
        [frameTitle(frame), ...callers.length > 2 ? [callers[0], ...callers.slice(-1)] : callers];
    const place = framePlace(frame, baseName);
    const caller = frames.map(frameTitle).find(name => name !== parts[0]);
    const via = calls.filter(call => call !== place).pop();
    const called = caller && !callers.length ? `called by ${caller}` : "";
    return {
        name: parts.join(" ← ") + (via ? ` via ${via}` : ""),
        place: [place, called].filter(Boolean).join(", "),
        frame,
        parts
    };
}

/**
 * What may tell apart stacks that have the same functions: the calls in those, and then the
 * functions that they called, such as a container's.
 * @param {CallFrame[]} stack @param {CallFrame[]} telling
 */
function callsOf(stack, telling) {
    const inner = stack.slice(0, stack.indexOf(telling[0])).reverse();
    return [
        ...telling.map(frame => framePlace(frame, baseName) || frameName(frame)),
        ...inner.map(frame => bareName(frame.function) || frameName(frame))
    ];
}

/**
 * @param {CallFrame[]} frames all of the page's
 * @param {number[][]} stacks places in `frames`
 */
function labelSites(frames, stacks) {
    const roles = new Map(frames.map(frame => [frame, roleOf(frame)]));
    const whole = stacks.map(stack => stack.map(place => frames[place]));
    const telling = whole.map(stack => tellingFrames(stack, roles));
    dropCommonWrappers(telling.filter(stack => stack.length));
    const naming = telling.map(namingFrames);
    const functions = naming.map(stack => [...new Set(stack.map(frameTitle))]);
    const callers = forksOf(functions);
    const calls = forksOf(
        whole.map((stack, index) => [functions[index].join(), ...callsOf(stack, telling[index])]));
    return naming.map((stack, index) => siteLabel(stack, callers[index], calls[index]));
}
