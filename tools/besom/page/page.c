#include "page/page.h"

#include "support/files.h"
#include "support/text.h"

VIEWER_FILE(page_frame, "page.html");
VIEWER_FILE(page_style, "page.css, graph.css, player.css, heap.css, pauses.css, profile.css");
VIEWER_FILE(page_script, "page.js, units.js, chart.js");

/* In JSON a '<' can only be inside a string. Escaped, no text can close the script element. */
static int write_escaped(const char *json, size_t size, void *page)
{
    for (size_t index = 0; index < size; index++) {
        if (json[index] == '<')
            fputs("\\u003c", page);
        else
            fputc(json[index], page);
    }
    return 0;
}

static void print_data(FILE *page, const char *id, const json_t *data)
{
    fprintf(page, "<script id=\"%s\" type=\"application/json\">", id);
    json_dump_callback(data, write_escaped, page, JSON_COMPACT | JSON_REAL_PRECISION(11));
    fputs("</script>\n", page);
}

/* The policy lets a page load nothing, and `allowed` adds to it. */
static void print_with_policy(FILE *page, const char *allowed, const char *script, json_t *data)
{
    fprintf(page,
            "%s<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:%s\">\n",
            page_frame, allowed);
    fprintf(page,
            "<style>\n%s</style>\n"
            "<main id=\"page\"><noscript>This report needs JavaScript.</noscript></main>\n",
            page_style);
    print_data(page, "data", data);
    print_data(page, "warnings", text_warnings());
    fprintf(page, "<script>\n%s%s</script>\n", page_script, script);
}

void page_print(FILE *page, const char *script, json_t *data)
{
    print_with_policy(page, "", script, data);
}

void page_print_served(FILE *page, const char *script, json_t *data)
{
    print_with_policy(page, "; connect-src 'self'", script, data);
}

void page_write(const char *path, const char *script, json_t *data)
{
    FILE *page = file_create(path);
    page_print(page, script, data);
    file_close(page, path);
}
