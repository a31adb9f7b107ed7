// The page of `besom view` for a snapshot.

const GRAPH_SIZES = [20, 40, 80];

/** @typedef {(id: number) => void} Chooser */

/** @param {Graph} graph @param {number} room @param {number} chosen */
function drawGroups(graph, room, chosen) {
    const route = routeTo(chosen);
    const drawn = new Set([chosen, ...route.ids, ...groupsToDraw(room)]);
    const largest = Math.max(1, ...groupsInOrder.map(group => group.bytes));
    const labels = [...drawn].map(id => groupLabel(snapshot.groups[id]));
    const nodes = [...drawn].map(id => {
        const group = snapshot.groups[id];
        const {shape, tags = []} = /** @type {Look} */ (KINDS[group.kind].look);
        const {name, place} = groupLabel(group);
        return {
            id,
            look: {
                shape,
                tags: [
                    ...tags,
                    ...id === chosen           ? ["chosen"] :
                        route.ids.includes(id) ? ["on-path"] :
                                                 []
                ]
            },
            radius: group.root ? 11 : 9 + 13 * Math.sqrt(group.bytes / largest),
            caption: groupCaption(group, labels),
            description:
                `${KINDS[group.kind].name}: ${`${name} ${place}`.trim()}, ${describeAmount(group)}`,
        };
    });
    const lit = new Set(route.pairs.map(String));
    const edges = linksToDraw(new Set([...drawn].sort((a, b) => a - b))).map(({from, to}) => {
        const kinds = [from, to].map(id => snapshot.groups[id].kind);
        const tags =
            [kinds.every(kind => kind === "cycle") ? "cycle" :
                 kinds[1] === "indirect"           ? "indirect" :
                                                     "reachable"];
        return {from, to, tags: [...tags, ...lit.has(`${from},${to}`) ? ["chosen"] : []]};
    });
    graph.show(nodes, edges);
}

/** @param {number} id @param {Chooser} choose @param {string} name */
function groupButton(id, choose, name = groupLabel(snapshot.groups[id]).name) {
    const button = html(
        "button", {class: "link", title: groupLabel(snapshot.groups[id]).place},
        kindIcon(snapshot.groups[id].kind), html("span", {class: "code"}, name));
    button.onclick = () => choose(id);
    return button;
}

/** @param {GroupPath} path @param {Chooser} choose */
function pathList({origin, root, skipped, hops}, choose) {
    /** @param {string} text */
    const note = text => html("span", {class: "note"}, text);
    return html(
        "ol", {id: "path", class: "path"},
        ...root !== null || skipped ?
            [html("li", {}, groupButton(origin, choose, root ?? undefined))] :
            [],
        ...skipped ? [html("li", {}, note(`through ${formatCount(skipped, "block")}`))] : [],
        ...hops.map(
            ([id, run]) => html(
                "li", {}, groupButton(id, choose), " ",
                note(run > 1 ? `${formatCount(run)} blocks in a row` : ""))));
}

/** @param {Group} group @param {GroupPath} path @param {Chooser} choose */
function pathSection(group, path, choose) {
    if (group.kind === "direct" || group.kind === "cycle")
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
                             html("span", {class: "note"}, formatCount(count, "reference"))));
    return rows.length ?
        [html("h3", {}, title), html("ul", {class: "plain", "aria-label": title}, ...rows)] :
        [];
}

