/* Each workload builds one large structure, makes and drops many small ones beside it, drops the
 * large one, and goes on with small ones. It returns a sum of all that it read from them. */
#ifndef DEMO_WORKLOADS_H
#define DEMO_WORKLOADS_H

long tree_workload(void);
long parent_tree_workload(void);
long ring_workload(void);
long closures_workload(void);

#endif
