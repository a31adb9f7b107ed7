/* Self-contained HTML pages, put together from the files in tools/viewer/. */
#ifndef BESOM_COMMAND_PAGE_H
#define BESOM_COMMAND_PAGE_H

#include <jansson.h>
#include <stdio.h>

/* Defines `name` as the text of some files in tools/viewer/, listed with commas between. */
#define VIEWER_FILE(name, files)                                             \
    __asm__(".pushsection .rodata\n" #name ":\n.irp file, " files "\n"       \
            ".incbin \"tools/viewer/\\file\"\n.endr\n.byte 0\n.popsection"); \
    extern const char(name)[] __attribute__((visibility("hidden")))

/* Writes the shared frame, style and chart code, then the data and the warnings that the command
 * has given, then the script that shows them. */
void page_print(FILE *page, const char *script, json_t *data);
void page_write(const char *path, const char *script, json_t *data);

/* The same, for a page that may call the server that it came from. */
void page_print_served(FILE *page, const char *script, json_t *data);

#endif
