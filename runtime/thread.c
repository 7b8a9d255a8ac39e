#include "runtime/thread.h"

#include <pthread.h>

#include "runtime/identity.h"

/*
 * A tree's holder is a thread id, or 0 if the tree is free. A thread that has
 * begun to exit may still run instrumented destructors, so it only marks its
 * tree as leaving; the next thread takes it once the id is gone.
 */
#define LEAVING (UINT64_C(1) << 32)
#define MAX_PROBES 64

/* For later keys, pthread_setspecific() calls calloc(). */
#define PREALLOCATED_KEYS 32

/* A signal may come between a caller's two stores, so `slot` is never NULL. */
__thread struct rt_local rt_local = { .slot = { &rt_no_slot }, .counting = 1 };
struct rt_edge *rt_no_slot = &rt_no_edge;

#define ALIAS(name, offset)                                     \
	__asm__(".globl " name "\n.hidden " name "\n.set " name \
		", rt_local + " #offset)

ALIAS("__ctxprof_local", 0);
ALIAS("__llvm_ctx_profile_expected_callee", 0);
ALIAS("__llvm_ctx_profile_callsite", 16);
_Static_assert(offsetof(struct rt_local, slot) == 16, "as named above");

static struct rt_tree *trees;
static uint64_t spares; /* trees that are free or leaving */
static uint64_t leases;
static pthread_key_t exit_key;
static bool has_exit_key;

static void set_holder(struct rt_tree *tree, uint64_t holder)
{
	uint64_t old = exchange(&tree->holder, holder);

	if (!(old & LEAVING))
		fetch_add(&spares, 1);
}

static void on_thread_exit(void *unused)
{
	(void)unused;
	if (rt_local.tree)
		set_holder(rt_local.tree, LEAVING | (uint32_t)rt_thread_id());
}

static void create_exit_key(void)
{
	static bool tried;

	if (!load_relaxed(&tried) && !exchange(&tried, true) &&
	    !pthread_key_create(&exit_key, on_thread_exit))
		store_release(&has_exit_key, exit_key < PREALLOCATED_KEYS);
}

static struct rt_tree *take_spare(uint64_t self)
{
	struct rt_tree *tree = load_relaxed(&spares) ? rt_trees() : NULL;

	for (unsigned probes = 0; tree && probes < MAX_PROBES;
	     tree = tree->next) {
		uint64_t holder = load_relaxed(&tree->holder);

		if (holder && !(holder & LEAVING))
			continue;
		probes++;
		if (holder && !rt_thread_is_gone((pid_t)(uint32_t)holder))
			continue;
		if (compare_exchange(&tree->holder, &holder, self)) {
			fetch_add(&spares, UINT64_MAX);
			return tree;
		}
	}
	return NULL;
}

static struct rt_tree *acquire(void)
{
	uint64_t self = (uint32_t)rt_thread_id();
	struct rt_tree *tree = take_spare(self);

	if (!tree) {
		tree = rt_tree_new();
		if (!tree)
			return NULL;
		tree->holder = self;
		tree->next = load_relaxed(&trees);
		while (!compare_exchange(&trees, &tree->next, tree))
			;
	}
	tree->lease = fetch_add(&leases, 1) + 1;
	tree->peer_count = 0;
	tree->depth = 0;

	/*
	 * A thread's first hook may come after its key destructors, from an
	 * instrumented free(); its tree is then not used again.
	 */
	create_exit_key();
	if (!load_acquire(&has_exit_key) || pthread_setspecific(exit_key, tree))
		set_holder(tree, LEAVING | self);
	return tree;
}

struct rt_tree *rt_thread_borrow(void)
{
	struct rt_tree *tree = exchange(&rt_local.tree, NULL) ?: acquire();

	if (unlikely(tree && tree->on_borrow))
		tree->on_borrow(tree);
	return tree;
}

void rt_thread_return(struct rt_tree *tree)
{
	struct rt_tree *nested = exchange(&rt_local.tree, tree);

	if (nested)
		set_holder(nested, 0);
}

struct rt_tree *rt_trees(void)
{
	return load_acquire(&trees);
}

void rt_trees_change_keys(enum rt_key_change change,
			  bool (*applies)(const struct rt_node *node,
					  const void *context),
			  const void *context)
{
	for (struct rt_tree *tree = rt_trees(); tree; tree = tree->next)
		rt_tree_change_keys(tree, change, applies, context);
}

bool rt_thread_is_alone(void)
{
	uint64_t self = (uint32_t)rt_thread_id();

	for (struct rt_tree *tree = rt_trees(); tree; tree = tree->next) {
		uint64_t holder = load_relaxed(&tree->holder);

		if (holder && holder != self && !(holder & LEAVING))
			return false;
	}
	return true;
}

struct rt_tree *rt_thread_after_fork(void)
{
	trees = rt_local.tree;
	spares = 0;
	if (trees) {
		trees->next = NULL;
		trees->holder = (uint32_t)rt_thread_id();
	}
	return trees;
}
