/* The files of tools/viewer/ that `besom view` shares with the live lab, for VIEWER_FILE. */
#ifndef BESOM_COMMAND_RECORDING_SCRIPTS_H
#define BESOM_COMMAND_RECORDING_SCRIPTS_H

#define GRAPH_SCRIPTS "forces.js, shapes.js, graph.js"
#define PLAYER_SCRIPTS GRAPH_SCRIPTS ", replay.js, player.js"

#endif
