// The page of `besom view` for a heap-lab recording.

/** @param {Stage} stage */
function liveLabAdvice(stage) {
    return html(
        "div", {id: "advice", class: "advice"},
        html(
            "p", {}, "To change this heap, save its recording and run ",
            html("code", {}, `build/demos/heap-lab --serve ${RECORDING_FILE}`),
            " where Besom was built. That prints the address of a live lab."),
        stage.saveButton());
}

function showRecording() {
    const {name, commands} =
        /** @type {{ name: string, commands: RecordedCommand[] }} */ (pageData());
    const stage = new Stage();
    stage.showPage(name, {extras: [liveLabAdvice(stage)]});
    stage.load(commands);
    // The page opens on the heap that the first collection finds.
    const {steps} = stage.timeline;
    stage.player.open(steps.findIndex(step => step.step === "collect") + 1 || steps.length);
}

showRecording();
