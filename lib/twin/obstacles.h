#ifndef BESOM_TWIN_OBSTACLES_H
#define BESOM_TWIN_OBSTACLES_H

/* In a pause: NULL, or why a fork could harm the program now, or its twin's marks mislead. */
const char *obstacles_find(void);

#endif
