#include "runtime/early.h"

#include "runtime/uncounted.h"

#define EARLY_WORDS ((size_t)32 << 10)

/* Followed by the other counters, then the slots. */
struct early_context {
	struct early_context *next;
	struct rt_edge edge;
};

static struct early_context *contexts;

static struct early_context *add_context(const struct twin_function *function)
{
	static uint64_t memory[EARLY_WORDS] RT_COLD_DATA;
	static size_t used;
	const size_t words = sizeof(struct early_context) / sizeof(*memory) +
			     function->counters + function->slots;
	const size_t at = fetch_add(&used, words);
	struct early_context *context;
	struct rt_edge **slots;

	if (at + words > EARLY_WORDS)
		return NULL;
	context = (struct early_context *)&memory[at];
	context->edge.key = (uintptr_t)function;
	slots = (struct rt_edge **)((char *)&context->edge + TWIN_COUNTERS) +
		function->counters;
	for (uint32_t i = 0; i < function->slots; i++)
		store_relaxed(&slots[i], &rt_no_edge);
	context->next = load_relaxed(&contexts);
	while (!compare_exchange(&contexts, &context->next, context))
		;
	return context;
}

struct rt_edge *rt_early_enter(const struct twin_function *function)
{
	struct early_context *context = load_acquire(&contexts);

	while (context && context->edge.key != (uintptr_t)function)
		context = context->next;
	if (!context && !(context = add_context(function)))
		return rt_uncounted(
			&(struct rt_callee){ .counters = function->counters,
					     .callsites = function->slots });
	context->edge.count++;
	return &context->edge;
}

void rt_early_flush(const struct rt_module *module,
		    void (*add)(const struct rt_call *call,
				const uint64_t *counters))
{
	for (struct early_context *context = exchange(&contexts, NULL); context;
	     context = context->next) {
		const struct rt_call call = {
			.callee = rt_twin_callee(
				(const struct twin_function *)context->edge.key,
				module),
		};

		add(&call,
		    (const uint64_t *)((char *)&context->edge + TWIN_COUNTERS));
	}
}
