// What a recording's page and the live lab share: the player, and all that it changes.

/** What the page says of its terms. */
const GLOSSARY = {
    "Root": "A pointer that the program holds outside the heap, as in a global variable.",
    "Unreachable": "No chain of references leads to it from a root, so it is garbage.",
    "Young, old": "A block is young until it survives a full or a young collection.",
    "Worklist": "The blocks that the collector has found, but has not yet dealt with.",
    "Write barrier": "A little code that runs whenever the program stores a pointer in a block.",
    "Dirty card": "The heap is divided into cards of 512 bytes, and the write barrier flags " +
        "the card that it writes to as dirty. A young collection does not trace old blocks, so " +
        "it reads the dirty cards to find the young blocks that only old ones refer to.",
    "Spared": "Unreachable, but kept by this kind of collection. A full one would free it.",
};

function glossaryCard() {
    const terms = Object.entries(GLOSSARY).map(
        ([term, meaning]) => html("div", {}, html("dt", {}, term), html("dd", {}, meaning)));
    const keys = "Keys: ← and → step, Home and End jump, Space plays. Drag a block to move it, " +
        "and the background to pan. Scroll, pinch or press + and − to zoom.";
    return card(
        {title: "Words and keys", wide: true}, html("dl", {id: "glossary"}, ...terms),
        html("p", {class: "note"}, keys));
}

/** @param {string} name @param {BlobPart} contents */
function offerDownload(name, contents) {
    const address = URL.createObjectURL(new Blob([contents]));
    html("a", {href: address, download: name}).click();
    setTimeout(() => URL.revokeObjectURL(address), 60000);
}

const RECORDING_FILE = "heap-lab.json";

class Stage {
    /** @param {(id: number) => void} [choose] @param {GraphEditing} [editing] */
    constructor(choose, editing) {
        this.timeline = new Timeline([]);
        /** @type {Picked} */
        this.picked = {};
        this.summary = html("p", {id: "summary"});
        this.phase = html("h2", {id: "phase"});
        this.sentence = html("p", {id: "sentence", class: "sentence", "aria-atomic": "true"});
        this.picture = html("div", {id: "graph", class: "graph"});
        this.worklist = html("ol", {id: "worklist", class: "chips", "aria-label": "Worklist"});
        this.tableBody = html("tbody", {id: "blocks"});
        this.rows = new Redrawer(this.tableBody, blockRow);
        this.graph = new Graph(
            this.picture, "The heap's blocks and references, which the table lists too", choose,
            editing);
        this.player = new Player(() => this.draw());
        this.chooser = html("select", {id: "command", "aria-label": "Command"});
        this.chooser.onchange = () => this.player.jump(Number(this.chooser.value));
    }

    /**
     * @param {string} title
     * @param {{ intro?: Node[], tools?: Node[], extras?: Node[] }} parts to go under the title,
     *     above the picture, and beside it
     */
    showPage(title, {intro = [], tools = [], extras = []}) {
        const columns = {Block: "narrow", Age: "narrow", State: "state", "Refers to": ""};
        const header = html("header", {}, this.phase, this.chooser);
        showPage(
            `Besom heap lab: ${title}`, ...pageHeading("heap lab", title), this.summary, ...intro,
            html("section", {class: "card dock"}, this.player.controls()),
            html(
                "div", {class: "cards split"},
                html(
                    "section", {id: "stage", class: "card"}, ...tools, header, this.sentence,
                    this.picture, heapLegend()),
                html(
                    "section", {class: "card side"}, ...extras,
                    html("h2", {}, "Worklist ", aside("top first")), this.worklist,
                    html("h2", {}, "Blocks"), listTable("Blocks", columns, this.tableBody)),
                glossaryCard()));
    }

    /**
     * The player must be moved next.
     * @param {RecordedCommand[]} commands
     */
    load(commands) {
        const {steps, starts} = this.timeline = new Timeline(commands);
        const collections = steps.filter(step => step.step === "collect").length;
        this.summary.textContent = `${formatCount(commands.length, "command")}, ` +
            `${formatCount(collections, "collection")} and ${formatCount(steps.length, "step")}.`;
        this.chooser.replaceChildren(...commands.map(
            ({text, steps}, index) =>
                html("option", steps.length ? {value: starts[index]} : {disabled: ""}, text)));
        this.player.setLast(steps.length);
    }

    draw() {
        const {timeline, player: {position, timer}} = this;
        const heap = timeline.heapAt(position);
        const step = timeline.steps[position - 1];
        const blocks = blockFacts(heap, step);
        // First, as it measures the page, which costs nothing while nothing has changed.
        this.drawGraph(heap, blocks, step);
        this.phase.textContent =
            heap.collection ? COLLECTIONS[heap.collection.kind].name : "The program runs";
        // A screen reader could not keep up with play.
        fill(this.sentence, {"aria-live": timer ? "off" : "polite"});
        this.sentence.textContent =
            step ? STEP_SENTENCES[step.step](step, heap) : "The heap is empty.";
        this.chooser.selectedIndex = timeline.commandAt(position);
        this.worklist.replaceChildren(
            ...[...heap.collection?.worklist ?? []].reverse().map(id => html("li", {}, `${id}`)));
        this.rows.show(blocks);
        revealRow(this.tableBody.querySelector(".chosen"));
    }

    /** @param {Heap} heap @param {BlockFacts[]} blocks @param {Step | undefined} step */
    drawGraph(heap, blocks, step) {
        const {ids, springs, era} = this.timeline.sceneAt(this.player.position);
        const picked = this.isInLastEra() ? this.picked : {};
        const nodes = new Map(blocks.map(block => [block.id, blockNode(block, picked)]));
        this.graph.show(
            ids.map(id => nodes.get(id) ?? {id, look: null, description: ""}),
            [...springs, ...referenceEdges(heap, blocks, step, picked)], era);
    }

    /** Whether the ids on show mean what they do at the end. */
    isInLastEra() {
        const start = this.timeline.lastEraStart;
        return start === 0 || this.player.position > start;
    }

    saveButton() {
        const button = html("button", {id: "save-recording"}, "Save the recording");
        button.onclick = () => offerDownload(
            RECORDING_FILE,
            JSON.stringify({type: "besom-recording", format: 1, commands: this.timeline.commands}));
        return button;
    }
}
