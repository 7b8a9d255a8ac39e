/*
 * Reading what the runtime of -fmemory-profile writes: one dump or several,
 * each with the modules of the process, the measurements of each allocating
 * call stack, and the addresses of those stacks.
 */
#include "base/sort.h"
#include "store/format/format.h"
#include "store/format/instrprof/memprof.h"
#include "store/format/instrprof/symfile.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC UINT64_C(0xff6d70726f667281)
#define ID_ROOM 32 /* bytes */

/* What each version brought. */
enum {
	OLDEST = 3,
	WITH_HISTOGRAMS, /* which an indexed file does not keep */
	WITH_SHORT_HISTOGRAMS,
	NEWEST = WITH_SHORT_HISTOGRAMS
};

/* The last two fields are the histogram's length, and its address. */
#define HISTOGRAM_FIELD (MEMPROF_FIELDS - 2)

#define FRAME_WORDS (sizeof(struct memprof_frame) / sizeof(uint64_t))

/* Code whose symbol file we have. */
struct memprof_module {
	uint64_t start, end, base;
	struct symfile symfile;
};

struct memprof_dump {
	struct profile *profile;
	struct symfile_set *symfiles;
	uint64_t version;
	ARRAY(struct memprof_module) modules;
	keyed_array stacks;  /* by id, their offsets */
	keyed_array callers; /* addresses; 1 unless only ever an allocation */
	ARRAY(uint64_t) key; /* a function, then frames */
	uint64_t frames;     /* in all entries so far */
};

static enum ctxprof_status read_modules(struct memprof_dump *dump,
					struct instrprof_input in)
{
	char first[MAX_BUILD + 1] = "", build[MAX_BUILD + 1];

	dump->modules.count = 0;
	for (uint64_t left = instrprof_take(&in, 8); left; left--) {
		struct memprof_module module;
		const uint8_t *id;
		uint64_t size;

		module.start = instrprof_take(&in, 8);
		module.end = instrprof_take(&in, 8);
		module.base = instrprof_take(&in, 8);
		size = instrprof_take(&in, 8);
		id = instrprof_rest(&in).data;
		if (!instrprof_skip(&in, 1, ID_ROOM) || size > ID_ROOM)
			return instrprof_corrupt(
				&in, "expected a build id of at most %d bytes",
				ID_ROOM);
		if (!size)
			continue;
		format_hex(build, id, size);
		if (!*first)
			memcpy(first, build, sizeof(first));
		TRY(symfile_set_find(dump->symfiles, build, &module.symfile,
				     in.err));
		if (!instrprof_left(&module.symfile.lines))
			continue;
		if (!array_push(&dump->modules, module))
			return fail_nomem(in.err);
		if (!*dump->profile->series.build)
			memcpy(dump->profile->series.build, build,
			       2 * size + 1);
	}
	TRY(instrprof_status(&in));
	if (!dump->modules.count)
		return symfile_missing("a raw memory profile", first, in.err);
	return CTXPROF_OK;
}

static enum ctxprof_status index_stacks(struct memprof_dump *dump,
					struct instrprof_input in)
{
	dump->stacks.count = 0;
	for (uint64_t left = instrprof_take(&in, 8); left; left--) {
		const uint64_t id = instrprof_take(&in, 8);
		const struct keyed stack = { id, in.cursor.offset };

		if (!instrprof_skip(&in, instrprof_take(&in, 8), 8))
			return CTXPROF_CORRUPT;
		if (!array_push(&dump->stacks, stack))
			return fail_nomem(in.err);
	}
	if (!sort_keyed(dump->stacks.items, dump->stacks.count))
		return fail_nomem(in.err);
	return instrprof_status(&in);
}

static enum ctxprof_status claim_frames(struct memprof_dump *dump, size_t count,
					struct ctxprof_error *err)
{
	dump->frames += count;
	return check_limit("frames in the call stacks of all sites",
			   dump->frames, MEMPROF_MAX_FRAMES, err);
}

