/* Calls by which a process gives up privileges. They reach only the threads that libc knows, or
 * fail if there is a second thread, so none of Besom's own may exist meanwhile. */
#include "interpose/handlers.h"

#include "interpose/readable.h"
#include "interpose/seccomp_filter.h"
#include "process/hooks.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

long handle_confinement(struct call *call)
{
    process_before_confinement();
    long result = call_directly(call);
    process_after_confinement();
    return result;
}

/* For calls after which /proc may be out of reach. */
long handle_jailing(struct call *call)
{
    process_before_jail();
    long result = handle_confinement(call);
    process_after_jail();
    return result;
}

/* All of it happens before the filter is in force, since afterwards any call might be fatal. */
static long install_threatening_filter(struct call *call, unsigned threats)
{
    process_before_filter(threats);
    return handle_confinement(call);
}

static long install_strict_mode(struct call *call)
{
    return install_threatening_filter(call, UINT32_MAX);
}

static long install_filter(struct call *call)
{
    const struct sock_fprog *filter = call_pointer(call, 2);
    unsigned threats = 0;
    if (memory_is_readable(filter, sizeof *filter) &&
        memory_is_readable(filter->filter, filter->len * sizeof *filter->filter))
        threats = seccomp_filter_threats(filter->filter, filter->len);
    return threats ? install_threatening_filter(call, threats) : handle_confinement(call);
}

/* libseccomp probes for the call by asking for strict mode with flags, which always fails. */
long handle_seccomp(struct call *call)
{
    if (call_int(call, 0) == SECCOMP_SET_MODE_STRICT && !call_int(call, 1) && !call_size(call, 2))
        return install_strict_mode(call);
    return call_int(call, 0) == SECCOMP_SET_MODE_FILTER ? install_filter(call)
                                                        : call_directly(call);
}

long handle_prctl(struct call *call)
{
    switch (call_int(call, 0)) {
    case PR_SET_SECCOMP:
        if (call_int(call, 1) == SECCOMP_MODE_STRICT)
            return install_strict_mode(call);
        return call_int(call, 1) == SECCOMP_MODE_FILTER ? install_filter(call)
                                                        : call_directly(call);
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_DUMPABLE:
    case PR_SET_KEEPCAPS:
    case PR_SET_SECUREBITS:
    case PR_CAPBSET_DROP:
        return handle_confinement(call);
    default:
        return call_directly(call);
    }
}

INTERPOSE(setuid, handle_confinement);
INTERPOSE(seteuid, handle_confinement);
INTERPOSE(setreuid, handle_confinement);
INTERPOSE(setresuid, handle_confinement);
INTERPOSE(setfsuid, handle_confinement);
INTERPOSE(setgid, handle_confinement);
INTERPOSE(setegid, handle_confinement);
INTERPOSE(setregid, handle_confinement);
INTERPOSE(setresgid, handle_confinement);
INTERPOSE(setfsgid, handle_confinement);
INTERPOSE(setgroups, handle_confinement);
INTERPOSE(initgroups, handle_confinement);
INTERPOSE(capset, handle_confinement);
INTERPOSE(unshare, handle_jailing);
INTERPOSE(setns, handle_jailing);
INTERPOSE(chroot, handle_jailing);
INTERPOSE(pivot_root, handle_jailing);
INTERPOSE(prctl, handle_prctl);
