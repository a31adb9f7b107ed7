// The controls that move through a recording's steps, and their keys.

const PLAYER_ICONS = {
    start: "M2,2h2v10h-2zM12,2v10L5,7z",
    back: "M10,2v10L3,7z",
    next: "M4,2v10L11,7z",
    end: "M10,2h2v10h-2zM2,2v10L9,7z",
};

class Player {
    /**
     * @param {number} last the number of steps; position 0 comes before the first
     * @param {(position: number, playing: boolean) => void} show
     */
    constructor(last, show) {
        this.last = last;
        this.show = show;
        this.position = 0;
        this.timer = 0;

        const range = {min: 0, max: last, step: 1};
        this.slider = html("input", {id: "slider", type: "range", "aria-label": "Step", ...range});
        this.slider.oninput = () => this.jump(this.slider.valueAsNumber);
        this.field = html("input", {id: "step", type: "number", ...range});
        this.field.onfocus = () => this.pause();
        this.field.onchange = () => this.jump(this.field.valueAsNumber);
        this.speed = html(
            "select", {id: "speed", "aria-label": "Speed"},
            ...[1, 3, 10].map(
                rate => html("option", {value: rate}, `${formatCount(rate, "step")} a second`)));
        this.speed.onchange = () => this.timer && this.play();
        this.toggle = html("button", {id: "play", class: "primary", title: "Space"}, "Play");
        this.toggle.onclick = () => this.playOrPause();

        /** @type {Record<string, () => void>} */
        this.keys = {
            Home: () => this.jump(0),
            ArrowLeft: () => this.jump(this.position - 1),
            ArrowRight: () => this.jump(this.position + 1),
            End: () => this.jump(last),
            " ": () => this.playOrPause(),
        };
        this.backward =
            [this.button("start", "Start", "Home"), this.button("back", "Back", "ArrowLeft")];
        this.forward =
            [this.button("next", "Next", "ArrowRight"), this.button("end", "End", "End")];
        document.addEventListener("keydown", event => this.pressKey(event));
    }

    /** @param {keyof typeof PLAYER_ICONS} id @param {string} name @param {string} key */
    button(id, name, key) {
        const icon =
            svg("svg", {viewBox: "0 0 14 14", "aria-hidden": "true"},
                svg("path", {d: PLAYER_ICONS[id]}));
        const button = html("button", {id, "aria-keyshortcuts": key}, icon, name);
        button.onclick = this.keys[key];
        return button;
    }

    controls() {
        return html(
            "div", {class: "controls", role: "group", "aria-label": "Player"},
            html("span", {}, ...this.backward, ...this.forward),
            html("span", {}, this.toggle, this.speed), this.slider,
            html("label", {}, "Step", this.field, `of ${formatCount(this.last)}`));
    }

    /**
     * A control keeps the keys that it has a use for.
     * @param {KeyboardEvent} event
     */
    pressKey(event) {
        const kept = event.key === " " ? "button, select" : "select, input";
        const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
        if (!this.keys[event.key] || modified || document.activeElement?.matches(kept))
            return;
        event.preventDefault();
        this.keys[event.key]();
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
        this.show(this.position, Boolean(this.timer));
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
