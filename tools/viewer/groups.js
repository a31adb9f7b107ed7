// A snapshot's groups, as view_snapshot.c writes them: their names, and which of them to draw.

/**
 * @typedef {object} GroupPath a shortest one to the group's example block
 * @property {number} origin the group in which it starts: of roots, or of leaks for a lost block
 * @property {string | null} root the root's own name
 * @property {number} share of the group's blocks whose paths start in `origin`
 * @property {number} skipped blocks left out before the hops
 * @property {number[][]} hops a group, and how many of its blocks come in a row
 *
 * @typedef {object} Group
 * @property {string} kind a key of KINDS
 * @property {number} blocks
 * @property {number} bytes
 * @property {number} stacks how many were merged into it
 * @property {number} folded if not 0, it stands for so many small groups
 * @property {string} [root] its name, if it is of roots
 * @property {string} [address] of its example block, which the rest describe
 * @property {string} [allocator]
 * @property {number[]} stack
 * @property {number[]} [sizes] the least and the most that it can hold, if it has no stack
 * @property {GroupPath} [path]
 *
 * @typedef {object} SnapshotData
 * @property {string} name
 * @property {string} program
 * @property {number} pid
 * @property {number} sample
 * @property {boolean} recorded
 * @property {Record<string, Amount>} totals
 * @property {Group[]} groups
 * @property {number[][]} links from, to and how many references; the heaviest of each group
 * @property {CallFrame[]} frames
 */

const snapshot = /** @type {SnapshotData} */ (pageData());

/** Leaks first, then the largest first. */
const groupsInOrder =
    snapshot.groups.filter(group => group.path)
        .sort(
            (a, b) => Number(a.kind === "reachable") - Number(b.kind === "reachable") ||
                b.bytes - a.bytes);

/** @param {Group} group */
function framesOfGroup(group) {
    return group.stack.map(place => snapshot.frames[place]);
}

/** @param {Group} group @returns {ReturnType<typeof siteLabel>} */
function groupLabel(group) {
    if (group.folded)
        return {
            name: formatCount(group.folded, group.root ? "other root" : "other site"),
            place: "each too small to list"
        };
    if (group.root)
        return {name: group.root, place: ""};
    if (group.stack.length)
        return siteLabel(framesOfGroup(group));
    const [least, most] = group.sizes ?? [0, 0];
    const name = least === most ? `${least}-byte blocks` :
                                  `${formatBytes(least)} to ${formatBytes(most + 1)} blocks`;
    return {name, place: "without a stack"};
}

/**
 * "the global `cache` in server" becomes "cache".
 * @param {string} name
 */
function rootCaption(name) {
    const inFrame = name.match(/^(?:the|a) (stack|register) of .*?, in (\S+)/);
    if (inFrame)
        return `${inFrame[1]}: ${inFrame[2]}`;
    return name.match(/`(.*)`/)?.[1] ??
        name.replace(/^(the|an?) | \(.*| at 0x.*|global at (?!0x)/g, "");
}

/**
 * @param {Group} group
 * @param {ReturnType<typeof siteLabel>[]} drawn where one has the same name, the caller tells them apart if it fits
 */
function groupCaption(group, drawn) {
    const {name, calledBy} = groupLabel(group);
    if (group.root)
        return rootCaption(name);
    const [short, caller] = [name, calledBy ?? ""].map(each => each.replace(/(.)\(.*/, "$1"));
    const hasTwin = drawn.some(other => other.name === name && other.calledBy !== calledBy);
    const long = `${short} ← ${caller}`;
    return hasTwin && caller && long.length <= GRAPH.captionLetters ? long : short;
}

/** @param {Group} group */
function isEstimate(group) {
    return Boolean(snapshot.sample && group.stack.length);
}

/** @param {Group} group */
function describeAmount(group) {
    return `${isEstimate(group) ? "about " : ""}${formatBytes(group.bytes)} in ${
        formatCount(group.blocks, "block")}`;
}

/**
 * The groups on a group's path, itself included, and the references between them.
 * @param {number} id
 */
function routeTo(id) {
    const {path} = snapshot.groups[id];
    if (!path)
        return {ids: [id], pairs: []};
    const ids = [path.origin, ...path.hops.map(([group]) => group)];
    const joined = path.root !== null && !path.skipped;
    const pairs = [
        ...ids.slice(1).map((to, index) => [ids[index], to]).slice(joined ? 0 : 1),
        ...path.hops.filter(([, run]) => run > 1).map(([group]) => [group, group]),
    ];
    return {ids, pairs};
}

/**
 * Where all the program's blocks have a stack, the few without are the dynamic loader's.
 * @param {Group} group
 */
function isStartUpNoise({kind, stack, bytes}) {
    return snapshot.recorded && !snapshot.sample && kind === "reachable" && !stack.length &&
        bytes < 2 ** 14;
}

/**
 * Takes the largest leaks and the largest reachable groups in turn, each with its path.
 * @param {number} room
 */
function groupsToDraw(room) {
    const ranked = [true, false].flatMap(
        reachable => groupsInOrder.filter(group => (group.kind === "reachable") === reachable)
                         .map((group, rank) => ({id: snapshot.groups.indexOf(group), rank})));
    /** @type {Set<number>} */
    const drawn = new Set();
    for (const {id} of ranked.sort((a, b) => a.rank - b.rank)) {
        if (drawn.size < room && !isStartUpNoise(snapshot.groups[id]))
            routeTo(id).ids.forEach(each => drawn.add(each));
    }
    return drawn;
}

/**
 * Those on the groups' paths, and as many of the heaviest others as stay readable.
 * @param {Set<number>} drawn
 */
function linksToDraw(drawn) {
    const between = (/** @type {number[]} */[from, to]) => drawn.has(from) && drawn.has(to);
    const heaviest = snapshot.links.filter(between)
                         .sort((a, b) => b[2] - a[2])
                         .slice(0, Math.max(16, drawn.size / 2));
    const pairs = [...[...drawn].flatMap(id => routeTo(id).pairs).filter(between), ...heaviest];
    return [...new Map(pairs.map(([from, to]) => [`${from} ${to}`, {from, to}])).values()];
}
