/* The statistics, as the JSON object that docs/formats.md describes. */
#ifndef BESOM_REPORT_STATS_FILE_H
#define BESOM_REPORT_STATS_FILE_H

#include "report/output.h"

/* It takes no lock, and fits the output's buffer with room to spare. */
void stats_print(struct output *output);

void stats_file_write(void);

#endif