/* Appends to the key the frames at an address, the innermost first. */
static enum ctxprof_status symbolize(struct memprof_dump *dump,
				     uint64_t address,
				     struct ctxprof_error *err)
{
	const struct symfile *symfile = NULL;
	struct symfile_scope scope;
	struct symfile_line at;

	array_each(module, &dump->modules)
		if (address >= module->start && address <= module->end &&
		    symfile_line_at(&module->symfile, address - module->base,
				    &at))
			symfile = &module->symfile;
	for (; symfile && at.scope != NO_INDEX; at.scope = scope.parent) {
		if (!symfile_scope(symfile, at.scope, &scope))
			return fail(err, CTXPROF_CORRUPT,
				    "the binary's symbol file is damaged");
		TRY(claim_frames(dump, 1, err));
		if (!array_push(&dump->key, scope.guid) ||
		    !array_push(&dump->key, at.line - scope.first_line) ||
		    !array_push(&dump->key, at.column) ||
		    !array_push(&dump->key, scope.parent != NO_INDEX))
			return fail_nomem(err);
		at.line = scope.call_line;
		at.column = scope.call_column;
	}
	return CTXPROF_OK;
}

/*
 * Gives the key's site to the function of each frame, from the `first` to the
 * one that is not inlined, since any of them may be compiled on its own.
 */
static enum ctxprof_status add_sites(struct memprof_dump *dump,
				     struct metadata_entry entry, size_t first,
				     struct ctxprof_error *err)
{
	const struct memprof_frame *frames = (void *)(dump->key.items + 1);
	const size_t count = dump->key.count / FRAME_WORDS;

