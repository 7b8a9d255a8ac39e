/*
 * The three calls that programs make of LLVM's own runtime. Like hooks.c, this
 * is compiled once for clang 22 and once for clang 19. LLVM has no links and no
 * subtrees under Unhandled: the former are dropped and the latter flattened.
 */
#include <string.h>

#include "runtime/dump.h"
#include "runtime/module.h"

#define EXPORTED __attribute__((visibility("default")))

/* llvm::ctx_profile::ContextNode. Lists of children follow the counters. */
struct llvm_node {
	uint64_t guid;
	struct llvm_node *next;
	uint32_t counter_count;
	uint32_t callsite_count;
	uint64_t counters[];
};

/* A root's unhandled list, or a function's node in the list of one root. */
struct unhandled {
	struct llvm_node *node;
	uint32_t root;
};

/* A snapshot in LLVM's layout. Arrays have an element for each raw node. */
struct llvm_forest {
	struct rt_dump dump;
	struct llvm_node **nodes; /* NULL for links and what was flattened */
	struct llvm_node **unhandled;
};

static struct llvm_node *new_node(struct llvm_forest *forest,
				  const struct raw_function *function,
				  uint32_t callsites)
{
	struct llvm_node *node = raw_allocate(
		&forest->dump.memory, 1,
		sizeof(*node) + ((size_t)function->counters + callsites) * 8);

	if (node)
		*node = (struct llvm_node){ function->guid, NULL,
					    function->counters, callsites };
	return node;
}

/* The node that takes the counters of raw node `i`, which is under `root`. */
static struct llvm_node *place(struct llvm_forest *forest,
			       struct unhandled *by_function, uint32_t i,
			       uint32_t root)
{
	const struct raw_trees *trees = &forest->dump.profile.trees;
	const struct raw_node *raw = &trees->nodes[i];
	const struct raw_function *function = &trees->functions[raw->function];
	struct llvm_node *parent =
		i == root ? NULL : forest->nodes[raw->parent];
	struct unhandled *known = &by_function[raw->function];
	struct llvm_node *node, **list;

	if (i == root || (parent && raw->kind == RAW_CALL)) {
		node = forest->nodes[i] =
			new_node(forest, function, function->callsites);
		if (!parent)
			return node;
		list = (struct llvm_node **)&parent
			       ->counters[parent->counter_count] +
		       raw->callsite;
	} else if (known->node && known->root == root) {
		return known->node;
	} else {
		node = new_node(forest, function, 0);
		*known = (struct unhandled){ node, root };
		list = &forest->unhandled[root];
	}
	if (node) {
		node->next = *list;
		*list = node;
	}
	return node;
}

/* A merged profile does not say how many callsites its functions have. */
static bool widen_functions(const struct raw_trees *trees)
{
	for (uint32_t i = 0; i < trees->node_count; i++) {
		const struct raw_node *node = &trees->nodes[i];
		struct raw_function *caller;

		if (node->kind != RAW_CALL)
			continue;
		if (node->callsite == UINT32_MAX)
			return false;
		caller = &trees->functions[trees->nodes[node->parent].function];
		if (caller->callsites <= node->callsite)
			caller->callsites = node->callsite + 1;
	}
	return true;
}

/* Release the forest's dump whatever the result. */
static bool plant(struct llvm_forest *forest)
{
	const struct raw_trees *trees = &forest->dump.profile.trees;
	const struct raw_memory *memory = &forest->dump.memory;
	struct unhandled *by_function;
	const uint64_t *counters;
	uint32_t root = 0;

	if (!rt_module_ready() || rt_host->snapshot(&forest->dump))
		return false;
	forest->nodes = raw_allocate(memory, 2 * (size_t)trees->node_count,
				     sizeof(struct llvm_node *));
	by_function = raw_allocate(memory, trees->function_count,
				   sizeof(*by_function));
	if (!forest->nodes || !by_function || !widen_functions(trees))
		return false;
	forest->unhandled = forest->nodes + trees->node_count;

	counters = trees->counters;
	for (uint32_t i = 0; i < trees->node_count; i++) {
		struct llvm_node *node;

		if (trees->nodes[i].kind > RAW_FLAT) {
			counters++;
			continue;
		}
		if (trees->nodes[i].parent == RAW_NO_PARENT)
			root = i;
		if (!(node = place(forest, by_function, i, root)))
			return false;
		for (uint32_t n = 0; n < node->counter_count; n++)
			node->counters[n] += *counters++;
	}
	return true;
}

