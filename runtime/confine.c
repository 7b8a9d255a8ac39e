#include "runtime/confine.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/announce.h"
#include "runtime/continuous.h"
#include "runtime/filter.h"
#include "runtime/identity.h"
#include "runtime/interval.h"
#include "runtime/io.h"
#include "runtime/names.h"
#include "runtime/outbox.h"
#include "runtime/settings.h"
#include "runtime/signals.h"
#include "runtime/tables.h"

/* Address space, beyond the budget, for flat nodes and for dumps. */
#define RESERVE_FACTOR 4
#define RESERVE_BASE ((size_t)64 << 20)
#define RESERVE_LIMIT ((size_t)1 << 36)

/* False if there is nothing to be done, in this process or any more. */
static bool begin(struct rt_signal_guard *guard)
{
	return rt_may(RT_FILES) && rt_process_is_ours() && rt_lock(guard, 0);
}

static void open_outbox(void)
{
	const int error = rt_outbox_open(rt_tables_size());

	if (error && load_relaxed(&rt_settings.exit_dump))
		rt_report(error, "counts may be lost: cannot make an outbox");
	rt_outbox_await(!rt_continuous_is_on());
}

static void before_losing_files(bool paths_change)
{
	struct rt_signal_guard guard;

	if (!begin(&guard))
		return;
	open_outbox();
	if (paths_change)
		rt_names_pin();
	rt_unlock(&guard);
}

static void before_changing_user(uid_t uid)
{
	static uid_t admitted;
	struct rt_signal_guard guard;

	/* The user of a set-id program chooses its directory. */
	if (!uid || uid == (uid_t)-1 || uid == load_relaxed(&admitted) ||
	    (getauxval(AT_SECURE) && !rt_settings.has_linked_directory) ||
	    !begin(&guard))
		return;
	if (uid != geteuid()) {
		store_relaxed(&admitted, uid);
		if (!rt_names_admit(uid))
			open_outbox();
	}
	rt_unlock(&guard);
}

static void before_limiting(long resource, const struct rlimit *limit)
{
	if (limit &&
	    ((resource == RLIMIT_FSIZE && limit->rlim_cur < RT_OUTBOX_SIZE) ||
	     (resource == RLIMIT_NOFILE && limit->rlim_cur <= STDERR_FILENO)))
		before_losing_files(false);
}

static size_t reserve_size(void)
{
	if (rt_settings.memory > RESERVE_LIMIT / RESERVE_FACTOR)
		return RESERVE_LIMIT;
	return RESERVE_FACTOR * rt_settings.memory + RESERVE_BASE;
}

/* A child of vfork() must leave its parent's rights alone. */
static void before_filtering(unsigned rights)
{
	const bool is_ours = rt_process_is_ours();
	struct rt_signal_guard guard;
	bool locked;

	if (rights == RT_ALL_RIGHTS || (!is_ours && !rt_process_is_copy()))
		return;
	before_losing_files(false);
	if (is_ours)
		rt_interval_stop();

	/* With the lock, no other thread is in a dump that has its rights. */
	locked = is_ours && rt_lock(&guard, 0);
	if (rt_may(RT_FILES))
		rt_ids_prepare();
	if (rt_may(RT_MAP) && !(rights & RT_MAP))
		rt_map_prepare(reserve_size());
	if (rt_may(RT_SIGNAL) && !(rights & RT_SIGNAL))
		rt_signals_update(false);
	rt_rights_keep(rights);
	if (locked)
		rt_unlock(&guard);
}

/* A call with no filter only asks whether the kernel has them. */
static void before_seccomp(bool is_strict, bool is_filter, long filter)
{
	if (is_strict)
		before_filtering(0);
	else if (is_filter && filter)
		before_filtering(
			rt_filter_rights((const struct sock_fprog *)filter));
}

void rt_confine(long number, const long *arguments)
{
	const int first = (int)arguments[0], second = (int)arguments[1];

	switch (number) {
	case SYS_setuid:
	case SYS_setfsuid:
		before_changing_user((uid_t)first);
		break;
	case SYS_setreuid:
	case SYS_setresuid:
		before_changing_user((uid_t)second);
		break;
	case SYS_unshare:
		if (first & (CLONE_NEWNS | CLONE_NEWUSER))
			before_losing_files(true);
		break;
	case SYS_setns:
		if (!second || second & (CLONE_NEWNS | CLONE_NEWUSER))
			before_losing_files(true);
		break;
	case SYS_chroot:
	case SYS_pivot_root:
		before_losing_files(true);
		break;
	case SYS_landlock_restrict_self:
		before_losing_files(false);
		break;
	case SYS_setrlimit:
		before_limiting(first, (const struct rlimit *)arguments[1]);
		break;
	case SYS_prlimit64:
		if (!first || first == rt_process_id())
			before_limiting(second,
					(const struct rlimit *)arguments[2]);
		break;
	case SYS_prctl:
		if (first == PR_SET_SECCOMP)
			before_seccomp(second == SECCOMP_MODE_STRICT,
				       second == SECCOMP_MODE_FILTER,
				       arguments[2]);
		break;
	case SYS_seccomp:
		before_seccomp(first == SECCOMP_SET_MODE_STRICT && !second,
			       first == SECCOMP_SET_MODE_FILTER, arguments[2]);
		break;
	case ANNOUNCE_SECCOMP_LOAD:
		before_filtering(rt_libseccomp_rights((void *)arguments[0]));
		break;
	default:
		break;
	}
}
