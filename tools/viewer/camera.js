// Zoom and pan for a picture that just fills its box at a zoom of 1: by wheel, drag, pinch and key.

/**
 * @typedef {{ x: number, y: number }} Spot in pixels
 *
 * @typedef {object} Grip what a press has taken hold of; its spots are in the zoomed picture
 * @property {(spot: Spot) => void} [move] without one, a drag pans
 * @property {(completed: boolean) => void} [drop] after a move
 * @property {() => void} [tap] for a press that ends where it began
 */

const CAMERA = {
    step: 1.5,     // of zoom, for a button or a key
    stride: 80,    // of pan, for a key
    edge: 26,      // a spot nearer than this to the box's edge is out of sight
    buttons: 40,   // and so is one this near to the top
    tremble: 5,    // a press that moves less is a tap
    wheel: 0.002,  // of zoom, for each pixel
};

/** @param {number} value @param {number} least @param {number} most */
function keepWithin(value, least, most) {
    return Math.max(least, Math.min(most, value));
}

class Camera {
    /**
     * @param {SVGSVGElement} image
     * @param {() => void} zoomed draws the picture at the new zoom; panning needs no drawing
     * @param {(target: Element, spot: Spot) => Grip} gripOf
     */
    constructor(image, zoomed, gripOf) {
        this.image = image;
        this.zoomed = zoomed;
        this.gripOf = gripOf;
        this.picture = image.appendChild(svg("g", {}));
        this.width = this.height = 0;
        this.zoom = this.mostZoom = 1;
        this.corner = {x: 0, y: 0};  // of the picture, in the box
        this.isSetByUser = false;
        /** @type {Map<number, Spot>} the pointers that are down, in the box */
        this.pointers = new Map();
        /** @type {{ grip: Grip, start: Spot, moved: boolean } | null} */
        this.press = null;

        image.addEventListener("wheel", event => this.turnWheel(event), {passive: false});
        image.addEventListener("touchstart", event => this.touch(event), {passive: false});
        image.onpointerdown = event => this.putDown(event);
        image.onpointermove = event => this.movePointer(event);
        image.onpointerup = image.onpointercancel = event => this.lift(event);
    }

    /** Returns whether the box has a new size. The same part of the picture stays in sight. */
    measure() {
        const {width, height} = this.image.getBoundingClientRect();
        if (width === this.width && height === this.height)
            return false;
        const {x, y} = this.corner;
        const corner = {x: x * width / (this.width || 1), y: y * height / (this.height || 1)};
        Object.assign(this, {width, height});
        this.panTo(corner);
        return true;
    }

    /** @param {Spot} corner the box's middle stays within the picture */
    panTo({x, y}) {
        this.corner = {
            x: keepWithin(x, this.width * (0.5 - this.zoom), this.width / 2),
            y: keepWithin(y, this.height * (0.5 - this.zoom), this.height / 2),
        };
        fill(this.picture, {transform: `translate(${this.corner.x},${this.corner.y})`});
    }

    /** @param {number} x @param {number} y */
    panBy(x, y) {
        this.isSetByUser = true;
        this.panTo({x: this.corner.x + x, y: this.corner.y + y});
    }

    /** @param {number} zoom about the middle of the whole picture */
    reset(zoom) {
        this.setZoom(zoom);
        this.panTo({x: this.width * (1 - this.zoom) / 2, y: this.height * (1 - this.zoom) / 2});
        this.zoomed();
    }

    /** @param {number} zoom */
    setZoom(zoom) {
        this.zoom = keepWithin(zoom, 1, this.mostZoom);
        this.image.classList.toggle("zoomed", this.zoom > 1);
    }

    /** @param {number} factor @param {Spot} still in the box */
    zoomBy(factor, still = {x: this.width / 2, y: this.height / 2}) {
        const before = this.zoom;
        this.isSetByUser = true;
        if (before * factor <= 1)
            return this.reset(1);
        this.setZoom(before * factor);
        const {x, y} = this.inPicture(still);
        this.panTo({x: still.x - x * this.zoom / before, y: still.y - y * this.zoom / before});
        this.zoomed();
    }

    /** @param {Spot} spot of the zoomed picture; it comes near the middle if it is out of sight */
    reveal(spot) {
        const [x, y] = [spot.x + this.corner.x, spot.y + this.corner.y];
        if (x === keepWithin(x, CAMERA.edge, this.width - CAMERA.edge) &&
            y === keepWithin(y, CAMERA.buttons, this.height - CAMERA.edge))
            return;
        /** @param {number} at @param {number} room no more of it goes empty than must */
        const centred = (at, room) => keepWithin(
            room / 2 - at, Math.min(room * (1 - this.zoom), room - CAMERA.buttons - at),
            Math.max(0, CAMERA.buttons - at));
        this.panTo({x: centred(spot.x, this.width), y: centred(spot.y, this.height)});
    }

