#include "runtime/filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/rights.h"

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define ARCHITECTURE 0 /* filters refuse it, which leaves no rights */
#endif

#define END (-1)

/* All that the runtime calls once it has started, also by way of libc. */
static const int map_calls[] = { SYS_mmap, SYS_munmap, END };

static const int signal_calls[] = {
	SYS_getpid,
	SYS_gettid,
	SYS_rt_sigaction,
	SYS_rt_sigprocmask,
	SYS_rt_sigreturn,
	SYS_tgkill,
	END,
};

static const int file_calls[] = {
	SYS_clock_gettime,
	SYS_clock_nanosleep,
	SYS_clone,
	SYS_clone3,
	SYS_rseq,
	SYS_set_robust_list,
	SYS_close,
	SYS_dup3,
	SYS_exit,
	SYS_faccessat,
	SYS_faccessat2,
	SYS_fallocate,
	SYS_fchmod,
	SYS_fchown,
	SYS_fcntl,
	SYS_fgetxattr,
	SYS_flock,
	SYS_fsetxattr,
	SYS_fstat,
	SYS_fstatfs,
	SYS_fsync,
	SYS_ftruncate,
	SYS_futex,
	SYS_geteuid,
	SYS_getrandom,
	SYS_ioctl,
	SYS_linkat,
	SYS_lseek,
	SYS_madvise,
	SYS_memfd_create,
	SYS_mkdirat,
	SYS_mprotect,
	SYS_mremap,
	SYS_newfstatat,
	SYS_openat,
	SYS_ppoll,
	SYS_prctl,
	SYS_pread64,
	SYS_prlimit64,
	SYS_read,
	SYS_readlinkat,
	SYS_renameat,
	SYS_renameat2,
	SYS_rt_sigpending,
	SYS_rt_sigtimedwait,
	SYS_sigaltstack,
	SYS_uname,
	SYS_unlinkat,
	SYS_wait4,
	SYS_write,
	END,
};

static bool jumps(const struct sock_filter *step, uint32_t value)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return value == step->k;
	case BPF_JGT:
		return value > step->k;
	case BPF_JGE:
		return value >= step->k;
	default:
		return value & step->k;
	}
}

/* Run the filter for as long as it looks only at the number and architecture.
 */
static bool allows(const struct sock_fprog *filter, int call)
{
	uint32_t value = 0;

	for (size_t at = 0; at < filter->len; at++) {
		const struct sock_filter *step = &filter->filter[at];
		const uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;

		switch (step->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			if (step->k == offsetof(struct seccomp_data, nr))
				value = (uint32_t)call;
			else if (step->k == offsetof(struct seccomp_data, arch))
				value = ARCHITECTURE;
			else
				return false;
			break;
		case BPF_JMP | BPF_JA:
			at += step->k;
			break;
		case BPF_JMP | BPF_JEQ:
		case BPF_JMP | BPF_JGT:
		case BPF_JMP | BPF_JGE:
		case BPF_JMP | BPF_JSET:
			at += jumps(step, value) ? step->jt : step->jf;
			break;
		case BPF_RET:
			return action == SECCOMP_RET_ALLOW ||
			       action == SECCOMP_RET_LOG;
		default:
			return false;
		}
	}
	return false;
}

static bool allows_all(const struct sock_fprog *filter, const int *calls)
{
	while (*calls != END && allows(filter, *calls))
		calls++;
	return *calls == END;
}

unsigned rt_filter_rights(const struct sock_fprog *filter)
{
	unsigned rights = 0;

	if (allows_all(filter, map_calls))
		rights |= RT_MAP;
	if (allows_all(filter, signal_calls))
		rights |= RT_SIGNAL;
	if (rights == (RT_MAP | RT_SIGNAL) && allows_all(filter, file_calls))
		rights |= RT_FILES;
	return rights;
}

/* It is there if the program calls seccomp_load(). */
int seccomp_export_bpf(void *context, int fd) __attribute__((weak));

unsigned rt_libseccomp_rights(void *context)
{
	const size_t size = BPF_MAXINSNS * sizeof(struct sock_filter);
	struct sock_fprog filter = { .filter = MAP_FAILED };
	unsigned rights = 0;
	int fd;

	if (!seccomp_export_bpf || !rt_may(RT_FILES) ||
	    (fd = memfd_create("ctxprof", MFD_CLOEXEC)) < 0)
		return 0;
	if (!seccomp_export_bpf(context, fd))
		filter.filter = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (filter.filter != MAP_FAILED) {
		filter.len = (uint16_t)((size_t)lseek(fd, 0, SEEK_END) /
					sizeof(struct sock_filter));
		rights = filter.len <= BPF_MAXINSNS ? rt_filter_rights(&filter)
						    : 0;
		munmap(filter.filter, size);
	}
	close(fd);
	return rights;
}