/** @param {Group} group */
function stackSection(group) {
    if (!group.stack.length)
        return [];
    const others =
        group.stacks > 1 ? `One of the group's ${formatCount(group.stacks)} stacks.` : "";
    return [
        html("h3", {}, `Allocated by ${group.allocator}`),
        stackList(framesOfGroup(group), baseName), html("p", {class: "note"}, others)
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

/** @param {Chooser} choose */
function groupsCard(choose) {
    const largest = Math.max(...groupsInOrder.map(group => group.bytes));
    const body = html("tbody", {id: "groups"});
    const [filters, more] = filteredList(body, groupsInOrder, "group", snapshot.frames, group => {
        const about = isEstimate(group) ? "≈ " : "";
        return html(
            "tr", {},
            html(
                "td", {class: "name"}, groupButton(snapshot.groups.indexOf(group), choose), " ",
                html("span", {class: "note"}, groupLabel(group).place)),
            html("td", {class: "state"}, KINDS[group.kind].name),
            html("td", {class: "number"}, about + formatCount(group.blocks)),
            html("td", {class: "number"}, about + formatBytes(group.bytes)),
            html(
                "td", {class: "share", "aria-hidden": "true"},
                sizeBar(group.kind, group.bytes / largest)));
    });
    const columns = {"Site": "", "Kind": "", "Blocks": "number", "Size": "number", "": "share"};
    return html(
        "section", {class: "card wide"}, html("header", {}, html("h2", {}, "All groups"), filters),
        listTable("Groups", columns, body), more);
}

function snapshotHeading() {
    const {totals, sample, recorded} = snapshot;
    const lost = sumAmounts(LEAK_KINDS.map(kind => totals[kind]));
    const caveat = !recorded ?
        "The process recorded no stacks, so blocks are grouped by size, sizes are rounded up, and some leaks may be hidden." :
        sample ?
        `One stack was recorded for each ${
            formatBytes(
                sample)}. Sites are estimates, which count the blocks without a stack again; totals are exact.` :
        "";
    return [
        html("p", {class: "brand"}, "Besom snapshot"),
        html("h1", {}, `${snapshot.program} (process ${snapshot.pid})`),
        html(
            "p", {id: "summary"},
            `${snapshot.name} has ${formatAmount(sumAmounts([lost, totals.reachable]))}. `,
            lost.blocks ? html("span", {class: "alarm"}, `Leaked: ${formatAmount(lost)}.`) :
                          html("span", {class: "clear"}, "None is leaked.")),
        ...caveat ? [html("p", {id: "caveat", class: "note"}, caveat)] : [],
    ];
}

function snapshotLegend() {
    return graphLegend(["root", "reachable", ...LEAK_KINDS]
                           .map(
                               kind => /** @type {[SVGElement, string]} */ (
                                   [kindIcon(kind), KINDS[kind].name.toLowerCase()]))
                           .concat([[arrowIcon(["chosen"]), "path"]]));
}

function showSnapshot() {
    const cards = html("div", {class: "cards split"}, totalTiles(snapshot.totals));
    showPage(`Besom snapshot: ${snapshot.program}`, ...snapshotHeading(), cards);
    if (!groupsInOrder.length)
        return;

    const picture = html("div", {id: "graph", class: "graph tall"});
    const details = html("div", {
        id: "details",
        class: "scroll",
        tabindex: 0,
        role: "region",
        "aria-label": "The chosen group",
        "aria-live": "polite"
    });
    const room = html(
        "select", {id: "room", "aria-label": "How many groups to draw"},
        ...GRAPH_SIZES.map(size => html("option", {value: size}, `Draw the largest ${size}`)));
    room.hidden = groupsToDraw(GRAPH_SIZES[0]).size === groupsToDraw(Infinity).size;
    let chosen = snapshot.groups.indexOf(groupsInOrder[0]);
    /** @type {Chooser} */
    const choose = id => {
        chosen = id;
        details.replaceChildren(...groupDetails(id, chooseAndLook));
        details.scrollTop = 0;
        drawGroups(graph, Number(room.value), id);
    };
    /** @type {Chooser} */
    const chooseAndLook = id => {
        choose(id);
        details.focus({preventScroll: true});
        details.parentElement?.scrollIntoView({block: "nearest"});
    };
    const graph = new Graph(
        picture, "Groups of blocks. The arrow keys move among them, and Enter chooses one", choose);
    room.onchange = () => choose(chosen);

    const hint = html(
        "p", {class: "note"},
        "A shape grows with its bytes. Choose one to see its path from a root.");
    cards.append(
        html(
            "section", {class: "card"},
            html(
                "header", {}, html("div", {}, html("h2", {}, "Blocks by allocation site"), hint),
                room),
            picture, snapshotLegend()),
        html("section", {class: "card side"}, details), groupsCard(chooseAndLook));
    choose(chosen);
}

showSnapshot();
