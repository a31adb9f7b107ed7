// The page of `besom view` for a heap-lab recording.

const recording =
    /** @type {{ name: string, commands: { text: string, steps: Step[] }[] }} */ (pageData());
const recordedSteps = recording.commands.flatMap(command => command.steps);

/** @param {Heap} heap @param {Block} block @returns {Look} */
function blockLook(heap, {id, old, root}) {
    const state = heap.stateOf(id);
    return {
        shape: old ? "square" : "circle",
        tags: [old ? "old" : "young", ...root ? ["rooted"] : [], ...state ? [state] : []],
        text: String(id),
        badge: state === "freed" ? undefined : heap.collection?.counts.get(id)?.toString(),
    };
}

/** @param {Heap} heap @param {Block} block */
function describeBlock(heap, {id, old, root}) {
    const facts = [old ? "old" : "young", root ? "a root" : "", heap.stateOf(id)];
    return `Block ${id}: ${facts.filter(Boolean).join(", ")}`;
}

/** @param {Heap} heap @param {Step | undefined} step @returns {GraphEdge[]} */
function referenceEdges(heap, step) {
    const remembered = new Set(heap.collection?.remembered.map(({from, to}) => `${from} ${to}`));
    const active = step && `${step.from} ${step.to ?? step.block}`;
    const edges = [...heap.blocks.values()].flatMap(({id, old, targets}) => [...targets].map(to => {
        const young = heap.blocks.get(to)?.old === false;
        const tags = [
            old && young ? "old-to-young" : "",
            young && remembered.has(`${id} ${to}`) ? "remembered" : "",
            active === `${id} ${to}` ? "chosen" : "",
        ];
        return {from: id, to, tags: tags.filter(Boolean)};
    }));
    const dropped = step?.step === "unlink" || step?.step === "release";
    return [...edges, ...dropped ? [{from: step.from, to: step.to, tags: ["dropped"]}] : []];
}

/**
 * A scene runs from the end of one collection to the end of the next. All its blocks and references
 * are laid out together, so that the picture holds still while the steps go by.
 * @param {number} position
 */
function sceneAt(position) {
    /** @param {number} index whether a scene starts at that step */
    const starts = index =>
        recordedSteps[index - 1].step === "done" || recordedSteps[index].step === "clear";
    let [first, end] = [Math.max(0, position - 1), Math.max(1, position)];
    while (first > 0 && !starts(first)) first--;
    while (end < recordedSteps.length && !starts(end)) end++;

    const heap = heapAfter(recordedSteps.slice(0, first + 1));
    const ids = new Set(heap.blocks.keys());
    const springs = [...heap.blocks.values()].flatMap(
        ({id, targets}) => [...targets].map(to => ({from: id, to})));
    for (const step of recordedSteps.slice(first + 1, end)) {
        if (step.step === "allocate")
            ids.add(step.block);
        else if (step.step === "link")
            springs.push(step);
    }
    return {ids: [...ids], springs: springs.filter(({to}) => ids.has(to))};
}

/** @param {Step | undefined} step */
function subjectOf(step) {
    return step?.block ?? step?.to;
}

/** @param {Graph} graph @param {Heap} heap @param {number} position */
function drawHeap(graph, heap, position) {
    const step = recordedSteps[position - 1];
    const {ids, springs} = sceneAt(position);
    const nodes = ids.map(id => {
        const block = heap.blocks.get(id);
        const look = block ? blockLook(heap, block) : null;
        if (id === subjectOf(step))
            look?.tags?.push("chosen");
        return {id, look, description: block ? describeBlock(heap, block) : ""};
    });
    graph.show(
        nodes,
        [...springs.map(({from, to}) => ({from, to, tags: null})), ...referenceEdges(heap, step)]);
}

/** @param {Heap} heap */
function worklistItems(heap) {
    return [...heap.collection?.worklist ?? []].reverse().map(id => html("li", {}, String(id)));
}

/** @param {Heap} heap @param {Step | undefined} step */
function blockRows(heap, step) {
    const unreachable = new Set(heap.unreachable());
    return [...heap.blocks.values()].map(block => {
        const {shape, tags} = blockLook(heap, block);
        const state = heap.stateOf(block.id);
        const count = state === "freed" ? undefined : heap.collection?.counts.get(block.id);
        const facts = [
            block.root ? "root" : "",
            state || (unreachable.has(block.id) ? "unreachable" : ""),
            count === undefined ? "" : `count ${count}`,
        ];
        return html(
            "tr", {class: block.id === subjectOf(step) ? "chosen" : ""},
            html("th", {scope: "row"}, shapeIcon({shape, tags}), String(block.id)),
            html("td", {}, block.old ? "old" : "young"),
            html("td", {}, facts.filter(Boolean).join(", ")),
            html("td", {}, [...block.targets].join(", ")));
    });
}

