// The controls that move through a recording's steps, their keys, and the step in the address.

const PLAYER_ICONS = {
    start: "M2,2h2v10h-2zM12,2v10L5,7z",
    back: "M10,2v10L3,7z",
    next: "M4,2v10L11,7z",
    end: "M10,2h2v10h-2zM2,2v10L9,7z",
};

// Browsers allow a page only so many changes of its address, so a long run of them is left out.
const STEP_ADDRESS = {
    longestRun: 8,
    restMilliseconds: 250
};

class StepAddress {
    /** @param {(position: number) => void} jump for when the user changes the address */
    constructor(jump) {
        this.run = 0;
        this.timer = 0;
        addEventListener("hashchange", () => jump(this.read() ?? NaN));
    }

    read() {
        const found = location.hash.match(/^#step=(\d+)$/);
        return found ? Number(found[1]) : undefined;
    }

    /** @param {number} position */
    write(position) {
        const replace = () => history.replaceState(null, "", `#step=${position}`);
        const isLeftOut = ++this.run > STEP_ADDRESS.longestRun;
        if (!isLeftOut)
            replace();
        clearTimeout(this.timer);
        this.timer = setTimeout(() => {
            this.run = 0;
            if (isLeftOut)
                replace();
        }, STEP_ADDRESS.restMilliseconds);
    }
}

class Player {
    /** @param {() => void} show the step at `position`; 0 comes before the first */
    constructor(show) {
        this.last = 0;
        this.show = show;
        this.position = 0;
        this.timer = 0;
        this.address = new StepAddress(position => this.jump(position));
        this.focusCameByTab = false;

        const range = {min: 0, step: 1};
        this.total = html("span", {});
        this.slider = html("input", {id: "slider", type: "range", "aria-label": "Step", ...range});
        this.slider.oninput = () => this.jump(this.slider.valueAsNumber);
        this.field = html("input", {id: "step", type: "number", ...range});
        this.field.onfocus = () => this.pause();
        this.field.onchange = () => this.jump(this.field.valueAsNumber);
        this.speed = html(
            "select", {id: "speed", "aria-label": "Speed"},
            ...[1, 3, 10].map(
                rate => html("option", {value: rate}, `${formatCount(rate, "step")}/s`)));
        this.speed.onchange = () => this.timer && this.play();
        this.toggle = html("button", {id: "play", class: "primary", title: "Space"}, "Play");
        this.toggle.onclick = () => this.playOrPause();

        /** @type {Record<string, () => void>} */
        this.keys = {
            Home: () => this.jump(0),
            ArrowLeft: () => this.jump(this.position - 1),
            ArrowRight: () => this.jump(this.position + 1),
            End: () => this.jump(this.last),
            " ": () => this.playOrPause(),
        };
        this.backward =
            [this.button("start", "Start", "Home"), this.button("back", "Back", "ArrowLeft")];
        this.forward =
            [this.button("next", "Next", "ArrowRight"), this.button("end", "End", "End")];
        document.addEventListener("keydown", event => this.pressKey(event), {capture: true});
        document.addEventListener("pointerdown", () => this.focusCameByTab = false);
    }

    /** @param {number} last the number of steps */
    setLast(last) {
        this.last = last;
        this.slider.max = this.field.max = String(last);
        this.total.textContent = `of ${formatCount(last)}`;
    }

    /** @param {number} position unless the address names another */
    open(position) {
        this.jump(this.address.read() ?? position);
    }

    /** @param {keyof typeof PLAYER_ICONS} id @param {string} name @param {string} key */
    button(id, name, key) {
        const icon =
            svg("svg", {viewBox: "0 0 14 14", "aria-hidden": "true"},
                svg("path", {d: PLAYER_ICONS[id]}));
        const button = html(
            "button", {id, "aria-label": name, "aria-keyshortcuts": key}, icon,
            html("span", {}, name));
        button.onclick = this.keys[key];
        return button;
    }

    controls() {
        return html(
            "div", {class: "controls", role: "group", "aria-label": "Player"},
            html("span", {}, ...this.backward, ...this.forward),
            html("span", {}, this.toggle, this.speed), this.slider,
            html("label", {}, "Step", this.field, this.total));
    }

    /**
     * A control that was reached with Tab keeps the keys that it has a use for. One that was clicked
     * keeps none, unless it is being typed in.
     * @param {KeyboardEvent} event
     */
    pressKey(event) {
        const control = /** @type {HTMLElement} */ (event.target);
        if (event.key === "Tab")
            this.focusCameByTab = true;
        if (event.key === "Enter" && control === this.field && !this.focusCameByTab)
            control.blur();
        const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
        if (!this.keys[event.key] || modified || this.belongsTo(control, event.key))
            return;
        event.preventDefault();
        event.stopPropagation();
        // Firefox's lists act on a key even so.
        if (!this.focusCameByTab && control.matches("select, button"))
            control.blur();
        this.keys[event.key]();
    }

    /** @param {Element} control @param {string} key */
    belongsTo(control, key) {
        if (control.matches("input:not([type=range])"))
            return key !== " " || control !== this.field;
        const users = key === " " ? "button, select, .node" : "select, input, .node";
        return this.focusCameByTab && control.matches(users);
    }

    /** @param {number} position */
    jump(position) {
        this.pause();
        this.moveTo(Number.isNaN(position) ? this.position : Math.round(position));
    }

    /** @param {number} position */
    moveTo(position) {
        this.position = Math.max(0, Math.min(this.last, position));
        if (this.position === this.last)
            this.pause();
        this.slider.value = this.field.value = String(this.position);
        // A button that was really disabled would lose the keyboard's focus.
        for (const button of this.backward) fill(button, {"aria-disabled": String(!this.position)});
        for (const button of this.forward)
            fill(button, {"aria-disabled": String(this.position === this.last)});
        this.address.write(this.position);
        this.show();
    }

    playOrPause() {
        if (this.timer)
            return this.jump(this.position);
        if (this.position === this.last)
            this.moveTo(0);
        this.play();
    }

    play() {
        clearInterval(this.timer);
        this.timer =
            setInterval(() => this.moveTo(this.position + 1), 1000 / Number(this.speed.value));
        this.toggle.textContent = "Pause";
    }

    pause() {
        clearInterval(this.timer);
        this.timer = 0;
        this.toggle.textContent = "Play";
    }
}
