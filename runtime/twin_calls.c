/* The functions that the plug-in's code calls; twin.h says when. */
#if defined(__x86_64__) && !defined(__clang__)
#pragma GCC target("general-regs-only")
#endif

#include "runtime/twin.h"

#include "runtime/early.h"
#include "runtime/module.h"
#include "runtime/sample.h"
#include "runtime/uncounted.h"

_Static_assert(offsetof(struct rt_edge, key) == TWIN_KEY &&
		       offsetof(struct rt_edge, target) == TWIN_TARGET &&
		       offsetof(struct rt_edge, count) == TWIN_COUNTERS,
	       "an edge is as twins expect it");
_Static_assert(offsetof(struct rt_local, expected) == TWIN_EXPECTED &&
		       offsetof(struct rt_local, slot) == TWIN_SLOT &&
		       offsetof(struct rt_local, counting) == TWIN_COUNTING,
	       "a thread's variables are as twins expect them");

/*
 * Twins call these from their first instructions, with all their arguments in
 * registers. Saving those here keeps that work off the path that makes no call.
 * The plug-in names the same conventions.
 */
#if !defined(__x86_64__)
#define PRESERVE_MOST
#define PRESERVE_ALL
#elif defined(__clang__)
#define PRESERVE_MOST __attribute__((preserve_most))
#define PRESERVE_ALL __attribute__((preserve_all))
#else
#define PRESERVE_MOST __attribute__((no_caller_saved_registers))
#define PRESERVE_ALL PRESERVE_MOST
#endif

#define OUT_OF_LINE static __attribute__((noinline))
#define CALLERS_FRAME ((uintptr_t)__builtin_dwarf_cfa())

PRESERVE_MOST struct rt_edge *
__ctxprof_enter(struct rt_edge **slot, const struct twin_function *function);
PRESERVE_ALL void __ctxprof_publish(struct rt_edge **slot, const void *callee);
PRESERVE_MOST uintptr_t __ctxprof_open(const void *self);
void __ctxprof_close(void);
PRESERVE_MOST struct rt_edge *__ctxprof_sizes(struct rt_edge **slot,
					      uint32_t site);
PRESERVE_MOST uintptr_t __ctxprof_counting(void);
PRESERVE_MOST uintptr_t __ctxprof_diverts(void);
uint32_t __ctxprof_draw(const void *self, const struct twin_function *function);
void __ctxprof_resume(uint32_t weight);
void __ctxprof_landed(void);

static struct rt_call call_from(uintptr_t frame)
{
	return (struct rt_call){ .frame = frame,
				 .module = rt_this_module,
				 .local = &rt_local };
}

static struct rt_call call_of(const struct twin_function *function,
			      uintptr_t frame)
{
	struct rt_call call = call_from(frame);

	call.callee = rt_twin_callee(function, call.module);
	call.is_root = function->flags & TWIN_ROOT;
	call.tail_calls = function->flags & TWIN_TAIL_CALLS;
	return call;
}

OUT_OF_LINE PRESERVE_MOST struct rt_edge *
ask_host(struct rt_edge **slot, const struct twin_function *function,
	 uintptr_t frame, const void *code)
{
	struct rt_edge *context;
	struct rt_call call;

	if (!load_acquire(&rt_started))
		return rt_early_enter(function);
	call = call_of(function, frame);
	call.slot = slot;
	call.twin_code = code;
	context = rt_host->enter(&call);
	return context ?: rt_uncounted(&call.callee);
}

/* Most calls of this come from callsites that have several targets. */
PRESERVE_MOST struct rt_edge *
__ctxprof_enter(struct rt_edge **slot, const struct twin_function *function)
{
	struct rt_edge *edge =
		load_acquire(&rt_started)
			? rt_thread_find(slot, (uintptr_t)function)
			: NULL;

	if (unlikely(!edge))
		return ask_host(slot, function, CALLERS_FRAME,
				__builtin_return_address(0));
	edge->count++;
	return edge->target;
}

/* In this order, a signal's own calls leave no wrong slot to be claimed. */
PRESERVE_ALL void __ctxprof_publish(struct rt_edge **slot, const void *callee)
{
	if (unlikely(!load_acquire(&rt_started)))
		return;
	store_relaxed(&rt_local.expected[0], callee);
	store_release(&rt_local.slot[0], slot);
}

OUT_OF_LINE PRESERVE_MOST uintptr_t open_in_host(const void *self,
						 uintptr_t frame)
{
	return rt_host->open(rt_this_module, &rt_local, self, frame);
}

PRESERVE_MOST uintptr_t __ctxprof_open(const void *self)
{
	if (unlikely(!load_acquire(&rt_started)))
		return (uintptr_t)&rt_no_slot;
	return (uintptr_t)rt_local_claim(&rt_local, self)
		       ?: open_in_host(self, CALLERS_FRAME);
}

void __ctxprof_close(void)
{
	rt_host->unwind(CALLERS_FRAME);
}

/* Positions in raw_live_sizes. */
const uint8_t __ctxprof_size_classes[TWIN_LARGE_SIZE + 1] = {
	/* clang-format off */
	0, 1, 2, 3, 4, 5, 6, 7, 8,
	[9 ... 15] = 9, 10,
	[17 ... 31] = 11, 12,
	[33 ... 63] = 13, 14,
	[65 ... 127] = 15, 16,
	[129 ... 255] = 17, 18,
	[257 ... 511] = 19, 20,
	21,
	/* clang-format on */
};

PRESERVE_MOST struct rt_edge *__ctxprof_sizes(struct rt_edge **slot,
					      uint32_t site)
{
	struct rt_call call = call_from(0);
	struct rt_edge *sizes = NULL;

	call.callee = (struct rt_callee){ .key = TWIN_SIZES_KEY,
					  .counters = RAW_LIVE_SIZES };
	call.slot = slot;
	call.size_site = site;
	call.is_size = true;
	if (load_acquire(&rt_started))
		sizes = rt_host->enter(&call);
	return sizes ?: rt_uncounted(&call.callee);
}

PRESERVE_MOST uintptr_t __ctxprof_counting(void)
{
	return rt_local.counting;
}

/*
 * In a sampling build a root begins with this. If it says so, the root calls
 * itself between __ctxprof_draw() and __ctxprof_resume().
 */
PRESERVE_MOST uintptr_t __ctxprof_diverts(void)
{
	if (unlikely(rt_local.has_drawn)) {
		rt_local.has_drawn = false;
		return false;
	}
	return load_acquire(&rt_started) &&
	       (rt_local.counting ||
		rt_sample_wins(&rt_local, rt_host->settings));
}

uint32_t __ctxprof_draw(const void *self, const struct twin_function *function)
{
	struct rt_call call = call_of(function, CALLERS_FRAME);
	uint32_t weight;

	call.address = self;
	call.draws = true;
	weight = rt_host->draw(&call);
	rt_local.has_drawn = true;
	return weight;
}

void __ctxprof_resume(uint32_t weight)
{
	rt_host->resume(CALLERS_FRAME, weight);
}

/* After setjmp() and its like, which may have been returned to from a root. */
void __ctxprof_landed(void)
{
	if (load_acquire(&rt_started))
		rt_host->unwind(CALLERS_FRAME - 1);
}
