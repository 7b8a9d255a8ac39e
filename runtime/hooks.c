/*
 * The functions that clang's own contextual instrumentation calls. This file is
 * compiled once for the interface of clang 22 and once, with CTXPROF_CLANG_19,
 * for that of 19.
 */
#include "runtime/io.h"
#include "runtime/module.h"
#include "runtime/uncounted.h"

/* What clang zeroes for each function, or in 19 for each root. */
struct function_data {
	const void *address;
	bool report_release;
	uintptr_t tail_calls; /* starts as 1 if it has a musttail call */
};

#define OUT_OF_LINE static __attribute__((noinline))

static bool wrong_compiler;

static inline struct rt_edge *enter(struct rt_call *call)
{
	struct rt_edge *node = NULL;

	if (likely(call->module && !load_relaxed(&wrong_compiler))) {
		call->callee.module = call->module->id;
		call->local = &rt_local;
		node = rt_host->enter(call);
	}
	return node ?: rt_uncounted(&call->callee);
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
	return rt_uncounted(&(struct rt_callee){ .counters = counters,
						 .callsites = callsites });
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
		.callee = { (uintptr_t)data, guid, 0, counters, callsites, 0 },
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

#ifndef CTXPROF_CLANG_19

#define PARAMETERS                                                   \
	struct function_data *data, const void *self, uint64_t guid, \
		uint32_t counters, uint32_t callsites
#define ARGUMENTS data, self, guid, counters, callsites
#define KEY ((uintptr_t)data)

OUT_OF_LINE void *ask_host(PARAMETERS)
{
	struct rt_call call = {
		.callee = { KEY, guid, 0, counters, callsites, 0 },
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
		.callee = { KEY, guid, 0, counters, callsites, 0 },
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
	struct rt_edge *edge = rt_thread_find(rt_local.slot[0], KEY);

	return edge ? take(edge) : ask_host(ARGUMENTS);
}

void *__llvm_ctx_profile_get_context(PARAMETERS);

__attribute__((aligned(64))) void *__llvm_ctx_profile_get_context(PARAMETERS)
{
	struct rt_edge *edge;

	if (unlikely(rt_local.expected[0] != self))
		return ask_host(ARGUMENTS);
	edge = load_relaxed(rt_local.slot[0]);
	if (unlikely(load_relaxed(&edge->key) != KEY))
		return another_target(ARGUMENTS);
	return take(edge);
}
