/*
 * The functions that instrumented code calls. This file is compiled once for
 * the interface of clang 22 and once, with CTXPROF_CLANG_19, for that of 19.
 */
#include <sched.h>

#include "runtime/module.h"

/* What clang zeroes for each function, or in 19 for each root. */
struct function_data {
	const void *address;
	bool report_release;
	uintptr_t tail_calls; /* starts as 1 if it has a musttail call */
};

#define OUT_OF_LINE static __attribute__((noinline))

/* Counters of the largest function that needs no memory to go uncounted. */
#define NOWHERE_WORDS ((size_t)16 << 10)

static bool wrong_compiler;

/*
 * A node for a call that cannot be counted. All such nodes overlap, with their
 * counters below one address and their slots, which stay NULL, above it.
 */
static struct rt_edge *nowhere(uint32_t counters, uint32_t callsites)
{
	static uint64_t small[2 * NOWHERE_WORDS], *large;
	size_t words = (size_t)counters + callsites + 4;
	uint64_t *area = small;

	/* A larger area starts with its number of words on each side. */
	while (words > NOWHERE_WORDS &&
	       (!(area = load_acquire(&large)) || area[0] < words)) {
		area = rt_map(NULL, 2 * words * sizeof(*area));
		if (area) {
			area[0] = words;
			store_release(&large, area);
		} else {
			sched_yield();
		}
	}
	area += area == small ? NOWHERE_WORDS : area[0];
	return (struct rt_edge *)(area - counters - 3);
}

static inline struct rt_edge *enter(struct rt_call *call)
{
	struct rt_edge *node = NULL;

	if (likely(call->module && !load_relaxed(&wrong_compiler))) {
		call->callee.module = call->module->id;
		call->local = &rt_local;
		node = rt_host->enter(call);
	}
	return node ?: nowhere(call->callee.counters, call->callee.callsites);
}

/*
 * The two interfaces have the same names, and differ in that the first argument
 * of get_context is a function under 19 and writable data under 22.
 */
static bool is_data(const struct rt_module *module, const void *address)
{
	return rt_range_has(module->image.writable, (uintptr_t)address);
}

static struct rt_edge *refuse(const char *compiler, const char *archive,
			      uint32_t counters, uint32_t callsites)
{
	if (!exchange(&wrong_compiler, true))
		rt_report(0,
			  "not counting: code from %s must be linked with %s",
			  compiler, archive);
	return nowhere(counters, callsites);
}

/*
 * Everything that the callee does next waits for the result. Most edges are
 * their own targets, and a predicted branch says so sooner than a load can; the
 * empty statement keeps the compiler from folding the two into one.
 */
static inline struct rt_edge *take(struct rt_edge *edge)
{
	bool is_link = edge->target != edge;

	rt_local.expected[0] = NULL;
	edge->count++;
	__asm__("" : "+r"(edge));
	if (__builtin_expect_with_probability(is_link, 1, 0.3))
		return edge->target;
	return edge;
}

/* The edge for a callsite with several targets, which then becomes cached. */
static inline struct rt_edge *indexed(uint64_t key)
{
	struct rt_edge **slot = rt_local.slot[0];
	const struct rt_tree *tree = rt_local.tree;
	struct rt_edge *edge =
		tree ? rt_tree_find(tree, (uintptr_t)slot, key) : NULL;

	if (!edge || load_relaxed(&edge->key) != key)
		return NULL;
	store_relaxed(slot, edge);
	return edge;
}

void *__llvm_ctx_profile_start_context(struct function_data *data,
				       uint64_t guid, uint32_t counters,
				       uint32_t callsites);
void __llvm_ctx_profile_release_context(struct function_data *data);

/* A root is not told its address, which says whether the caller meant it. */
void *__llvm_ctx_profile_start_context(struct function_data *data,
				       uint64_t guid, uint32_t counters,
				       uint32_t callsites)
{
	struct rt_call call = {
		.callee = { (uintptr_t)data, guid, 0, counters, callsites },
		.address = load_relaxed(&data->address),
		.frame = (uintptr_t)__builtin_dwarf_cfa(),
		.is_root = true,
		.report_release = &data->report_release,
		.module = rt_module_ready(),
	};

	if (unlikely(!call.address && call.module)) {
		uintptr_t within = (uintptr_t)__builtin_return_address(0);

		call.address =
			(const void *)(rt_image_function(&call.module->image,
							 within)
					       ?: within);
		store_relaxed(&data->address, call.address);
	}
	return enter(&call);
}

