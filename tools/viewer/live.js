// The page of `heap-lab --serve`. It decides nothing: each change is a command to the lab, which
// answers with the whole recording.

/** @typedef {{ commands: RecordedCommand[], complaint?: string }} LabAnswer */

const LIVE_HINTS = {
    empty: "Add a block, or load a preset.",
    edit: "Drag one block onto another to link them. Choose a block or an arrow to change it.",
    collected: "Press Next or Play to go through the collection. Changes apply after its end.",
    gone: "That is gone by the last step, which is where changes apply.",
    silent: "The lab does not answer. Save the recording, and give it to heap-lab --serve.",
};

/**
 * The address's query holds the token.
 * @param {string} path @param {RequestInit} [request]
 */
async function fetchFromLab(path, request) {
    const response = await fetch(path + location.search, request).catch(() => null);
    if (!response?.ok)
        throw new Error(response ? await response.text() : LIVE_HINTS.silent);
    return response;
}

class LiveLab {
    constructor() {
        /** @type {Sender} */
        this.send = command => this.inTurn(() => this.run(command));
        /** @type {Promise<boolean>} the last request */
        this.queue = Promise.resolve(true);
        this.status = html("p", {id: "status", class: "note", role: "status"});
        this.undo = actionButton("undo", "Undo", () => this.send("undo"));
        /** @type {Stage} */
        this.stage = new Stage(from => this.pick({from}), {
            chooseArrow: (from, to) => this.pick({from, to}),
            link: (from, to) => this.pick({from, to}) && this.send(`link ${from} ${to}`),
        });
        this.editor = new BlockEditor(this.send, picked => {
            this.stage.picked = picked;
            this.stage.draw();
        });
    }

    /** @param {RecordedCommand[]} commands */
    open(commands) {
        const {stage, send} = this;
        /** @type {Sender} for the controls that a phone has below the picture */
        const sendAndLook = async command => {
            const succeeded = await send(command);
            this.status.parentElement?.scrollIntoView({block: "nearest"});
            return succeeded;
        };
        const add = actionButton("add", "Add block", () => send("new"));
        const savePage =
            actionButton("save-page", "Save a page", () => this.inTurn(() => this.savePage()));
        stage.showPage("Live lab", {
            tools: [
                html(
                    "div", {class: "controls tools"}, html("span", {}, add, this.undo),
                    collectButtons(send), this.editor.controls()),
                this.status
            ],
            extras: [
                presetForm(sendAndLook), commandForm(sendAndLook),
                html("div", {class: "controls"}, stage.saveButton(), savePage)
            ],
        });
        stage.load(commands);
        stage.player.open(stage.timeline.steps.length);
        this.showControls({});
    }

    /** @param {string} text */
    say(text, isAlarm = false) {
        this.status.textContent = text;
        this.status.classList.toggle("alarm", isAlarm);
    }

    /**
     * Returns whether it is still there to be changed.
     * @param {Picked} picked
     */
    pick(picked) {
        const isThere =
            this.stage.isInLastEra() && Object.values(picked).every(id => this.editor.has(id));
        this.say(isThere ? LIVE_HINTS.edit : LIVE_HINTS.gone, !isThere);
        if (isThere)
            this.editor.pick(picked);
        return isThere;
    }

    /**
     * Requests go one at a time, in order.
     * @param {() => Promise<boolean>} request
     */
    async inTurn(request) {
        const turn = this.queue.then(request).catch(error => {
            this.say(error.message, true);
            return false;
        });
        this.queue = turn;
        document.body.ariaBusy = "true";
        const succeeded = await turn;
        document.body.ariaBusy = String(this.queue !== turn);
        return succeeded;
    }

    async savePage() {
        offerDownload("heap-lab.html", await (await fetchFromLab("/page")).blob());
        return true;
    }

    /** @param {string} command */
    async run(command) {
        const response = await fetchFromLab("/command", {method: "POST", body: command});
        const {commands, complaint} = /** @type {LabAnswer} */ (await response.json());
        this.showChange(commands);
        if (complaint)
            this.say(`${command}: ${complaint}.`, true);
        return !complaint;
    }

    /**
     * A new collection waits at its start, to be stepped through.
     * @param {RecordedCommand[]} commands
     */
    showChange(commands) {
        const {stage} = this;
        const before = stage.timeline;
        stage.load(commands);
        const {steps, lastEraStart} = stage.timeline;
        const added = steps.slice(before.steps.length);
        const collection = added.findIndex(step => step.step === "collect");
        const isSame = steps.length === before.steps.length;
        stage.player.jump(
            isSame             ? stage.player.position :
                collection < 0 ? steps.length :
                                 before.steps.length + collection + 1);
        const picked = lastEraStart === before.lastEraStart ? stage.picked : {};
        this.showControls(
            added.length === 1 && added[0].step === "allocate" ? {from: added[0].block} : picked);
        if (collection >= 0)
            this.say(LIVE_HINTS.collected);
    }

    /** @param {Picked} picked */
    showControls(picked) {
        const {timeline} = this.stage;
        const last = timeline.commands[timeline.commands.length - 1];
        const heap = timeline.replayTo(timeline.steps.length);
        this.editor.load(heap, picked);
        setEnabled(this.undo, !!last);
        this.undo.title = last ? `Take back “${last.text}”` : "";
        this.say(heap.blocks.size ? LIVE_HINTS.edit : LIVE_HINTS.empty);
    }
}

new LiveLab().open(/** @type {LabAnswer} */ (pageData()).commands);
