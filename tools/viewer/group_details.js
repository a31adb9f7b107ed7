// The panel that describes the chosen group of a snapshot.

/** @param {number} id @param {Chooser} [choose] @param {string} name */
function groupButton(id, choose, name = groupLabel(snapshot.groups[id]).name) {
    const button = html(
        "button", {class: "link", title: groupLabel(snapshot.groups[id]).place},
        kindIcon(snapshot.groups[id].kind), html("span", {class: "code"}, name));
    button.onclick = () => choose?.(id);
    return button;
}

/** @param {GroupPath} path @param {Chooser} choose */
function pathList({origin, root, skipped, hops}, choose) {
    return html(
        "ol", {id: "path", class: "path"},
        ...root !== null || skipped ?
            [html("li", {}, groupButton(origin, choose, root ?? undefined))] :
            [],
        ...skipped ? [html("li", {}, aside(`through ${formatCount(skipped, "block")}`))] : [],
        ...hops.map(
            ([id, run]) => html(
                "li", {}, groupButton(id, choose), " ",
                aside(run > 1 ? `${formatCount(run)} blocks in a row` : ""))));
}

/** @param {Group} group @param {GroupPath} path @param {Chooser} choose */
function pathSection(group, path, choose) {
    if (["direct", "cycle", "suppressed"].includes(group.kind))
        return [html(
            "p", {id: "path"}, `No root leads to these blocks. ${KINDS[group.kind].meaning}`)];
    const share = path.share < 1 ?
        `The shortest paths to ${formatPercent(path.share)} of the group start here. ` :
        "";
    return [
        html("h3", {}, path.root === null ? "Lost along with" : "Path from a root"),
        pathList(path, choose),
        html("p", {class: "note"}, `${share}This is the path to the block at ${group.address}.`),
    ];
}

/**
 * @param {string} title
 * @param {number[][]} neighbours a group, and the count of references
 * @param {Chooser} choose
 */
function neighbourSection(title, neighbours, choose) {
    const rows = neighbours.sort((a, b) => b[1] - a[1])
                     .slice(0, 8)
                     .map(
                         ([id, count]) => html(
                             "li", {}, groupButton(id, choose), " ",
                             aside(formatCount(count, "reference"))));
    return rows.length ?
        [html("h3", {}, title), html("ul", {class: "plain", "aria-label": title}, ...rows)] :
        [];
}

/** @param {Group} group */
function reclaimedSection({reclaimed, path}) {
    const some = snapshot.sample_bytes ? "some" : formatCount(reclaimed ?? 0);
    return reclaimed ?
        [html("p", {id: "reclaimed"}, `The collector has freed ${path ? some : "all"} of them.`)] :
        [];
}

/** @param {Group} group */
function stackSection(group) {
    if (!group.stack.length)
        return [];
    const {stacks = 1} = group;
    const others = stacks > 1 ? `One of the group's ${formatCount(stacks)} stacks.` : "";
    return [
        html("h3", {}, `Allocated by ${group.allocator}`),
        stackList(framesOfGroup(group), groupLabel(group).frame, baseName),
        html("p", {class: "note"}, others)
    ];
}

/** @param {number} id @param {Chooser} choose */
function groupDetails(id, choose) {
    const group = snapshot.groups[id];
    const {links} = snapshot;
    return [
        html("h2", {class: "name"}, kindIcon(group.kind), groupLabel(group).name),
        html(
            "p", {},
            `${group.root ? "The nearest root to" : `${KINDS[group.kind].name}:`} ${
                describeAmount(group)}.`),
        ...reclaimedSection(group),
        ...group.path ? pathSection(group, group.path, choose) : [],
        ...stackSection(group),
        ...neighbourSection(
            "Points to", links.filter(link => link[0] === id).map(([, to, count]) => [to, count]),
            choose),
        ...neighbourSection(
            "Pointed to by",
            links.filter(link => link[1] === id).map(([from, , count]) => [from, count]), choose),
    ];
}