function recordingLegend() {
    /** @param {string[]} tags */
    const young = (...tags) => shapeIcon({shape: "circle", tags: ["young", ...tags]});
    const counting = recordedSteps.some(step => step.step === "count");
    /** @type {[SVGElement, string]} */
    const count = [shapeIcon({shape: "circle", tags: ["young"], badge: "1"}), "count"];
    return graphLegend([
        [young(), "young"],
        [shapeIcon({shape: "square", tags: ["old"]}), "old"],
        [young("rooted"), "root"],
        [young("queued"), "queued"],
        [young("marked"), "marked"],
        [young("freed"), "freed"],
        ...counting ? [count] : [],
        [arrowIcon([]), "reference"],
        [arrowIcon(["old-to-young"]), "old to young"],
        [arrowIcon(["old-to-young", "remembered"]), "remembered"],
    ]);
}

/** Each option's value is the position of its command's first step. */
function commandChooser() {
    const chooser = html("select", {id: "command"});
    let position = 1;
    for (const {text, steps} of recording.commands) {
        chooser.append(html("option", steps.length ? {value: position} : {disabled: ""}, text));
        position += steps.length;
    }
    return chooser;
}

/** @param {HTMLSelectElement} chooser @param {number} position */
function selectCommand(chooser, position) {
    const begun =
        [...chooser.options].filter(option => !option.disabled && Number(option.value) <= position);
    chooser.selectedIndex = begun.pop()?.index ?? -1;
}

function recordingSummary() {
    const collections = recordedSteps.filter(step => step.step === "collect").length;
    return `${formatCount(recording.commands.length, "command")}, ${
               formatCount(collections, "collection")} and ` +
        `${formatCount(recordedSteps.length, "step")}, as the collector took them.`;
}

function showRecording() {
    const phase = html("h2", {id: "phase"});
    const sentence = html("p", {id: "sentence", class: "sentence", "aria-atomic": "true"});
    const picture = html("div", {id: "graph", class: "graph"});
    const worklist = html("ol", {id: "worklist", class: "chips", "aria-label": "Worklist"});
    const rows = html("tbody", {id: "blocks"});
    const chooser = commandChooser();
    const graph = new Graph(picture, "The heap's blocks and references, which the table lists too");

    const player = new Player(recordedSteps.length, (position, playing) => {
        const heap = heapAfter(recordedSteps.slice(0, position));
        const step = recordedSteps[position - 1];
        phase.textContent =
            heap.collection ? COLLECTIONS[heap.collection.kind].name : "The program runs";
        // A screen reader could not keep up with play.
        fill(sentence, {"aria-live": playing ? "off" : "polite"});
        sentence.textContent = step ? STEP_SENTENCES[step.step](step, heap) : "The heap is empty.";
        selectCommand(chooser, position);
        worklist.replaceChildren(...worklistItems(heap));
        rows.replaceChildren(...blockRows(heap, step));
        revealRow(rows.querySelector(".chosen"));
        drawHeap(graph, heap, position);
    });
    chooser.onchange = () => player.jump(Number(chooser.value));

    const columns = {Block: "narrow", Age: "narrow", State: "state", "Refers to": ""};
    showPage(
        `Besom heap lab: ${recording.name}`, html("p", {class: "brand"}, "Besom heap lab"),
        html("h1", {}, recording.name), html("p", {id: "summary"}, recordingSummary()),
        html(
            "div", {class: "cards split"}, html("section", {class: "card wide"}, player.controls()),
            html("section", {class: "card"}, phase, sentence, picture, recordingLegend()),
            html(
                "section", {class: "card side"},
                html("label", {class: "field"}, html("h2", {}, "Command"), chooser),
                html("h2", {}, "Worklist ", html("span", {class: "note"}, "top first")), worklist,
                html("h2", {}, "Blocks"), listTable("Blocks", columns, rows))),
        html(
            "p", {class: "note hint"},
            "Keys: ← and → step, Home and End jump, Space plays. Drag a block to move it."));

    // The page opens on the heap that the first collection finds.
    const firstCollection = recordedSteps.findIndex(step => step.step === "collect");
    player.moveTo(firstCollection < 0 ? recordedSteps.length : firstCollection + 1);
}

showRecording();
