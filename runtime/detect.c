#include "runtime/detect.h"

#include <dlfcn.h>
#include <execinfo.h>

#include "runtime/roots.h"

#define MAX_STACK 192

/* Tries keep this many of the outermost functions; few once they are large. */
#define DEPTH 32
#define DEPTH_WHEN_LARGE 8
#define LARGE_TRIE 8192

/* A function that one tree's threads have entered since detection began. */
struct detect_function {
	struct rt_edge by_key; /* counts its entries */
	struct rt_edge by_address;
	uint64_t guid;
	uint64_t entered_ns;
	bool tail_calls;
};

/* A node of a trie: a function at the end of one path from the stack's base. */
struct detect_frame {
	struct rt_edge edge; /* counts its samples */
	struct detect_frame *parent;
	struct detect_frame *next;
	const struct detect_function *function;
	uint64_t longest_ns; /* that one call of it was seen to last */
	uint64_t last_sample;
	bool has_children;
};

/* The functions and frames are found through the tree's index. */
struct rt_watch {
	uint64_t deadline_ns; /* tells one round of detection from another */
	uint64_t lease;
	uint64_t threads;
	uint64_t sampled_ns;
	uint64_t samples;
	struct detect_frame *frames;
	size_t frame_count;
};

/* Anchors in the tree's index: two to find a function, and the trie's base. */
#define BY_KEY(watch) rt_anchor_at(&(watch)->deadline_ns)
#define BY_ADDRESS(watch) rt_anchor_at(&(watch)->lease)
#define TRIE(watch) rt_anchor_at(&(watch)->frames)

/* The samples in which a function played each part. */
struct votes {
	uint64_t guid;
	uint64_t event_loop, handler, helper;
};

struct root_votes {
	struct votes votes[RT_MAX_ROOTS];
	size_t count;
};

static int (*unwind)(void **addresses, int size);
static uint64_t deadline_ns, duration_ns;

/* Ticks every few milliseconds, and is cheap enough to read at every call. */
static uint64_t coarse_now(void)
{
	return clock_read(CLOCK_MONOTONIC_COARSE);
}

/* For counts that one thread writes and the choosing thread reads. */
#define increment(count) store_relaxed(count, *(count) + 1)

/*
 * libunwind also defines libgcc's _Unwind functions, and on a program's link
 * line it breaks pthread_exit(), so it is loaded privately. Static programs and
 * hosts without it get glibc's slower backtrace(). Both allocate on their first
 * call.
 */
static void load_unwinder(void)
{
	void *library = rt_dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
	int (*function)(void **, int) =
		library ? dlsym(library, "unw_backtrace") : NULL;
	void *addresses[4];

	function = function ?: backtrace;
	function(addresses, 4);
	store_release(&unwind, function);
}

void rt_detect_start(uint64_t ns)
{
	struct rt_signal_guard guard;

	rt_signal_guard_begin(&guard);
	if (!load_acquire(&unwind))
		load_unwinder();
	store_relaxed(&duration_ns, ns);
	store_release(&deadline_ns, coarse_now() + ns);
	rt_roots_reconsider();
	rt_signal_guard_end(&guard);
}

bool rt_detecting(void)
{
	return load_relaxed(&deadline_ns);
}

/* Sampling */

static struct detect_function *
find_function(const struct rt_tree *tree, struct rt_anchor anchor, uint64_t key)
{
	struct rt_edge *edge = rt_tree_find(tree, anchor, key);

	return edge ? (struct detect_function *)edge->target : NULL;
}

static struct detect_function *add_function(struct rt_tree *tree,
					    const struct rt_call *call)
{
	struct detect_function *function = rt_allocate(sizeof(*function));
	/* A twin that was inlined finds its address taken by its caller. */
	const uintptr_t address =
		call->twin_code
			? rt_registry_function((uintptr_t)call->twin_code)
			: (uintptr_t)call->address;

	if (!function)
		return NULL;
	*function = (struct detect_function){
		.by_key = { call->callee.key, &function->by_key,
			    BY_KEY(tree->watch), 0 },
		.by_address = { address, &function->by_key,
				BY_ADDRESS(tree->watch), 0 },
		.guid = call->callee.guid,
		.tail_calls = call->tail_calls,
	};
	if (!rt_tree_index(tree, &function->by_key))
		return NULL;
	if (!find_function(tree, BY_ADDRESS(tree->watch), address) &&
	    !rt_tree_index(tree, &function->by_address))
		return NULL;
	return function;
}