/* The next node of a kind from `*i` on, or NULL. */
static const struct llvm_node *next_of_kind(const struct llvm_forest *forest,
					    uint32_t kind, uint32_t *i)
{
	const struct raw_trees *trees = &forest->dump.profile.trees;

	for (; *i < trees->node_count; ++*i)
		if (trees->nodes[*i].kind == kind)
			return forest->nodes[*i];
	return NULL;
}

EXPORTED void __llvm_ctx_profile_free(void);

/* Fetches start afresh, but the profile is still written at exit. */
void __llvm_ctx_profile_free(void)
{
	if (rt_module_ready())
		rt_host->reset(false);
}

#ifdef CTXPROF_CLANG_19

EXPORTED void __llvm_ctx_profile_start_collection(void);
EXPORTED bool
__llvm_ctx_profile_fetch(void *data,
			 bool (*writer)(void *data, const struct llvm_node *));

void __llvm_ctx_profile_start_collection(void)
{
	if (rt_module_ready())
		rt_host->reset(true);
}

bool __llvm_ctx_profile_fetch(void *data,
			      bool (*writer)(void *data,
					     const struct llvm_node *))
{
	struct llvm_forest forest = { 0 };
	const struct llvm_node *root;
	bool good = plant(&forest);

	for (uint32_t i = 0;
	     good && (root = next_of_kind(&forest, RAW_ROOT, &i)); i++)
		good = writer(data, root);
	rt_arena_release(&forest.dump.arena);
	return good;
}

#else

/* llvm::ctx_profile::ProfileWriter, as the Itanium C++ ABI lays it out. */
struct llvm_writer {
	const struct {
		void (*start_contexts)(struct llvm_writer *writer);
		void (*write_context)(struct llvm_writer *writer,
				      const struct llvm_node *root,
				      const struct llvm_node *unhandled,
				      uint64_t total_entries);
		void (*end_contexts)(struct llvm_writer *writer);
		void (*start_flat)(struct llvm_writer *writer);
		void (*write_flat)(struct llvm_writer *writer, uint64_t guid,
				   const uint64_t *counters, size_t count);
		void (*end_flat)(struct llvm_writer *writer);
	} *methods;
};

EXPORTED void __llvm_ctx_profile_start_collection(unsigned detection_seconds);
EXPORTED bool __llvm_ctx_profile_fetch(struct llvm_writer *writer);

void __llvm_ctx_profile_start_collection(unsigned detection_seconds)
{
	if (!rt_module_ready())
		return;
	rt_host->reset(true);
	if (detection_seconds)
		rt_host->detect(detection_seconds * SECOND);
}

static void write_forest(const struct llvm_forest *forest,
			 struct llvm_writer *writer)
{
	const struct llvm_node *node;
	uint32_t i;

	writer->methods->start_contexts(writer);
	for (i = 0; (node = next_of_kind(forest, RAW_ROOT, &i)); i++)
		writer->methods->write_context(
			writer, node, forest->unhandled[i], node->counters[0]);
	writer->methods->end_contexts(writer);

	writer->methods->start_flat(writer);
	/* LLVM counts nothing in a call that began before the collection. */
	for (i = 0; (node = next_of_kind(forest, RAW_FLAT, &i)); i++)
		if (node->counters[0])
			writer->methods->write_flat(writer, node->guid,
						    node->counters,
						    node->counter_count);
	writer->methods->end_flat(writer);
}

bool __llvm_ctx_profile_fetch(struct llvm_writer *writer)
{
	struct llvm_forest forest = { 0 };
	bool good = plant(&forest);

	if (good)
		write_forest(&forest, writer);
	rt_arena_release(&forest.dump.arena);
	return good;
}

#endif
