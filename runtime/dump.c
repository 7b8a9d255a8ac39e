#include "runtime/dump.h"
#include "runtime/blank.h"
#include "runtime/identity.h"
#include "runtime/tables.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>

#include "runtime/continuous.h"
#include "runtime/roots.h"
#include "runtime/settings.h"

/* A sum that outlasts the dump that made it. */
struct dump_kept {
	struct raw_profile profile;
	struct rt_arena arena;
};

static struct history {
	struct dump_kept written; /* by all dumps so far, or discarded */
	struct dump_kept reset;
	struct dump_kept merged; /* from buffers, as if by one more thread */
	uint64_t written_ns;
	bool ended;

	/*
	 * The live file and the next dump hold the same counts, so they have
	 * one id: a store that is given a copy of the first knows the second.
	 */
	struct id next_id;
} history;

static void start(struct rt_dump *dump)
{
	*dump = (struct rt_dump){
		.memory = rt_arena_memory(&dump->arena),
		.sum.memory = &dump->memory,
	};
}

static bool add_threads(struct raw_sum *sum)
{
	struct raw_live_scan scan = { .sum = sum };

	for (struct rt_tree *tree = rt_trees(); tree; tree = tree->next)
		if (tree == rt_local.tree ? !rt_blank_sum(tree, &scan)
					  : !rt_tree_sum(tree, &scan))
			return false;
	return raw_sum_add(sum, &history.merged.profile);
}

static bool has_any_node(void)
{
	for (const struct rt_tree *tree = rt_trees(); tree; tree = tree->next)
		if (load_relaxed(&tree->node_count))
			return true;
	return history.merged.profile.trees.node_count;
}

static bool keep(struct dump_kept *kept, const struct raw_sum *sum)
{
	struct raw_memory memory = rt_arena_memory(&kept->arena);

	return raw_sum_copy(&kept->profile, sum, &memory);
}

static void swap(struct dump_kept *a, struct dump_kept *b)
{
	struct dump_kept old = *a;

	*a = *b;
	*b = old;
}

/* Give a profile a new id and the process's series. */
static void describe(struct raw_header *header, uint64_t start_ns)
{
	struct id id;

	rt_new_id(&id);
	memcpy(header->id, &id, sizeof(id));
	header->service = rt_settings.service;
	header->labels = rt_settings.labels;
	header->build = rt_registry_host()->image.build;
	header->build_size = rt_registry_host()->image.build_size;
	header->roots = rt_roots_ways();
	header->end_ns = rt_now();
	header->start_ns =
		start_ns < header->end_ns ? start_ns : header->end_ns;
	header->profiles = 1;
}

/* Turn the dump's sum into a profile of what it has beyond `base`. */
static int finish(struct rt_dump *dump, const struct dump_kept *base)
{
	if (!raw_sum_subtract(&dump->sum, &base->profile) ||
	    !raw_sum_finish(&dump->profile, &dump->sum))
		return -ENOMEM;
	describe(&dump->profile.header, history.written_ns);
	return 0;
}

/* Our private copy of libdeflate allocates from this, under the lock. */
static const struct raw_memory *codec_memory;

static void *codec_allocate(size_t size)
{
	return raw_allocate(codec_memory, size, 1);
}

static void lend_memory_to_codec(struct rt_dump *dump)
{
	codec_memory = &dump->memory;
	libdeflate_set_memory_allocator(codec_allocate, NULL);
}

int rt_dump_encode(struct rt_dump *dump)
{
	void *bytes = raw_allocate(&dump->memory,
				   raw_encode_bound(&dump->profile), 1);
	struct raw_codec *codec = &dump->codec;

	if (!bytes)
		return -ENOMEM;
	lend_memory_to_codec(dump);
	if (!codec->compressor)
		codec->compressor =
			libdeflate_alloc_compressor(RAW_COMPRESSION_LEVEL);
	dump->bytes = bytes;
	dump->size = raw_encode(bytes, &dump->profile,
				codec->compressor ? codec : NULL);
	return 0;
}

int rt_dump_load(struct rt_dump *dump, struct raw_profile *profile,
		 const void *bytes, size_t size)
{
	const struct rt_image *image = &rt_registry_host()->image;
	struct raw_error error;

	lend_memory_to_codec(dump);
	dump->codec.decompressor = libdeflate_alloc_decompressor();
	if (!dump->codec.decompressor)
		return -ENOMEM;
	if (raw_load(profile, bytes, size, &dump->memory, &dump->codec, &error))
		return error.status == RAW_NOMEM ? -ENOMEM : -EBADMSG;
	if (profile->header.kind ||
	    profile->header.build_size != image->build_size ||
	    memcmp(profile->header.build, image->build, image->build_size))
		return -EINVAL;
	return 0;
}

/* Tell the live file that `written` is accounted for, once `dump` is out. */
static void note(const struct dump_kept *written, uint64_t written_ns,
		 const struct rt_dump *dump)
{
	struct raw_profile base = written->profile;
	struct raw_profile merged = history.merged.profile;
	struct rt_dump scratch;
	bool has_failed;

	if (!rt_continuous_is_on())
		return;
	start(&scratch);
	merged.header.service = merged.header.labels = "";
	describe(&base.header, written_ns);
	memcpy(base.header.id, &history.next_id, sizeof(base.header.id));
	has_failed = rt_tables_are_due(true) &&
		     !rt_tables_attach(&base, &scratch.memory);
	rt_continuous_checkpoint(has_failed ? NULL : &base, &merged,
				 dump ? dump->bytes : NULL,
				 dump ? dump->size : 0, &scratch.memory);
	rt_arena_release(&scratch.arena);
}

