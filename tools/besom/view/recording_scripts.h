/* The files of tools/viewer/ that `besom view` shares with the live lab, for VIEWER_FILE. */
#ifndef BESOM_COMMAND_RECORDING_SCRIPTS_H
#define BESOM_COMMAND_RECORDING_SCRIPTS_H

#define GRAPH_SCRIPTS                                                                        \
    "redraw.js, forces.js, arrangement.js, camera.js, shapes.js, captions.js, dragging.js, " \
    "graph.js"
#define PLAYER_SCRIPTS \
    GRAPH_SCRIPTS ", replay.js, sentences.js, timeline.js, heap_picture.js, player.js, stage.js"

#endif
