/* Debug files from the debuginfod servers that DEBUGINFOD_URLS names, if it names any. */
#ifndef BESOM_COMMAND_DEBUG_SERVER_H
#define BESOM_COMMAND_DEBUG_SERVER_H

#include <stddef.h>

/* A descriptor of that build's debug file, or -1. It warns if the servers cannot be asked. */
int debug_server_fetch(const unsigned char *build_id, size_t size);

#endif
