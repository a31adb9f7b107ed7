/* Reading a recording back from its file. */
#ifndef HEAP_LAB_LOADING_H
#define HEAP_LAB_LOADING_H

/* Fills the recording, which must be empty, and leaves the heap alone. A file that cannot be
 * continued ends the program with a message. */
void load_recording(const char *path);

#endif
