// The page of `besom view` for a snapshot.

const GRAPH_SIZES = [20, 40, 80];

/** @typedef {(id: number) => void} Chooser */

/** @param {Graph} graph @param {number} room @param {number} chosen */
function drawGroups(graph, room, chosen) {
    const route = routeTo(chosen);
    const drawn = new Set([chosen, ...route.ids, ...groupsToDraw(room)]);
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
            radius: group.root ? 11 : 9 + 13 * Math.sqrt(group.bytes / largestGroupBytes),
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

function snapshotHeading() {
    const [reclaimed, ...kept] =
        ["reclaimed", "leaked", "suppressed", "reachable"].map(kind => amountIn(snapshot, kind));
    const present = sumAmounts([...kept, {blocks: -reclaimed.blocks, bytes: -reclaimed.bytes}]);
    const again = snapshot.sample_bytes ?
        " The sites' estimates count the blocks without a stack again." :
        "";
    return [
        ...findingsHeading("snapshot", snapshot),
        html("p", {id: "size"}, `${snapshot.name} has ${formatAmount(present)}.${again}`),
    ];
}

function snapshotLegend() {
    const hidden = blockGroups.some(group => group.kind === "suppressed") ? ["suppressed"] : [];
    return graphLegend(["root", "reachable", ...LEAK_KINDS, ...hidden]
                           .map(
                               kind => /** @type {[SVGElement, string]} */ (
                                   [kindIcon(kind), KINDS[kind].name.toLowerCase()]))
                           .concat([[arrowIcon(["chosen"]), "path"]]));
}

/** Beside the graph and the table, or in a narrow window a sheet that opens over their foot. */
class DetailsPanel {
    constructor() {
        this.text = html("div", {
            id: "details",
            class: "scroll",
            tabindex: 0,
            role: "region",
            "aria-label": "The chosen group",
            "aria-live": "polite"
        });
        const close = html("button", {id: "close"}, "Close");
        this.card = html("section", {class: "card panel"}, close, this.text);
        close.onclick = () => this.setOpen(false);
        document.addEventListener("keydown", ({key}) => key === "Escape" && this.setOpen(false));
    }

    /** @param {boolean} isOpen */
    setOpen(isOpen) {
        document.documentElement.classList.toggle("sheet-open", isOpen);
    }

    /** @param {number} id @param {Chooser} choose */
    show(id, choose) {
        this.text.replaceChildren(...groupDetails(id, other => {
            choose(other);
            this.text.focus({preventScroll: true});
        }));
        this.text.scrollTop = 0;
    }
}

/** @param {HTMLElement} cards on the page */
function showGroups(cards) {
    const picture = html("div", {id: "graph", class: "graph tall"});
    const room = html(
        "select", {id: "room", "aria-label": "How many groups to draw"},
        ...GRAPH_SIZES.map(size => html("option", {value: size}, `Draw the largest ${size}`)));
    room.hidden = groupsToDraw(GRAPH_SIZES[0]).size === groupsToDraw(Infinity).size;
    /** @type {Chooser} */
    const show = id => {
        panel.show(id, choose);
        table.mark(id);
        drawGroups(graph, Number(room.value), id);
    };
    /** @type {Chooser} */
    const choose = id => {
        panel.setOpen(true);
        show(id);
    };
    const panel = new DetailsPanel();
    const table = new GroupTable(choose);
    const graph = new Graph(
        picture, "Groups of blocks. The arrow keys move among them, and Enter chooses one", choose);
    room.onchange = () => show(table.chosen);

    const note = "A shape grows with its bytes. Choose one to see its path from a root.";
    cards.append(
        card(
            {title: "Blocks by allocation site", note, controls: [room]}, picture,
            snapshotLegend()),
        table.card(), panel.card);
    show(snapshot.groups.indexOf(blockGroups[0]));
}

function showSnapshot() {
    const groupCards = html("div", {class: "cards split"});
    showPage(
        `Besom snapshot: ${snapshot.program}`, ...snapshotHeading(),
        html("div", {class: "cards"}, ...findingsCards(snapshot)), groupCards);
    if (blockGroups.length)
        showGroups(groupCards);
}

showSnapshot();
