/* One line of input, taken a word at a time. A call that fails returns false and leaves a complaint
 * in the line, so a command's syntax reads as a chain of &&. */
#ifndef HEAP_LAB_LINE_H
#define HEAP_LAB_LINE_H

#include <stdbool.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LINE_BYTES_MOST = 4096 };

struct line {
    int number;
    char text[LINE_BYTES_MOST + 1]; /* without its comment, or space at either end */
    const char *word;               /* the one last taken, which is empty at the end */
    int word_length;
    char complaint[LINE_BYTES_MOST + 256]; /* empty while all is well */
};

/* False at the end of the file. A line that is too long, or is not text, has a complaint. */
bool line_read(struct line *line, FILE *file);

/* A line of this text, cut off at the limit. */
void line_set(struct line *line, const char *text);

__attribute__((format(printf, 2, 3))) bool line_complain(struct line *line, const char *format,
                                                         ...);

/* Complains that the word last taken is not what is described. */
bool line_expected(struct line *line, const char *description);

bool line_has_more(const struct line *line);
bool line_take_end(struct line *line);
void line_take_word(struct line *line);

/* Takes the next word only if it is this one, in any case. It never complains. */
bool line_accept(struct line *line, const char *word);

bool line_take_number(struct line *line, const char *description, long least, long most,
                      long *number);

/* All that is left, spaces included. */
const char *line_take_rest(struct line *line);

/* Turns each run of white space into one space. No word can be taken afterwards. */
void line_squeeze(struct line *line);

#endif
