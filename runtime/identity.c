#include "runtime/identity.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/os.h"

static pid_t owner;
static bool *is_claimed; /* in a page that any fork gives the child as zeros */
static struct rt_family alone, *family = &alone;
static struct id id_seed;

void rt_own_process(void)
{
	const size_t page = getauxval(AT_PAGESZ);

	if (!owner && (is_claimed = rt_map(NULL, page)))
		madvise(is_claimed, page, MADV_WIPEONFORK);
	if (is_claimed)
		*is_claimed = true;
	if (rt_may(RT_SIGNAL))
		owner = getpid();
}

bool rt_process_is_copy(void)
{
	return is_claimed && !*is_claimed;
}

bool rt_process_is_ours(void)
{
	return !rt_process_is_copy() &&
	       (!rt_may(RT_SIGNAL) || owner == getpid());
}

pid_t rt_process_id(void)
{
	return owner;
}

/* The kernel makes the id of a thread's clock from the thread's own. */
pid_t rt_thread_id(void)
{
	clockid_t clock = 0;

	if (rt_may(RT_SIGNAL))
		return gettid();
	pthread_getcpuclockid(pthread_self(), &clock);
	return ~(clock >> 3);
}

bool rt_thread_is_gone(pid_t id)
{
	return rt_may(RT_SIGNAL) && tgkill(getpid(), id, 0) && errno == ESRCH;
}

struct rt_family *rt_family(void)
{
	return load_acquire(&family);
}

void rt_family_share(void)
{
	struct rt_family *shared, *expected = &alone;

	if (rt_family() != &alone || !rt_may(RT_MAP))
		return;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return;
	shared->tables_digest = load_relaxed(&alone.tables_digest);
	shared->tables_sent = load_relaxed(&alone.tables_sent);
	if (!compare_exchange(&family, &expected, shared))
		munmap(shared, sizeof(*shared));
}

void rt_ids_prepare(void)
{
	rt_family_share();
	id_new(&id_seed);
}

void rt_new_id(struct id *id)
{
	uint8_t *last = id->bytes + 8;

	if (rt_may(RT_FILES)) {
		id_new(id);
		return;
	}
	*id = id_seed;
	store64(last, load64(last) ^ fetch_add(&rt_family()->ids, 1) << 8);
	id_set_time(id, rt_now());
}