    /** @param {MouseEvent} event @returns {Spot} */
    inBox(event) {
        const {left, top} = this.image.getBoundingClientRect();
        return {x: event.clientX - left, y: event.clientY - top};
    }

    /** @param {Spot} spot in the box, or else taken to its edge @returns {Spot} */
    inPicture({x, y}) {
        return {
            x: keepWithin(x, 0, this.width) - this.corner.x,
            y: keepWithin(y, 0, this.height) - this.corner.y,
        };
    }

    /**
     * The wheel is left to the page while that is scrolling, and once there is no more to see.
     * @param {WheelEvent} event
     */
    turnWheel(event) {
        if (!event.cancelable || (this.zoom === 1 && event.deltaY >= 0 && !event.ctrlKey))
            return;
        event.preventDefault();
        // A touchpad's pinch comes as small turns with Ctrl.
        const pixels = event.deltaY * (event.deltaMode ? 40 : event.ctrlKey ? 5 : 1);
        this.zoomBy(Math.exp(-CAMERA.wheel * keepWithin(pixels, -200, 200)), this.inBox(event));
    }

    /** @param {KeyboardEvent} event */
    pressKey(event) {
        const {step, stride} = CAMERA;
        const factor = {"+": step, "=": step, "-": 1 / step, "0": 0}[event.key];
        const across = {ArrowLeft: stride, ArrowRight: -stride}[event.key] ?? 0;
        const down = {ArrowUp: stride, ArrowDown: -stride}[event.key] ?? 0;
        if (event.ctrlKey || event.metaKey || event.altKey)
            return;
        if (factor !== undefined)
            this.zoomBy(factor);
        else if ((across || down) && event.shiftKey)
            this.panBy(across, down);
        else
            return;
        event.preventDefault();
    }

    /** @param {PointerEvent} event */
    putDown(event) {
        if (event.button)
            return;
        const start = this.inBox(event);
        this.endPress(false);  // a second finger makes a pinch of it
        if (event.isPrimary)
            this.pointers.clear();
        this.pointers.set(event.pointerId, start);
        this.image.setPointerCapture(event.pointerId);
        if (this.pointers.size === 1) {
            const grip = this.gripOf(/** @type {Element} */ (event.target), this.inPicture(start));
            this.press = {grip, start, moved: false};
        }
    }

    /**
     * `touch-action` is not enough for Chromium. It does not heed that on the parts of an image, and
     * after a quick drag it spends the next tap on stopping a scroll that never began.
     * @param {TouchEvent} event it follows the pointer's
     */
    touch(event) {
        const isOurs = this.press?.grip.move || this.pointers.size > 1 ||
            getComputedStyle(this.image).touchAction === "none";
        if (isOurs && event.cancelable)
            event.preventDefault();
    }

    /** @param {PointerEvent} event */
    movePointer(event) {
        const before = this.pointers.get(event.pointerId);
        if (!before)
            return;
        const {press} = this;
        const now = this.inBox(event);
        if (press && !press.moved && spotDistance(press.start, now) < CAMERA.tremble)
            return;
        const other = [...this.pointers.values()].find(spot => spot !== before);
        this.pointers.set(event.pointerId, now);
        if (press)
            press.moved = true;
        if (other)
            this.pinch(before, now, other);
        else if (press?.grip.move)
            press.grip.move(this.inPicture(now));
        else
            this.panBy(now.x - before.x, now.y - before.y);
    }

    /** @param {Spot} before @param {Spot} now one finger @param {Spot} other the other */
    pinch(before, now, other) {
        this.panBy((now.x - before.x) / 2, (now.y - before.y) / 2);
        this.zoomBy(
            spotDistance(now, other) / (spotDistance(before, other) || 1),
            {x: (now.x + other.x) / 2, y: (now.y + other.y) / 2});
    }

    /** @param {PointerEvent} event */
    lift(event) {
        if (this.pointers.delete(event.pointerId))
            this.endPress(event.type === "pointerup");
    }

    /** @param {boolean} completed */
    endPress(completed) {
        const {press} = this;
        this.press = null;
        if (press?.moved)
            press.grip.drop?.(completed);
        else if (completed)
            press?.grip.tap?.();
    }
}

/** @param {Spot} first @param {Spot} second */
function spotDistance(first, second) {
    return Math.hypot(first.x - second.x, first.y - second.y);
}
