/* The lab's side of `--serve`; channel.h says how the work is divided. */
#ifndef HEAP_LAB_SERVING_H
#define HEAP_LAB_SERVING_H

/* Starts the server, and carries out its commands until it ends. Saves each change, unless the
 * path is NULL. Returns an exit status. */
int serve(long port, const char *output_path);

#endif