__attribute__((aligned(16))) void
__llvm_ctx_profile_release_context(struct function_data *data)
{
	if (unlikely(load_relaxed(&data->report_release)))
		rt_host->leave((uintptr_t)data);
}

/*
 * The classes that clang's optimiser expects. Sizes up to 8 and powers of two
 * up to 512 stand for themselves, and any other for the least of its range.
 */
static inline uint64_t size_class(uint64_t size)
{
	uint64_t power;

	if (size <= 8)
		return size;
	if (size > 512)
		return 513;
	power = (uint64_t)1 << (63 - __builtin_clzll(size));
	return power + (size != power);
}

void __ctxprof_count_size(uint32_t site, uint64_t size);

OUT_OF_LINE void ask_host_for_size(uint32_t site, uint64_t size)
{
	struct rt_call call = {
		.callee = { .key = size, .guid = size, .counters = 1 },
		.address = __ctxprof_count_size,
		.size_site = site,
		.is_size = true,
		.module = rt_module_ready(),
	};

	enter(&call);
}

/*
 * ctxprof-cc puts a call to this after each memory operation of varying size,
 * at a callsite of its own. If a signal handler's calls come between, the slot
 * is lost and that one size goes uncounted.
 */
void __ctxprof_count_size(uint32_t site, uint64_t size)
{
	const uint64_t key = size_class(size);
	struct rt_edge *edge;

	if (unlikely(rt_local.expected[0] != __ctxprof_count_size))
		return;
	edge = load_relaxed(rt_local.slot[0]);
	if (!edge || load_relaxed(&edge->key) != key)
		edge = indexed(key);
	if (likely(edge))
		take(edge);
	else
		ask_host_for_size(site, key);
}

#ifndef CTXPROF_CLANG_19

#define PARAMETERS                                                   \
	struct function_data *data, const void *self, uint64_t guid, \
		uint32_t counters, uint32_t callsites
#define ARGUMENTS data, self, guid, counters, callsites
#define KEY ((uintptr_t)data)

OUT_OF_LINE void *ask_host(PARAMETERS)
{
	struct rt_call call = {
		.callee = { KEY, guid, 0, counters, callsites },
		.address = self,
		.frame = (uintptr_t)__builtin_dwarf_cfa(),
		.report_release = &data->report_release,
		.module = rt_module_ready(),
	};

	if (unlikely(call.module && !is_data(call.module, data)))
		return refuse("clang 19", "libctxprof-clang19.a",
			      (uint32_t)guid, counters);
	call.tail_calls = data->tail_calls == 1;
	return enter(&call);
}

#else

/* The fifth is there only if the compiler was not clang 19 after all. */
#define PARAMETERS                                          \
	const void *self, uint64_t guid, uint32_t counters, \
		uint32_t callsites, uint32_t fifth
#define ARGUMENTS self, guid, counters, callsites, fifth

/* Inlined copies of a C++ function share its address but not its size. */
#define KEY                                                                  \
	((uintptr_t)self | (uint64_t)((counters + callsites * 131) & 0x3fff) \
				   << 48)

OUT_OF_LINE void *ask_host(PARAMETERS)
{
	struct rt_call call = {
		.callee = { KEY, guid, 0, counters, callsites },
		.address = self,
		.frame = (uintptr_t)__builtin_dwarf_cfa(),
		.module = rt_module_ready(),
	};

	if (unlikely(call.module && is_data(call.module, self)))
		return refuse("clang 22 or later", "libctxprof.a", callsites,
			      fifth);
	return enter(&call);
}

#endif

OUT_OF_LINE void *another_target(PARAMETERS)
{
	struct rt_edge *edge = indexed(KEY);

	return edge ? take(edge) : ask_host(ARGUMENTS);
}

void *__llvm_ctx_profile_get_context(PARAMETERS);

__attribute__((aligned(64))) void *__llvm_ctx_profile_get_context(PARAMETERS)
{
	struct rt_edge *edge;

	if (unlikely(rt_local.expected[0] != self))
		return ask_host(ARGUMENTS);
	edge = load_relaxed(rt_local.slot[0]);
	if (unlikely(!edge) || unlikely(load_relaxed(&edge->key) != KEY))
		return another_target(ARGUMENTS);
	return take(edge);
}
