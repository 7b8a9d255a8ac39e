#include "runtime/dump.h"

#include <errno.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "runtime/continuous.h"
#include "runtime/module.h"
#include "runtime/process.h"
#include "runtime/roots.h"
#include "runtime/settings.h"

/* A sum that outlasts the dump that made it. */
struct kept {
	struct ctxprof_raw_profile profile;
	struct ctxprof_arena arena;
};

static struct history {
	struct kept written; /* by all dumps so far, or discarded */
	struct kept reset;
	struct kept merged; /* from buffers; it counts as one more thread */
	uint64_t written_ns;
	bool ended;
} history;

static void start(struct ctxprof_dump *dump)
{
	*dump = (struct ctxprof_dump){
		.memory = ctxprof_arena_memory(&dump->arena),
		.sum.memory = &dump->memory,
	};
}

static bool add_threads(struct ctxprof_raw_sum *sum)
{
	struct ctxprof_live_scan scan = { .sum = sum };

	for (struct ctxprof_tree *tree = ctxprof_trees(); tree;
	     tree = tree->next)
		if (!ctxprof_tree_sum(tree, &scan))
			return false;
	return ctxprof_raw_sum_add(sum, &history.merged.profile);
}

static bool keep(struct kept *kept, const struct ctxprof_raw_sum *sum)
{
	struct ctxprof_raw_memory memory = ctxprof_arena_memory(&kept->arena);

	return ctxprof_raw_sum_copy(&kept->profile, sum, &memory);
}

static void swap(struct kept *a, struct kept *b)
{
	struct kept old = *a;

	*a = *b;
	*b = old;
}

/* Give a profile a new id, the process's series and the unwritten tables. */
static bool describe(struct ctxprof_raw_profile *profile,
		     const struct ctxprof_raw_memory *memory, uint64_t start_ns)
{
	struct ctxprof_raw_header *header = &profile->header;
	const struct ctxprof_module *module;
	struct ctxprof_raw_extra *tables;
	size_t count = 0;

	ctxprof_new_id(header->id);
	header->service = ctxprof_settings.service;
	header->labels = ctxprof_settings.labels;
	header->build = ctxprof_this_module->image.build;
	header->build_size = ctxprof_this_module->image.build_size;
	header->roots = ctxprof_roots_ways();
	header->end_ns = ctxprof_clock_ns(CLOCK_REALTIME);
	header->start_ns =
		start_ns < header->end_ns ? start_ns : header->end_ns;
	header->profiles = 1;

	for (module = ctxprof_modules(); module; module = module->next)
		count++;
	tables = ctxprof_raw_allocate(memory, count, sizeof(*tables));
	if (!tables)
		return false;
	profile->extras = tables;
	for (module = ctxprof_modules(); module; module = module->next)
		if (module->table_size && !module->table_written)
			tables[profile->extra_count++] =
				(struct ctxprof_raw_extra){
					CTXPROF_RAW_TABLE, module->id,
					module->table, module->table_size
				};
	return true;
}

/* Turn the dump's sum into a profile of what it has beyond `base`. */
static int finish(struct ctxprof_dump *dump, const struct kept *base)
{
	if (!ctxprof_raw_sum_subtract(&dump->sum, &base->profile) ||
	    !ctxprof_raw_sum_finish(&dump->profile, &dump->sum) ||
	    !describe(&dump->profile, &dump->memory, history.written_ns))
		return -ENOMEM;
	return 0;
}

int ctxprof_dump_encode(struct ctxprof_dump *dump)
{
	void *bytes = ctxprof_raw_allocate(
		&dump->memory, ctxprof_raw_encode_bound(&dump->profile), 1);

	if (!dump->compressor) {
		void *space = ctxprof_raw_allocate(&dump->memory,
						   CTXPROF_RAW_ZSTD_SIZE, 1);

		if (space)
			dump->compressor = ZSTD_initStaticCCtx(
				space, CTXPROF_RAW_ZSTD_SIZE);
	}
	if (!bytes)
		return -ENOMEM;
	dump->bytes = bytes;
	dump->size =
		ctxprof_raw_encode(bytes, &dump->profile, dump->compressor);
	return 0;
}

int ctxprof_dump_load(struct ctxprof_dump *dump,
		      struct ctxprof_raw_profile *profile, const void *bytes,
		      size_t size)
{
	const struct ctxprof_image *image = &ctxprof_this_module->image;
	size_t needed = ZSTD_estimateDCtxSize();
	void *space = ctxprof_raw_allocate(&dump->memory, needed, 1);
	struct ctxprof_raw_error error;

	if (!space)
		return -ENOMEM;
	if (ctxprof_raw_load(profile, bytes, size, &dump->memory,
			     ZSTD_initStaticDCtx(space, needed), &error))
		return error.status == CTXPROF_RAW_NOMEM ? -ENOMEM : -EBADMSG;
	if (profile->header.kind ||
	    profile->header.build_size != image->build_size ||
	    memcmp(profile->header.build, image->build, image->build_size))
		return -EINVAL;
	return 0;
}

/* Tell the live file that `written` is accounted for, once `dump` is out. */
static void note(const struct kept *written, uint64_t written_ns,
		 const struct ctxprof_dump *dump)
{
	struct ctxprof_raw_profile base = written->profile;
	struct ctxprof_raw_profile merged = history.merged.profile;
	struct ctxprof_dump scratch;

	if (!ctxprof_continuous_is_on())
		return;
	start(&scratch);
	merged.header.service = merged.header.labels = "";
	ctxprof_continuous_note(
		describe(&base, &scratch.memory, written_ns) ? &base : NULL,
		&merged, dump ? dump->bytes : NULL, dump ? dump->size : 0,
		&scratch.memory);
	ctxprof_arena_release(&scratch.arena);
}

