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
 * @property {number} [reclaimed] how many of the blocks are no longer in the heap
 * @property {number} [suppressed] how many of the blocks a suppression hides
 * @property {number} [stacks] how many were merged into it
 * @property {number} folded if not 0, it stands for so many small groups
 * @property {number[]} terms places in the page's list: what its other stacks or roots are called
 * @property {string} [root] its name, if it is of roots
 * @property {string} [address] of its example block, which the rest describe; none if all were reclaimed
 * @property {string} [allocator]
 * @property {number[]} stack
 * @property {number[]} [shared] the depths in it of the functions that all of its stacks have
 * @property {number[]} [sizes] the least and the most that it can hold, if it has no stack
 * @property {GroupPath} [path]
 *
 * @typedef {object} SnapshotData
 * @property {string} name
 * @property {boolean} recorded
 * @property {string[]} terms
 * @property {number[][]} holds a group of roots, and one to which shortest paths lead from it
 * @property {Group[]} groups
 * @property {number[][]} links from, to and how many references; the heaviest of each group
 * @property {CallFrame[]} frames
 */

const snapshot = /** @type {Findings & SnapshotData} */ (pageData());

for (const group of snapshot.groups) {
    if (group.suppressed === group.blocks)
        group.kind = "suppressed";
}

const groupsBySize = [...snapshot.groups].sort((a, b) => b.bytes - a.bytes);
const blockGroups = groupsBySize.filter(group => group.kind !== "root");
const largestGroupBytes = blockGroups[0]?.bytes || 1;

const siteGroups = blockGroups.filter(group => group.shared?.length);
const siteStacks = siteGroups.map(({stack, shared = []}) => shared.map(depth => stack[depth]));
const siteLabels = new Map(
    labelSites(snapshot.frames, siteStacks).map((label, index) => [siteGroups[index], label]));

/** @param {Group} group */
function framesOfGroup(group) {
    return group.stack.map(place => snapshot.frames[place]);
}

/** @param {Group} group @returns {SiteLabel} */
function groupLabel(group) {
    if (group.folded)
        return {
            name: formatCount(group.folded, group.root ? "other root" : "other site"),
            place: "each too small to list"
        };
    if (group.root)
        return {name: group.root, place: ""};
    return siteLabels.get(group) ?? {name: sizesName(group), place: "without a stack"};
}

/** @param {Group} group */
function sizesName({sizes}) {
    if (!sizes)
        return "reclaimed blocks";
    const [least, most] = sizes;
    const [from, to] = [least, most + 1].map(size => withoutZeros(formatBytes(size)));
    return least === most ? `${least}-byte blocks` : `${from} to ${to} blocks`;
}

/** @param {Group} group */
function termsOf(group) {
    return group.terms.map(place => snapshot.terms[place]);
}

/**
 * Of the roots from which the shortest paths to its blocks start.
 * @param {Group} group
 */
function rootNamesOf(group) {
    const id = snapshot.groups.indexOf(group);
    const roots =
        snapshot.holds.filter(([, to]) => to === id).map(([from]) => snapshot.groups[from]);
    const names = [group.path?.root, ...roots.filter(root => !root.folded).map(({root}) => root)];
    return [...new Set(names.flatMap(name => name ?? []))];
}

/** @param {Group} group */
function reclaimedNote({reclaimed, path}) {
    return !reclaimed ? "" : path ? "partly reclaimed" : "reclaimed";
}

/** @param {Group} group */
function suppressedNote({suppressed, kind}) {
    return suppressed && kind !== "suppressed" ? `${formatCount(suppressed)} suppressed` : "";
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
 * Without a C++ function's scope, if it is long.
 * @param {string} name
 */
function functionCaption(name) {
    const own = bareName(name).split("::").pop() ?? "";
    return name.length > GRAPH.captionLetters ? name.slice(Math.max(0, name.lastIndexOf(own))) :
                                                name;
}

/**
 * As little of its name as tells it from the others.
 * @param {Group} group
 * @param {SiteLabel[]} drawn
 */
function groupCaption(group, drawn) {
    const {name, parts = [name]} = groupLabel(group);
    if (group.root)
        return rootCaption(name);
    const twins = drawn.filter(other => other.parts?.[0] === parts[0] && other.name !== name);
    const own = parts.find(part => !twins.some(twin => twin.parts?.includes(part))) ?? parts[0];
    const [first, caller] = [parts[0], own].map(functionCaption);
    if (own === parts[0])
        return first;
    const both = `${first} ← ${caller}`;
    return both.length <= GRAPH.captionLetters ? both : `← ${caller}`;
}

/** @param {Group} group */
function isEstimate(group) {
    return Boolean(snapshot.sample_bytes && group.stack.length);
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
    return snapshot.recorded && !snapshot.sample_bytes && kind === "reachable" && !stack.length &&
        bytes < 2 ** 14;
}

/**
 * The largest few leaks however small they are, then the largest groups, each with its path.
 * @param {number} room
 */
function groupsToDraw(room) {
    const leaking = blockGroups.filter(group => LEAK_KINDS.includes(group.kind));
    const ranked = [...leaking.slice(0, room / 5), ...blockGroups];
    /** @type {Set<number>} */
    const drawn = new Set();
    for (const group of ranked) {
        if (drawn.size < room && !isStartUpNoise(group))
            routeTo(snapshot.groups.indexOf(group)).ids.forEach(each => drawn.add(each));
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
