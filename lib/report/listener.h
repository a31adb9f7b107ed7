/* The thread that answers `besom status`, `control` and `snapshot`, under the `listen` option. */
#ifndef BESOM_REPORT_LISTENER_H
#define BESOM_REPORT_LISTENER_H

/* Starts it, if it is wanted, once every listener_suspend has had its match. At first it counts as
 * suspended once. Both take the listener's lock, so the caller holds no other. */
void listener_resume(void);

/* Ends it, and any snapshot that it is sending. */
void listener_suspend(void);

/* It counts as suspended once again. */
void listener_reset_after_fork(void);

#endif
