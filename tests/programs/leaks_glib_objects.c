/* Loses objects and list cells, which GLib before 2.76 takes from pools of its own. GLib's headers
 * are not needed for so little. */
#include <stddef.h>

void *g_object_new(size_t type, const char *first_property, ...);
void *g_list_prepend(void *list, void *data);

enum { TYPE_OBJECT = 20 << 2 };

int main(void)
{
    for (int i = 0; i < 100; i++) {
        g_object_new(TYPE_OBJECT, NULL);
        g_list_prepend(NULL, NULL);
    }
}
