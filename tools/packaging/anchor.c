/* libbesom_anchor.a, which keeps Besom in a program that never calls it by name.
 *
 * Under --as-needed the linker drops a library that no object refers to, as when a program
 * allocates only through operator new or strdup. --no-as-needed works only beside the library, and
 * build systems move it. --undefined works anywhere, but only draws from archives. So
 * --undefined=besom_anchor draws this object in, and this object refers to Besom. */
#include <besom.h>

__attribute__((visibility("hidden"))) const char *(*const besom_anchor)(void) = besom_version;