void rt_dump_checkpoint(void)
{
	note(&history.written, history.written_ns, NULL);
}

static int send(struct rt_dump *dump, struct dump_kept *total,
		int (*deliver)(struct rt_dump *dump, void *context),
		void *context)
{
	uint64_t end_ns = dump->profile.header.end_ns;
	const struct id id = history.next_id;
	int error;

	if (rt_continuous_is_on())
		memcpy(dump->profile.header.id, &id, sizeof(id));
	error = rt_dump_encode(dump);
	if (error)
		return error;
	rt_new_id(&history.next_id);
	note(total, end_ns, dump);
	error = deliver(dump, context);
	rt_continuous_finish_dump(!error);
	if (error) {
		history.next_id = id;
		return error;
	}
	swap(&history.written, total);
	history.written_ns = end_ns;
	return 0;
}

int rt_dump_write(enum rt_occasion occasion,
		  int (*deliver)(struct rt_dump *dump, void *context),
		  void *context)
{
	const bool remember = occasion != RT_LAST || rt_continuous_is_on();
	const bool is_last = occasion >= RT_LEAVING;
	const bool with_tables = rt_tables_are_due(is_last);
	struct dump_kept total = { 0 };
	struct rt_dump dump;
	int error;

	if (history.ended)
		return occasion == RT_ASKED ? -ESHUTDOWN : 0;
	if (is_last && !has_any_node()) {
		history.ended = occasion == RT_LAST;
		return 0;
	}
	start(&dump);
	if (!add_threads(&dump.sum) || (remember && !keep(&total, &dump.sum)) ||
	    (with_tables && !rt_tables_attach(&dump.profile, &dump.memory)))
		error = -ENOMEM;
	else
		error = finish(&dump, &history.written);
	if (error)
		goto done;

	if (occasion == RT_ASKED || dump.profile.trees.node_count ||
	    (with_tables && rt_tables_are_owed())) {
		error = send(&dump, &total, deliver, context);
		if (!error)
			rt_tables_note(&dump.profile, is_last);
	} else if (occasion == RT_PERIODIC) {
		history.written_ns = dump.profile.header.end_ns;
		rt_dump_checkpoint();
	}
	history.ended = occasion == RT_LAST && !error;
done:
	rt_arena_release(&total.arena);
	rt_arena_release(&dump.arena);
	return error;
}

static int read_counts(struct rt_dump *dump, const struct dump_kept *base)
{
	struct rt_signal_guard guard;
	int error;

	start(dump);
	if (!rt_lock(&guard, 0))
		return -EDEADLK;
	error = add_threads(&dump->sum) ? finish(dump, base) : -ENOMEM;
	if (!error && base == &history.written)
		error = rt_tables_attach(&dump->profile, &dump->memory)
				? rt_dump_encode(dump)
				: -ENOMEM;
	rt_unlock(&guard);
	return error;
}

size_t rt_dump_size(void)
{
	struct rt_dump dump;
	int error = read_counts(&dump, &history.written);

	rt_arena_release(&dump.arena);
	return error ? 0 : dump.size + dump.size / 4 + 4096;
}

int rt_dump_snapshot(struct rt_dump *dump)
{
	int error = read_counts(dump, &history.reset);

	if (!error && !raw_unpack(&dump->profile, &dump->memory))
		error = -ENOMEM;
	return error;
}

int rt_dump_reset(bool discard)
{
	struct dump_kept reset = { 0 }, written = { 0 };
	struct rt_signal_guard guard;
	struct rt_dump dump;
	int error = 0;

	if (!rt_lock(&guard, 0))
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
		history.written_ns = rt_now();
		rt_new_id(&history.next_id);
		rt_dump_checkpoint();
	}
done:
	rt_arena_release(&reset.arena);
	rt_arena_release(&written.arena);
	rt_arena_release(&dump.arena);
	rt_unlock(&guard);
	return error;
}

int rt_dump_merge(const void *buffer, size_t size, bool apply)
{
	struct raw_profile profile;
	struct rt_signal_guard guard;
	struct rt_dump dump;
	struct dump_kept merged = { 0 };
	int error;

	if (!rt_lock(&guard, 0))
		return -EDEADLK;
	start(&dump);
	error = rt_dump_load(&dump, &profile, buffer, size);
	if (error || !apply)
		goto done;
	if (!raw_sum_add(&dump.sum, &history.merged.profile) ||
	    !raw_sum_add(&dump.sum, &profile) || !keep(&merged, &dump.sum)) {
		error = -ENOMEM;
		goto done;
	}
	swap(&history.merged, &merged);
	rt_dump_checkpoint();
done:
	rt_arena_release(&merged.arena);
	rt_arena_release(&dump.arena);
	rt_unlock(&guard);
	return error;
}

/* Another thread may have been changing the history at a fork: free nothing. */
void rt_dump_begin(void)
{
	history = (struct history){
		.written_ns = rt_now(),
	};
	rt_new_id(&history.next_id);
	rt_dump_checkpoint();
}
