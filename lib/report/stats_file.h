/* The file that the `stats` option names. The caller holds LOCK_COLLECTOR. */
#ifndef BESOM_REPORT_STATS_FILE_H
#define BESOM_REPORT_STATS_FILE_H

void stats_file_write(void);

#endif
