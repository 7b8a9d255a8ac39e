/* Writing indexed profiles. */
#include "store/format/export_mark.h"
#include "store/format/instrprof/memprof.h"
#include "store/format/instrprof/output.h"
#include "store/format/instrprof/summary.h"
#include "store/format/instrprof/version.h"

#include <stdlib.h>

/* Offsets in the header, of the offsets of sections. */
enum {
	BUCKETS = 32,
	MEMPROF = 40,
	IDS = 48,
	TRACES = 56,
	VTABLES = 64
};

/* The first release that reads the newest memory profiles. */
#define MEMPROF_CALLEES_RELEASE 21

struct profdata_writer {
	struct instrprof_selection selection;
	const struct profile *profile;
	unsigned version;
	uint64_t mark;
	struct buffer file;
};

static void put_bitmap(struct profdata_writer *writer, uint32_t context,
		       uint32_t size)
{
	struct instrprof_tallies tallies =
		instrprof_tallies_of(writer->profile, context);
	struct buffer *file = &writer->file;
	const bool packed = writer->version >= INDEXED_PACKED;
	const size_t start = file->size;

	buffer_put64(file, size);
	for (uint32_t i = 0; i < size; i++) {
		const uint8_t byte = instrprof_tallies_byte(&tallies, i);

		if (packed)
			buffer_put(file, &byte, 1);
		else
			buffer_put64(file, byte);
	}
	if (packed) {
		instrprof_pad(file, start);
		buffer_put64(file, 0); /* which GPU blocks diverge */
	}
}

static void put_sites(struct profdata_writer *writer,
		      struct instrprof_tallies *tallies, uint32_t kind,
		      uint32_t sites)
{
	struct instrprof_selection *selection = &writer->selection;
	struct buffer *file = &writer->file;
	size_t sizes;

	buffer_put32(file, kind);
	buffer_put32(file, sites);
	sizes = file->size;
	instrprof_put_zeros(file, sites + instrprof_padding(sites));
	for (uint32_t site = 0; site < sites && !file->failed; site++) {
		instrprof_selection_site(selection, tallies, kind, site);
		file->data[sizes + site] = (uint8_t)selection->values.count;
		array_each(value, &selection->values) {
			buffer_put64(file, value->target);
			buffer_put64(file, value->count);
		}
	}
}

static void put_values(struct profdata_writer *writer, uint32_t context,
		       const struct function *function)
{
	const uint32_t kinds = writer->selection.value_kinds;
	const uint64_t used = instrprof_selection_value_kinds(function, kinds);
	struct instrprof_tallies tallies =
		instrprof_tallies_of(writer->profile, context);
	const size_t start = instrprof_put_blank(&writer->file);

	for (uint32_t kind = 0; kind < kinds; kind++)
		if (function->value_sites[kind])
			put_sites(writer, &tallies, kind,
				  function->value_sites[kind]);
	instrprof_patch(&writer->file, start,
			used << 32 | (writer->file.size - start));
}

static void put_record(struct profdata_writer *writer, uint32_t context)
{
	const struct profile *profile = writer->profile;
	const struct node *node = &profile->nodes.items[context];
	const struct function *function = node_function(profile, node);
	const uint64_t *cells = node_cells(profile, node);
	uint8_t *to = buffer_extend(&writer->file,
				    16 + 8 * (size_t)function->counters);

	if (!to)
		return;
	store64(to, function->shape);
	store64(to + 8, function->counters);
	store64(to + 16, instrprof_selection_first_count(profile, node));
	for (size_t i = 1; i < function->counters; i++)
		store64(to + 16 + 8 * i, cells[i]);
	if (writer->version >= INDEXED_BITMAPS)
		put_bitmap(writer, context, function->bitmap_bytes);
	put_values(writer, context, function);
}

static void put_entry(void *context, size_t entry)
{
	struct profdata_writer *writer = context;
	const struct instrprof_selected *function =
		&writer->selection.functions.items[entry];
	struct buffer *file = &writer->file;
	size_t size, start;

	if (entry + INDEX_AHEAD < writer->selection.functions.count)
		__builtin_prefetch(function[INDEX_AHEAD].name.text);
	buffer_put64(file, function->name.length);
	size = instrprof_put_blank(file);
	buffer_put(file, function->name.text, function->name.length);
	start = file->size;
	for (uint32_t i = 0; i < function->count; i++)
		put_record(
			writer,
			writer->selection.contexts.items[function->first + i]);
	instrprof_patch(file, size, file->size - start);
}

static void put_functions(struct profdata_writer *writer)
{
	const size_t count = writer->selection.functions.count;
	uint64_t *guids = calloc(count + 1, sizeof(*guids));

	if (!guids) {
		writer->file.failed = true;
		return;
	}
	for (size_t i = 0; i < count; i++)
		guids[i] = writer->selection.functions.items[i].guid;
	instrprof_patch(&writer->file, BUCKETS,
			instrprof_put_table(&writer->file, guids, count,
					    put_entry, writer));
	free(guids);
}

static void put_binary_ids(struct profdata_writer *writer)
{
	struct buffer *file = &writer->file;
	const size_t size = instrprof_put_blank(file), start = file->size;
	struct metadata_entry id;
	size_t at = 0;

	while (metadata_next(writer->profile->metadata, METADATA_BINARY_ID, &at,
			     &id)) {
		buffer_put64(file, id.key[1]);
		metadata_entry_put_bytes(&id, file);
		instrprof_pad(file, start);
	}
	instrprof_patch(file, size, file->size - start);
}