/* Count a sample in the child of `parent` for `function`. */
static struct detect_frame *descend(struct rt_tree *tree,
				    struct detect_frame *parent,
				    const struct detect_function *function)
{
	struct rt_watch *watch = tree->watch;
	struct rt_anchor anchor = parent ? rt_anchor_at(parent) : TRIE(watch);
	uint64_t age = watch->sampled_ns - function->entered_ns;
	struct detect_frame *frame = (struct detect_frame *)rt_tree_find(
		tree, anchor, (uintptr_t)function);

	if (!frame) {
		frame = rt_allocate(sizeof(*frame));
		if (!frame)
			return NULL;
		*frame = (struct detect_frame){
			.edge = { .key = (uintptr_t)function,
				  .anchor = anchor },
			.parent = parent,
			.next = watch->frames,
			.function = function,
		};
		if (!rt_tree_index(tree, &frame->edge))
			return NULL;
		if (parent)
			store_relaxed(&parent->has_children, true);
		watch->frame_count++;
		store_release(&watch->frames, frame);
	}
	increment(&frame->edge.count);
	store_relaxed(&frame->last_sample, watch->samples);
	if (age > frame->longest_ns)
		store_relaxed(&frame->longest_ns, age);
	return frame;
}

/*
 * Put the stack's instrumented functions, outermost first, in the place of
 * their addresses. The last two are known without unwinding, even if they were
 * inlined.
 */
static int read_stack(void *stack[MAX_STACK + 2], const struct rt_tree *tree,
		      struct detect_function *caller,
		      struct detect_function *callee)
{
	int size = load_acquire(&unwind)(stack, MAX_STACK), depth = 0;

	if (size == MAX_STACK)
		return 0;
	for (int i = 0; i < size / 2; i++) {
		void *inner = stack[i];

		stack[i] = stack[size - 1 - i];
		stack[size - 1 - i] = inner;
	}
	for (int i = 0; i < size; i++) {
		struct detect_function *function = find_function(
			tree, BY_ADDRESS(tree->watch),
			rt_registry_function((uintptr_t)stack[i] - 1));

		if (function)
			stack[depth++] = function;
	}
	depth -= depth && stack[depth - 1] == callee;
	if (caller && (!depth || stack[depth - 1] != caller))
		stack[depth++] = caller;
	stack[depth++] = callee;
	return depth;
}

static __attribute__((noinline)) void sample(struct rt_tree *tree,
					     const struct rt_node *link,
					     struct detect_function *callee)
{
	struct rt_watch *watch = tree->watch;
	int limit = watch->frame_count < LARGE_TRIE ? DEPTH : DEPTH_WHEN_LARGE;
	struct detect_function *caller =
		link->parent ? find_function(tree, BY_KEY(watch),
					     rt_node_key(link->parent))
			     : NULL;
	void *stack[MAX_STACK + 2];
	int depth = read_stack(stack, tree, caller, callee);
	struct detect_frame *frame = NULL;

	increment(&watch->samples);
	for (int i = 0; i < depth && i < limit; i++)
		if (!(frame = descend(tree, frame, stack[i])))
			break;
}

/* Count an entry and sample it, in a borrowed tree. */
static void record(struct rt_tree *tree, const struct rt_node *link,
		   const struct rt_call *call, uint64_t deadline, uint64_t now)
{
	struct rt_watch *watch = tree->watch;
	struct detect_function *function;

	if (!watch || watch->deadline_ns != deadline) {
		if (!(watch = rt_allocate(sizeof(*watch))))
			return;
		watch->deadline_ns = deadline;
		store_release(&tree->watch, watch);
	}
	if (watch->lease != tree->lease)
		increment(&watch->threads);
	watch->lease = tree->lease;
	function = find_function(tree, BY_KEY(watch), call->callee.key)
			   ?: add_function(tree, call);
	if (!function)
		return;
	increment(&function->by_key.count);
	function->entered_ns = watch->sampled_ns = now;
	sample(tree, link, function);
}

/* Choosing */

/*
 * An event loop is called once and then calls others for a long time: it is a
 * thread's first function, or it was seen to last, or it began late and is
 * still going. A function with a musttail call cannot be a root, so we look
 * below it too.
 */
static bool is_event_loop(const struct rt_watch *watch,
			  const struct detect_frame *frame)
{
	uint64_t entries = load_relaxed(&frame->function->by_key.count);

	if (frame->function->tail_calls)
		return true;
	if (!load_relaxed(&frame->has_children))
		return false;
	if (!frame->parent && entries <= load_relaxed(&watch->threads))
		return true;
	if (load_relaxed(&frame->longest_ns) >= load_relaxed(&duration_ns) / 4)
		return entries <= 4;
	return entries == 1 && load_relaxed(&frame->edge.count) >= 8 &&
	       load_relaxed(&frame->last_sample) + 1 >=
		       load_relaxed(&watch->samples);
}

