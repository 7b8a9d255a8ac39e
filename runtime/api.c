/* ctxprof.h. A program may reach any module's copy, so all go to the host. */
#define CTXPROF_IMPLEMENTATION
#include "runtime/include/ctxprof.h"

#include <errno.h>

#include "runtime/dump.h"
#include "runtime/module.h"
#include "runtime/settings.h"

#define SAME_KIND(kind) ((int)CTXPROF_CONTEXT_##kind == (int)RAW_##kind)

_Static_assert(SAME_KIND(ROOT) && SAME_KIND(CALL) && SAME_KIND(UNHANDLED) &&
		       SAME_KIND(FLAT) && SAME_KIND(LINK_ANCESTOR) &&
		       SAME_KIND(LINK_ROOT) && SAME_KIND(LINK_FLAT),
	       "kinds are passed on as they are");

int ctxprof_write(void)
{
	return rt_module_ready() ? rt_host->write_file() : -ENOMEM;
}

int ctxprof_write_fd(int fd)
{
	return rt_module_ready() ? rt_host->write_fd(fd) : -ENOMEM;
}

int ctxprof_write_buffer(void *buffer, size_t size, size_t *length)
{
	*length = 0;
	return rt_module_ready() ? rt_host->write_buffer(buffer, size, length)
				 : -ENOMEM;
}

size_t ctxprof_buffer_size(void)
{
	return rt_module_ready() ? rt_host->buffer_size() : 0;
}

int ctxprof_check_buffer(const void *buffer, size_t size)
{
	return rt_module_ready() ? rt_host->merge(buffer, size, false)
				 : -ENOMEM;
}

int ctxprof_merge_buffer(const void *buffer, size_t size)
{
	return rt_module_ready() ? rt_host->merge(buffer, size, true) : -ENOMEM;
}

int ctxprof_reset(void)
{
	return rt_module_ready() ? rt_host->reset(true) : -ENOMEM;
}

int ctxprof_set_filename(const char *pattern)
{
	return rt_module_ready() ? rt_host->set_pattern(pattern) : -ENOMEM;
}

const char *ctxprof_get_filename(void)
{
	return rt_module_ready() ? load_acquire(&rt_host->settings->pattern)
				 : "";
}

int ctxprof_set_labels(const char *labels)
{
	return rt_module_ready() ? rt_host->set_labels(labels) : -ENOMEM;
}

int ctxprof_set_exit_dump(int enabled)
{
	store_relaxed(&rt_module_host()->settings->exit_dump, enabled != 0);
	return 0;
}

int ctxprof_set_sample(uint32_t rate)
{
	struct rt_settings *settings = rt_module_host()->settings;

	store_relaxed(&settings->sample, rate);
	return load_relaxed(&settings->sampling) ? 0 : -ENOTSUP;
}

static int visit(struct rt_dump *dump,
		 int (*visitor)(const struct ctxprof_context *context,
				void *data),
		 void *data)
{
	const struct raw_trees *trees = &dump->profile.trees;
	const uint64_t *counters = trees->counters;
	struct ctxprof_context *contexts = raw_allocate(
		&dump->memory, trees->node_count, sizeof(*contexts));
	int result = contexts ? 0 : -ENOMEM;

	for (uint32_t i = 0; !result && i < trees->node_count; i++) {
		const struct raw_node *node = &trees->nodes[i];
		const struct ctxprof_context *parent =
			node->parent == RAW_NO_PARENT ? NULL
						      : &contexts[node->parent];

		contexts[i] = (struct ctxprof_context){
			.parent = parent,
			.kind = (enum ctxprof_context_kind)node->kind,
			.callsite = node->callsite,
			.guid = trees->functions[node->function].guid,
			.counters = counters,
			.counter_count = raw_node_width(trees, node),
			.depth = parent ? parent->depth + 1 : 0,
		};
		counters += contexts[i].counter_count;
		if (node->kind <= RAW_LINK_FLAT)
			result = visitor(&contexts[i], data);
	}
	return result;
}

int ctxprof_visit(int (*visitor)(const struct ctxprof_context *context,
				 void *data),
		  void *data)
{
	struct rt_dump dump;
	int result;

	if (!rt_module_ready())
		return -ENOMEM;
	result = rt_host->snapshot(&dump) ?: visit(&dump, visitor, data);
	rt_arena_release(&dump.arena);
	return result;
}