	entry.key = dump->key.items;
	entry.key_count = dump->key.count;
	for (size_t i = first; i < count && (!i || frames[i - 1].inlined);
	     i++) {
		dump->key.items[0] = frames[i].function;
		TRY(claim_frames(dump, count, err));
		if (!metadata_add(&dump->profile->metadata, &entry))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

/* Makes the key that of a stack. Addresses without a line are left out. */
static enum ctxprof_status read_stack(struct memprof_dump *dump,
				      struct instrprof_input in)
{
	dump->key.count = 1;
	for (uint64_t left = instrprof_take(&in, 8); left; left--) {
		const struct keyed caller = { instrprof_take(&in, 8),
					      dump->key.count > 1 };

		TRY(claim_frames(dump, 1, in.err));
		TRY(symbolize(dump, caller.key, in.err));
		if (!array_push(&dump->callers, caller))
			return fail_nomem(in.err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_allocation(struct memprof_dump *dump,
					   struct instrprof_input *in)
{
	const uint64_t id = instrprof_take(in, 8);
	const struct keyed *stack = keys_find(&dump->stacks, id);
	uint64_t values[1 + MEMPROF_FIELDS] = { (1 << MEMPROF_FIELDS) - 1 };

	if (!stack)
		return instrprof_corrupt(
			in, "call stack id 0x%" PRIx64 " has no call stack",
			id);
	for (size_t i = 0; i < HISTOGRAM_FIELD; i++)
		values[1 + i] = instrprof_take(in, memprof_fields[i].size);
	if (dump->version >= WITH_HISTOGRAMS) {
		const uint64_t length = instrprof_take(in, 4);

		instrprof_skip(in, 1, 8);
		instrprof_skip(in, length,
			       dump->version >= WITH_SHORT_HISTOGRAMS ? 2 : 8);
	}
	TRY(instrprof_status(in));
	TRY(read_stack(dump, instrprof_seek(in, stack->value, "call stack")));
	return add_sites(
		dump,
		(struct metadata_entry){ .type = METADATA_ALLOCATION,
					 .values = values,
					 .value_count = ARRAY_LENGTH(values) },
		0, in->err);
}

/* The innermost frame of a stack is no call site, but those around it are. */
static enum ctxprof_status add_call_sites(struct memprof_dump *dump,
					  struct ctxprof_error *err)
{
	const struct keyed *callers = dump->callers.items;
	const size_t count = dump->callers.count;

	if (!sort_keyed(dump->callers.items, count))
		return fail_nomem(err);
	for (size_t first = 0, end = 0; first < count; first = end) {
		bool calls = false;

		while (end < count && callers[end].key == callers[first].key)
			calls |= callers[end++].value;
		dump->key.count = 1;
		TRY(symbolize(dump, callers[first].key, err));
		TRY(add_sites(
			dump,
			(struct metadata_entry){ .type = METADATA_CALL_SITE },
			!calls, err));
	}
	dump->callers.count = 0;
	return CTXPROF_OK;
}

static enum ctxprof_status read_dump(struct memprof_dump *dump,
				     struct instrprof_input *file)
{
	const size_t start = file->cursor.offset;
	struct instrprof_input in = *file, whole, modules, allocations, stacks;
	uint64_t count;

	if (instrprof_take(&in, 8) != MAGIC)
		return instrprof_corrupt(
			&in, "expected another profile or the end of the file");
	dump->version = instrprof_take(&in, 8);
	if (dump->version < OLDEST || dump->version > NEWEST)
		return instrprof_fail(
			&in, CTXPROF_UNSUPPORTED,
			"expected version %d to %d of a raw memory profile, "
			"found %" PRIu64 "; index it with the llvm-profdata "
			"of its compiler",
			OLDEST, NEWEST, dump->version);
	whole = instrprof_section(file, 1, instrprof_take(&in, 8), "dump");
	TRY(instrprof_status(&whole));
	modules = instrprof_seek(
		&whole, count_add(start, instrprof_take(&in, 8)), "modules");
	allocations =
		instrprof_seek(&whole, count_add(start, instrprof_take(&in, 8)),
			       "allocations");
	stacks =
		instrprof_seek(&whole, count_add(start, instrprof_take(&in, 8)),
			       "call stacks");
	if (instrprof_status(&in) || file->cursor.offset < in.cursor.offset)
		return instrprof_corrupt(&in, "expected the size of a dump");
	count = instrprof_take(&allocations, 8);
	if (!count) /* so it needs no binary */
		return instrprof_status(&allocations);
	TRY(read_modules(dump, modules));
	TRY(index_stacks(dump, stacks));
	while (count--)
		TRY(read_allocation(dump, &allocations));
	return add_call_sites(dump, in.err);
}

static bool matches(struct bytes bytes)
{
	return bytes.size >= 8 && load64(bytes.data) == MAGIC;
}

static enum ctxprof_status read_memprof(struct format_reader *reader,
					void **state, struct bytes bytes,
					struct ctxprof_error *err)
{
	struct instrprof_input file = { .cursor.bytes = bytes,
					.section = "header",
					.err = err };
	struct memprof_dump dump = {
		.profile = format_reader_blank(reader),
		.symfiles = format_reader_options(reader)->symfiles,
	};
	enum ctxprof_status status = CTXPROF_OK;

	(void)state;
	if (!dump.profile || !array_push(&dump.key, 0))
		return fail_nomem(err);
	dump.profile->series.kind = KIND_MEMPROF;
	while (!status && instrprof_left(&file))
		status = read_dump(&dump, &file);
	if (!status && !metadata_seal(dump.profile->metadata))
		status = fail_nomem(err);
	if (!status && dump.modules.count && profile_is_blank(dump.profile))
		status = fail(err, CTXPROF_CORRUPT,
			      "no allocation comes from code with debug "
			      "information; compile with -g or with -gmlt "
			      "-fdebug-info-for-profiling");
	free(dump.modules.items);
	free(dump.stacks.items);
	free(dump.callers.items);
	free(dump.key.items);
	return status;
}

const struct format format_memprof = {
	.name = "memprofraw",
	.matches = matches,
	.read = read_memprof,
};
