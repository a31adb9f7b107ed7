/* How an audit follows each block, and takes the place of the collections. Blocks keep the classes
 * of a plain run. */
#ifndef BESOM_AUDIT_OBSERVER_H
#define BESOM_AUDIT_OBSERVER_H

void audit_observe(void);

#endif