/* The outermost frame of the path to `frame` that is no event loop, or NULL. */
static const struct detect_frame *handler_of(const struct rt_watch *watch,
					     const struct detect_frame *frame)
{
	const struct detect_frame *handler = NULL;

	for (; frame; frame = frame->parent)
		if (!is_event_loop(watch, frame))
			handler = frame;
	return handler;
}

static struct votes *find_votes(struct root_votes *all, uint64_t guid)
{
	for (size_t i = 0; i < all->count; i++)
		if (all->votes[i].guid == guid)
			return &all->votes[i];
	return NULL;
}

static void nominate(struct root_votes *all, const struct rt_watch *watch,
		     const struct detect_frame *frame)
{
	uint64_t guid = frame->function->guid;

	if (handler_of(watch, frame) == frame && !find_votes(all, guid) &&
	    all->count < RT_MAX_ROOTS)
		all->votes[all->count++].guid = guid;
}

static void vote(struct root_votes *all, const struct rt_watch *watch,
		 const struct detect_frame *frame)
{
	struct votes *votes = find_votes(all, frame->function->guid);
	const struct detect_frame *handler =
		votes ? handler_of(watch, frame) : NULL;
	uint64_t samples = load_relaxed(&frame->edge.count);

	if (!votes)
		return;
	if (!handler)
		votes->event_loop += samples;
	else if (handler == frame)
		votes->handler += samples;
	else if (handler->function != frame->function)
		votes->helper += samples;
}

static void each_frame(struct root_votes *all, uint64_t deadline,
		       void (*visit)(struct root_votes *all,
				     const struct rt_watch *watch,
				     const struct detect_frame *frame))
{
	for (struct rt_tree *tree = rt_trees(); tree; tree = tree->next) {
		const struct rt_watch *watch = load_acquire(&tree->watch);

		if (!watch || watch->deadline_ns != deadline)
			continue;
		for (const struct detect_frame *frame =
			     load_acquire(&watch->frames);
		     frame; frame = frame->next)
			visit(all, watch, frame);
	}
}

/* What event loops call is a root, unless it is more often a loop or a helper.
 */
static void choose_roots(uint64_t deadline)
{
	struct root_votes *all = rt_allocate(sizeof(*all));

	if (all) {
		each_frame(all, deadline, nominate);
		each_frame(all, deadline, vote);
		for (size_t i = 0; i < all->count; i++) {
			const struct votes *votes = &all->votes[i];

			if (votes->handler >= votes->event_loop + votes->helper)
				rt_roots_add(votes->guid);
		}
	}
	rt_roots_reconsider();
}

/*
 * Count an entry that calls for no sample, if this is one. Samples are taken at
 * each tick, and whenever the calls along an edge have doubled, so that the
 * rarest handler is seen.
 */
static bool count_quickly(const struct rt_node *link,
			  const struct rt_call *call, uint64_t deadline,
			  uint64_t now)
{
	const struct rt_tree *tree = rt_local.tree;
	const struct rt_watch *watch = tree ? tree->watch : NULL;
	struct detect_function *function;

	if (!watch || watch->deadline_ns != deadline || now >= deadline ||
	    watch->lease != tree->lease || watch->sampled_ns != now ||
	    !(link->edge.count & (link->edge.count - 1)))
		return false;
	function = find_function(tree, BY_KEY(watch), call->callee.key);
	if (!function)
		return false;
	increment(&function->by_key.count);
	function->entered_ns = now;
	return true;
}

void rt_detect_observe(const struct rt_node *link, const struct rt_call *call)
{
	uint64_t deadline = load_acquire(&deadline_ns), now;
	struct rt_signal_guard guard;
	struct rt_tree *tree;

	if (!deadline || rt_local.busy)
		return;
	rt_local.busy = true;
	now = coarse_now();
	if (count_quickly(link, call, deadline, now)) {
		rt_local.busy = false;
		return;
	}

	rt_signal_guard_begin(&guard);
	if (now >= deadline) {
		if (compare_exchange(&deadline_ns, &deadline, 0))
			choose_roots(deadline);
	} else if ((tree = rt_thread_borrow())) {
		record(tree, link, call, deadline, now);
		rt_thread_return(tree);
	}
	rt_local.busy = false;
	rt_signal_guard_end(&guard);
}