static void put_vtables(struct profdata_writer *writer)
{
	struct buffer names = { 0 };
	struct metadata_entry vtable;
	size_t at = 0;

	while (!writer->selection.options->without_vtable_names &&
	       metadata_next(writer->profile->metadata, METADATA_VTABLE, &at,
			     &vtable)) {
		const struct span name =
			names_get(&writer->profile->names, vtable.key[0]);

		if (!name.text)
			continue;
		if (names.size)
			buffer_put(&names, "\1", 1);
		buffer_put(&names, name.text, name.length);
	}
	instrprof_put_strings(&writer->file, &names);
	buffer_release(&names);
}

static void put_traces(struct profdata_writer *writer)
{
	const struct instrprof_selection *selection = &writer->selection;

	buffer_put64(&writer->file, selection->traces.count);
	buffer_put64(&writer->file, selection->traces_seen);
	for (size_t i = 0; i < selection->traces.count; i++) {
		const struct instrprof_selected_trace *trace =
			&selection->traces.items[i];

		buffer_put64(&writer->file, trace->weight);
		buffer_put64(&writer->file, trace->length);
		for (size_t j = 0; j < trace->length; j++)
			buffer_put64(&writer->file, trace->guids[j]);
	}
}

/* Whether a profile has callees or data accesses. */
static bool needs_newest_memprof(const struct metadata *metadata)
{
	struct memprof_site site;
	size_t at = 0;

	while (memprof_next(metadata, METADATA_CALL_SITE, &at, &site))
		if (site.callee_count)
			return true;
	return memprof_has_data(metadata);
}

static void put_memprof(struct profdata_writer *writer)
{
	const struct metadata *metadata = writer->profile->metadata;
	const struct instrprof_options *options = writer->selection.options;
	const bool needed = needs_newest_memprof(metadata);
	bool newest = needed || writer->version > INDEXED_VTABLES;

	if (options->memprof_version)
		newest = options->memprof_version == MEMPROF_NEWEST;
	else if (options->release)
		newest = options->release >= MEMPROF_CALLEES_RELEASE;
	if (needed && !newest)
		instrprof_selection_note(
			&writer->selection,
			"left out the memory profile's callees and data "
			"accesses, which need LLVM %d",
			MEMPROF_CALLEES_RELEASE);
	memprof_write(metadata, newest ? MEMPROF_NEWEST : MEMPROF_ARRAYS,
		      options->memprof_brief, &writer->file);
}

static void put_section(struct profdata_writer *writer, size_t field,
			void (*put)(struct profdata_writer *writer))
{
	instrprof_pad(&writer->file, 0);
	instrprof_patch(&writer->file, field, writer->file.size);
	put(writer);
}

static size_t header_size(unsigned version)
{
	return version >= INDEXED_VTABLES      ? VTABLES + 8
	       : version >= INDEXED_TRACES     ? VTABLES
	       : version >= INDEXED_BINARY_IDS ? TRACES
	       : version >= INDEXED_MEMPROF    ? IDS
					       : MEMPROF;
}

static void put_file(struct profdata_writer *writer)
{
	const struct instrprof_selection *selection = &writer->selection;
	struct buffer *file = &writer->file;
	uint64_t kind = writer->profile->series.kind & ~(uint32_t)KIND_SECTIONS;

	if (metadata_has_memprof(writer->profile->metadata)) {
		if (writer->version >= INDEXED_VTABLES)
			kind |= KIND_MEMPROF;
		else
			instrprof_selection_note(
				selection, "left out the memory profile, which "
					   "is written for LLVM 19 and later");
	}
	if (selection->traces.count)
		kind |= KIND_TEMPORAL;
	buffer_put64(file, INDEXED_MAGIC);
	buffer_put64(file, kind << INSTRPROF_KIND_SHIFT | writer->version);
	buffer_put64(file, writer->mark);
	instrprof_put_zeros(file, header_size(writer->version) - 24);
	instrprof_put_summary(file, selection, false);
	if (kind & KIND_CSIR)
		instrprof_put_summary(file, selection, true);
	put_functions(writer);
	if (kind & KIND_MEMPROF)
		put_section(writer, MEMPROF, put_memprof);
	if (writer->version >= INDEXED_BINARY_IDS)
		put_section(writer, IDS, put_binary_ids);
	if (writer->version >= INDEXED_VTABLES)
		put_section(writer, VTABLES, put_vtables);
	if (kind & KIND_TEMPORAL)
		put_section(writer, TRACES, put_traces);
}

enum ctxprof_status profdata_write(const struct profile *sorted,
				   const struct instrprof_options *options,
				   FILE *out, struct ctxprof_error *err)
{
	struct profdata_writer writer = { .profile = sorted,
					  .mark = options->marked ? EXPORT_MARK
								  : 0 };
	enum ctxprof_status status;

	TRY(instrprof_version(sorted, options, &writer.version, err));
	status = instrprof_selection_init(&writer.selection, sorted, options,
					  writer.version, err);
	if (status)
		goto done;
	put_file(&writer);
	if (writer.file.failed)
		status = fail_nomem(err);
	else
		fwrite(writer.file.data, 1, writer.file.size, out);
done:
	instrprof_selection_release(&writer.selection);
	buffer_release(&writer.file);
	return status;
}