static int send(struct ctxprof_dump *dump, struct kept *total,
		int (*deliver)(struct ctxprof_dump *dump, void *context),
		void *context)
{
	uint64_t end_ns = dump->profile.header.end_ns;
	int error = ctxprof_dump_encode(dump);

	if (error)
		return error;
	note(total, end_ns, dump);
	error = deliver(dump, context);
	ctxprof_continuous_settle(!error);
	if (error)
		return error;
	swap(&history.written, total);
	history.written_ns = end_ns;
	for (struct ctxprof_module *module = ctxprof_modules(); module;
	     module = module->next)
		module->table_written = true;
	return 0;
}

int ctxprof_dump_write(enum ctxprof_occasion occasion,
		       int (*deliver)(struct ctxprof_dump *dump, void *context),
		       void *context)
{
	bool remember = occasion != CTXPROF_LAST || ctxprof_continuous_is_on();
	int error = history.ended ? -ESHUTDOWN : 0;
	struct ctxprof_dump dump;
	struct kept total = { 0 };

	if (error)
		return occasion == CTXPROF_ASKED ? error : 0;
	start(&dump);
	if (!add_threads(&dump.sum) || (remember && !keep(&total, &dump.sum)))
		error = -ENOMEM;
	else
		error = finish(&dump, &history.written);
	if (error)
		goto done;

	if (occasion == CTXPROF_ASKED || dump.profile.trees.node_count) {
		error = send(&dump, &total, deliver, context);
	} else if (occasion == CTXPROF_PERIODIC) {
		history.written_ns = dump.profile.header.end_ns;
		note(&history.written, history.written_ns, NULL);
	}
	if (occasion == CTXPROF_LAST && !error) {
		history.ended = true;
		/* What other threads count from here on is left to recovery. */
		if (ctxprof_thread_is_alone())
			ctxprof_continuous_remove();
	}
done:
	ctxprof_arena_release(&total.arena);
	ctxprof_arena_release(&dump.arena);
	return error;
}

static int read_counts(struct ctxprof_dump *dump, const struct kept *base)
{
	struct ctxprof_shield shield;
	int error;

	start(dump);
	if (!ctxprof_lock(&shield, 0))
		return -EDEADLK;
	error = add_threads(&dump->sum) ? finish(dump, base) : -ENOMEM;
	if (!error && base == &history.written)
		error = ctxprof_dump_encode(dump);
	ctxprof_unlock(&shield);
	return error;
}

size_t ctxprof_dump_size(void)
{
	struct ctxprof_dump dump;
	int error = read_counts(&dump, &history.written);

	ctxprof_arena_release(&dump.arena);
	return error ? 0 : dump.size + dump.size / 4 + 4096;
}

int ctxprof_dump_snapshot(struct ctxprof_dump *dump)
{
	int error = read_counts(dump, &history.reset);

	if (!error && !ctxprof_raw_unpack(&dump->profile, &dump->memory))
		error = -ENOMEM;
	return error;
}

int ctxprof_dump_reset(bool discard)
{
	struct kept reset = { 0 }, written = { 0 };
	struct ctxprof_shield shield;
	struct ctxprof_dump dump;
	int error = 0;

	if (!ctxprof_lock(&shield, 0))
		return -EDEADLK;
	start(&dump);
	if (!add_threads(&dump.sum) || !keep(&reset, &dump.sum) ||
	    (discard && !keep(&written, &dump.sum))) {
		error = -ENOMEM;
		goto done;
	}
	swap(&history.reset, &reset);
	if (discard) {
		swap(&history.written, &written);
		history.written_ns = ctxprof_clock_ns(CLOCK_REALTIME);
		note(&history.written, history.written_ns, NULL);
	}
done:
	ctxprof_arena_release(&reset.arena);
	ctxprof_arena_release(&written.arena);
	ctxprof_arena_release(&dump.arena);
	ctxprof_unlock(&shield);
	return error;
}

int ctxprof_dump_merge(const void *buffer, size_t size, bool apply)
{
	struct ctxprof_raw_profile profile;
	struct ctxprof_shield shield;
	struct ctxprof_dump dump;
	struct kept merged = { 0 };
	int error;

	if (!ctxprof_lock(&shield, 0))
		return -EDEADLK;
	start(&dump);
	error = ctxprof_dump_load(&dump, &profile, buffer, size);
	if (error || !apply)
		goto done;
	if (!ctxprof_raw_sum_add(&dump.sum, &history.merged.profile) ||
	    !ctxprof_raw_sum_add(&dump.sum, &profile) ||
	    !keep(&merged, &dump.sum)) {
		error = -ENOMEM;
		goto done;
	}
	swap(&history.merged, &merged);
	note(&history.written, history.written_ns, NULL);
done:
	ctxprof_arena_release(&merged.arena);
	ctxprof_arena_release(&dump.arena);
	ctxprof_unlock(&shield);
	return error;
}

int ctxprof_dump_note_header(void)
{
	struct ctxprof_shield shield;

	if (!ctxprof_lock(&shield, 0))
		return -EDEADLK;
	note(&history.written, history.written_ns, NULL);
	ctxprof_unlock(&shield);
	return 0;
}

/* Another thread may have been changing the history at a fork: free nothing. */
void ctxprof_dump_begin(void)
{
	history = (struct history){
		.written_ns = ctxprof_clock_ns(CLOCK_REALTIME),
	};
	note(&history.written, history.written_ns, NULL);
}
