// The live lab's controls. Each only makes a command, such as "link 1 2", and sends it.

/** @typedef {(command: string) => Promise<boolean>} Sender says whether the lab carried it out */

/** @param {string} id @param {string} name @param {() => unknown} action */
function actionButton(id, name, action) {
    return Object.assign(html("button", {id, type: "button"}, name), {onclick: action});
}

/** @param {HTMLElement} control @param {boolean} enabled a disabled one would lose the focus */
function setEnabled(control, enabled) {
    fill(control, {"aria-disabled": String(!enabled)});
}

/** The controls for one block, or for the link from it to another. */
class BlockEditor {
    /** @param {Sender} send @param {(picked: Picked) => void} show */
    constructor(send, show) {
        this.show = show;
        this.heap = new Heap();
        this.from = html("select", {id: "from"});
        this.to = html("select", {id: "to", "aria-label": "The other block"});
        this.from.onchange = this.to.onchange = () => this.pick(this.picked());
        this.root = actionButton("root", "", () => {
            const {from} = this.picked();
            if (from !== undefined)
                send(`${this.heap.block(from).root ? "unroot" : "root"} ${from}`);
        });
        this.link = actionButton("link", "", () => {
            const {from, to} = this.picked();
            if (from !== undefined && to !== undefined)
                send(`${this.heap.block(from).targets.has(to) ? "unlink" : "link"} ${from} ${to}`);
        });
    }

    controls() {
        return html(
            "span", {role: "group", "aria-label": "The selected block"},
            html("label", {}, "Block ", this.from), this.root, "→", this.to, this.link);
    }

    /** @returns {Picked} */
    picked() {
        const [from, to] = [this.from, this.to].map(({value}) => value ? Number(value) : undefined);
        return {from, to};
    }

    /** @param {number} id */
    has(id) {
        return this.heap.blocks.has(id) && this.heap.stateOf(id) !== "freed";
    }

    /** @param {Heap} heap at the last step @param {Picked} picked */
    load(heap, picked) {
        this.heap = heap;
        const ids = [...heap.blocks.keys()].filter(id => this.has(id));
        for (const list of [this.from, this.to])
            list.replaceChildren(new Option("–", ""), ...ids.map(id => new Option(`${id}`)));
        this.pick(picked);
    }

    /** @param {Picked} picked */
    pick(picked) {
        const [from, to] =
            [picked.from, picked.to].map(id => id !== undefined && this.has(id) ? id : undefined);
        const block = from === undefined ? undefined : this.heap.block(from);
        this.from.value = `${from ?? ""}`;
        this.to.value = `${to ?? ""}`;
        this.root.textContent = block?.root ? "Drop root" : "Set root";
        this.link.textContent = to !== undefined && block?.targets.has(to) ? "Cut" : "Link";
        setEnabled(this.root, !!block);
        setEnabled(this.link, !!block && to !== undefined);
        this.show({from, to});
    }
}

/** @param {Sender} send */
function collectButtons(send) {
    const buttons =
        Object.entries(COLLECTIONS)
            .map(
                ([kind, {name}]) => fill(
                    actionButton(`collect-${kind}`, kind, () => send(`collect ${kind}`)),
                    {title: name}));
    return html("span", {role: "group", "aria-label": "Collect"}, "Collect", ...buttons);
}

/**
 * @param {string} id @param {string} name of its button
 * @param {() => unknown} submit @param {(Node | string)[]} fields
 */
function actionForm(id, name, submit, ...fields) {
    const form = html("form", {id, class: "controls"}, ...fields, html("button", {}, name));
    form.onsubmit = event => {
        event.preventDefault();
        submit();
    };
    return form;
}

/**
 * The least and the most blocks of each preset that takes a seed.
 * @type {Record<string, number[]>}
 */
const SEEDED_PRESETS = {
    teaching: [1, 256],
    random: [8, 32]
};

/** @param {Sender} send */
function presetForm(send) {
    const names = ["teaching", "eight", "four", "random", "empty"];
    const name = html(
        "select", {id: "preset", "aria-label": "Preset"}, ...names.map(each => new Option(each)));
    const seed = html(
        "input", {id: "seed", type: "number", value: 1, min: 0, max: 2 ** 32 - 1, required: ""});
    const size = html("input", {id: "size", type: "number", placeholder: "any"});
    const adjust = () => {
        const [min, max] = SEEDED_PRESETS[name.value] ?? [];
        seed.disabled = size.disabled = !max;
        if (max)
            fill(size, {min, max});
    };
    name.onchange = adjust;
    adjust();
    const command = () => {
        const numbers = seed.disabled ? [] : [seed.valueAsNumber, size.valueAsNumber || ""];
        return name.value === "empty" ? "clear" : ["preset", name.value, ...numbers].join(" ");
    };
    return actionForm(
        "presets", "Load", () => send(command()), html("label", {}, "Preset", name),
        html("label", {}, "Seed", seed), html("label", {}, "Blocks", size));
}

/** @param {Sender} send */
function commandForm(send) {
    const field = html("input", {
        id: "typed",
        class: "code",
        "aria-label": "A command",
        placeholder: "cycle 3, auto 12 young, …",
        autocapitalize: "off",
        autocomplete: "off",
        spellcheck: "false",
        maxlength: 200,
        required: "",
    });
    return actionForm("typing", "Run", async () => {
        const command = field.value;
        if (await send(command) && field.value === command)
            field.value = "";
    }, field);
}
