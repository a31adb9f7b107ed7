/* dlopen takes $ORIGIN, like the run path, from the object that its return address lies in. */
#include "case.h"

int main(void)
{
    void *plugin = dlopen("$ORIGIN/dlopen_origin.plugin.so", RTLD_NOW);

    if (!plugin)
        fail("dlopen: %s", dlerror());
    CHECK(*(int *)plugin_symbol(plugin, "answer") == 42);
    return pass();
}
