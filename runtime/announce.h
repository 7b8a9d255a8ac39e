/*
 * Code from ctxprof-cc announces each call that may end or confine the process:
 *
 *	__ctxprof_before(number, first, second, third);
 *	the call itself, unchanged;
 *	__ctxprof_after();
 *
 * The number is that of the system call that it amounts to, and the rest are
 * its first arguments, as longs. The functions of libc stay what they were, in
 * a static program and under any preloaded library too.
 */
#ifndef RUNTIME_ANNOUNCE_H
#define RUNTIME_ANNOUNCE_H

#include <stdbool.h>
#include <sys/syscall.h>

#define ANNOUNCE_SECCOMP_LOAD (-1)

/* Calls X(function, number) for each, but for syscall(), which has its number.
 */
#define ANNOUNCED_FUNCTIONS(X)                                \
	X(_exit, SYS_exit_group)                              \
	X(_Exit, SYS_exit_group)                              \
	X(daemon, SYS_exit)                                   \
	X(execl, SYS_execve)                                  \
	X(execle, SYS_execve)                                 \
	X(execlp, SYS_execve)                                 \
	X(execv, SYS_execve)                                  \
	X(execve, SYS_execve)                                 \
	X(execvp, SYS_execve)                                 \
	X(execvpe, SYS_execve)                                \
	X(execveat, SYS_execveat)                             \
	X(fexecve, SYS_execveat)                              \
	X(setuid, SYS_setuid)                                 \
	X(seteuid, SYS_setuid)                                \
	X(cap_setuid, SYS_setuid)                             \
	X(capng_change_id, SYS_setuid)                        \
	X(setfsuid, SYS_setfsuid)                             \
	X(setreuid, SYS_setreuid)                             \
	X(setresuid, SYS_setresuid)                           \
	X(chroot, SYS_chroot)                                 \
	X(pivot_root, SYS_pivot_root)                         \
	X(setns, SYS_setns)                                   \
	X(unshare, SYS_unshare)                               \
	X(landlock_restrict_self, SYS_landlock_restrict_self) \
	X(setrlimit, SYS_setrlimit)                           \
	X(setrlimit64, SYS_setrlimit)                         \
	X(prlimit, SYS_prlimit64)                             \
	X(prlimit64, SYS_prlimit64)                           \
	X(prctl, SYS_prctl)                                   \
	X(seccomp_load, ANNOUNCE_SECCOMP_LOAD)

#define ANNOUNCE_ARGUMENTS 3

static inline bool is_announced(long number)
{
#define X(function, its_number) || number == (its_number)
	return number == SYS_seccomp ANNOUNCED_FUNCTIONS(X);
#undef X
}

/* Whether the process ends there, unless the call returns. */
static inline bool is_departure(long number)
{
	return number == SYS_exit || number == SYS_execve ||
	       number == SYS_execveat;
}

#endif
