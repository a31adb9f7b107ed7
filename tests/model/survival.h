/* Checks that what the shadow can reach is still there. Each ends the run if it is not. */
#ifndef MODEL_SURVIVAL_H
#define MODEL_SURVIVAL_H

/* Each block is allocated, and each cell holds its word. */
void check_cells(void);

/* The same, and every other byte whose value is known. */
void check_contents(void);

/* When marking has just ended: the sweep will spare each block. */
void check_marks(void);

#endif
