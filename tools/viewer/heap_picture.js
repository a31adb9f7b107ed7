// A heap as the player shows it: the graph's nodes and arrows, the table's rows, and the legend.

/**
 * @typedef {object} BlockFacts all that is shown of a block at one step
 * @property {number} id
 * @property {boolean} old
 * @property {boolean} root
 * @property {boolean} unreachable
 * @property {boolean} current the step is about it
 * @property {string} state
 * @property {number[]} targets
 * @property {number} [count]
 * @property {number} [holder] the old block for whose sake a young collection kept it
 *
 * @typedef {{ from?: number, to?: number }} Picked the block or link that the user has selected
 */

/** @param {Heap} heap @param {Step | undefined} step @returns {BlockFacts[]} */
function blockFacts(heap, step) {
    const unreachable = new Set(heap.unreachable());
    const holders = heap.holders();
    return [...heap.blocks.values()].map(({id, old, root, targets}) => {
        // A tick would say that all is well with it.
        const state = heap.collection?.done && unreachable.has(id) ? "spared" : heap.stateOf(id);
        return {
            id,
            old,
            root,
            unreachable: unreachable.has(id),
            current: id === (step?.block ?? step?.to),
            state,
            targets: [...targets],
            count: state === "freed" ? undefined : heap.collection?.counts.get(id),
            holder: holders.get(id),
        };
    });
}

/** @param {Record<string, unknown>} conditions @returns {string[]} the names of those that hold */
function tagsWhere(conditions) {
    return Object.keys(conditions).filter(tag => tag && conditions[tag]);
}

/** @param {BlockFacts} block @returns {Look & { tags: string[] }} */
function blockIconLook({old, root, unreachable, state}) {
    return {
        shape: old ? "square" : "circle",
        tags: tagsWhere({old, young: !old, rooted: root, unreachable, [state]: true}),
    };
}

/** @param {BlockFacts} block */
function blockStates({root, unreachable, state, count, holder}) {
    return tagsWhere({
        root,
        unreachable,
        [state]: holder === undefined,
        [`held by ${holder}`]: holder !== undefined,
        [`count ${count}`]: count !== undefined,
    });
}

/** @param {BlockFacts} block @param {Picked} picked @returns {GraphNode} */
function blockNode(block, picked) {
    const {id, old, current, count, holder} = block;
    const {shape, tags} = blockIconLook(block);
    tags.push(...tagsWhere({chosen: current, selected: id === picked.from}));
    return {
        id,
        look: {shape, tags, text: String(id), badge: count?.toString()},
        description: `Block ${id}: ${[old ? "old" : "young", ...blockStates(block)].join(", ")}`,
        caption: holder === undefined ? undefined : `held by ${holder}`,
    };
}

/**
 * @param {Heap} heap @param {BlockFacts[]} blocks @param {Step | undefined} step
 * @param {Picked} picked
 * @returns {GraphEdge[]}
 */
function referenceEdges(heap, blocks, step, picked) {
    const remembered = new Set(heap.collection?.remembered.map(({from, to}) => `${from} ${to}`));
    const held = new Set(blocks.filter(block => block.holder !== undefined).map(({id}) => id));
    const edges = blocks.flatMap(({id: from, old, targets}) => targets.map(to => {
        const young = heap.blocks.get(to)?.old === false;
        const tags = tagsWhere({
            "old-to-young": old && young,
            remembered: young && remembered.has(`${from} ${to}`),
            holding: held.has(to),
            chosen: from === step?.from && to === (step.to ?? step.block),
            selected: from === picked.from && to === picked.to,
        });
        return {from, to, tags};
    }));
    const dropped = step?.step === "unlink" || step?.step === "release";
    return [...edges, ...dropped ? [{from: step.from, to: step.to, tags: ["dropped"]}] : []];
}

/** @param {BlockFacts} block */
function blockRow(block) {
    return html(
        "tr", {class: block.current ? "chosen" : ""},
        html("th", {scope: "row"}, shapeIcon(blockIconLook(block)), String(block.id)),
        html("td", {}, block.old ? "old" : "young"), html("td", {}, blockStates(block).join(", ")),
        html("td", {}, block.targets.join(", ")));
}

function heapLegend() {
    /** @param {string[]} tags */
    const young = (...tags) => shapeIcon({shape: "circle", tags: ["young", ...tags]});
    return graphLegend([
        [young(), "young"],
        [shapeIcon({shape: "square", tags: ["old"]}), "old"],
        [young("rooted"), "root"],
        [young("unreachable"), "unreachable"],
        [young("queued"), "queued"],
        [young("marked"), "marked"],
        [young("freed"), "freed"],
        [young("unreachable", "spared"), "spared"],
        [shapeIcon({shape: "circle", tags: ["young"], badge: "1"}), "count"],
        [arrowIcon([]), "reference"],
        [arrowIcon(["old-to-young"]), "old to young"],
        [arrowIcon(["old-to-young", "remembered"]), "under a dirty card"],
    ]);
}
