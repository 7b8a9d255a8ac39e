#include "runtime/fork.h"

#include <errno.h>
#include <pthread.h>

#include "runtime/blank.h"
#include "runtime/continuous.h"
#include "runtime/dump.h"
#include "runtime/grow.h"
#include "runtime/identity.h"
#include "runtime/interval.h"
#include "runtime/io.h"
#include "runtime/outbox.h"
#include "runtime/sample.h"
#include "runtime/settings.h"
#include "runtime/signals.h"
#include "runtime/tables.h"

static __thread struct rt_signal_guard fork_guard;
static struct rt_index *hidden_index;

/* No signal handler may count in the child before its counters are its own. */
static void before_fork(void)
{
	rt_signal_guard_begin(&fork_guard);
	if (rt_local.tree)
		rt_blank_prepare(rt_local.tree);
	rt_family_share();
	rt_outbox_before_fork();
}

static void after_fork_in_parent(void)
{
	fork_guard.error = errno; /* fork()'s own, if it failed */
	rt_signal_guard_end(&fork_guard);
}

static void attach_now(struct rt_tree *tree)
{
	struct rt_signal_guard guard;

	rt_signal_guard_begin(&guard);
	store_release(&tree->index, hidden_index);
	tree->on_borrow = NULL;
	if (rt_continuous_is_on())
		rt_continuous_attach();
	rt_signal_guard_end(&guard);
}

/*
 * Copying a large tree to the live file is wasted on a child that only calls
 * exec. With its slots and its index empty, the tree is borrowed as soon as any
 * function is entered, and that is when it is copied.
 */
static void attach_when_needed(struct rt_tree *tree)
{
	static struct rt_index *empty;

	if (tree && tree->on_borrow)
		return;
	if (!tree || rt_blank_end(tree) == tree->first_block ||
	    (!empty && !(empty = rt_index_new(1)))) {
		rt_continuous_attach();
		return;
	}
	hidden_index = tree->index;
	tree->index = empty;
	tree->on_borrow = attach_now;
}

static void after_fork_in_child(void)
{
	struct rt_tree *tree = rt_thread_after_fork();

	rt_own_process();
	rt_lock_after_fork();
	rt_grow_after_fork(tree);
	rt_sample_reseed(&rt_settings);
	rt_continuous_leave(tree);
	if (tree)
		rt_blank_restart(tree);
	rt_tables_after_fork();
	rt_settings_after_fork();
	if (rt_settings.continuous) {
		rt_continuous_start();
		attach_when_needed(tree);
	}
	rt_outbox_after_fork();
	rt_outbox_await(!rt_continuous_is_on());
	rt_dump_begin();
	rt_signals_update(rt_may(RT_SIGNAL));
	rt_interval_start();
	rt_signal_guard_end(&fork_guard);
}

void rt_fork_start(void)
{
	const int error = pthread_atfork(before_fork, after_fork_in_parent,
					 after_fork_in_child);

	if (error)
		rt_report(-error, "children will not be counted");
}
