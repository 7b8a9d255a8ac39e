/* Writing indexed profiles. */
#include "store/format/llvm/memprof.h"
#include "store/format/llvm/output.h"
#include "store/format/llvm/summary.h"
#include "store/format/llvm/version.h"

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

struct writer {
	struct ctxprof_selection selection;
	const struct ctxprof_profile *profile;
	unsigned version;
	struct ctxprof_buffer file;
};

static void put_bitmap(struct writer *writer, uint32_t context, uint32_t size)
{
	struct ctxprof_tallies tallies =
		ctxprof_tallies_of(writer->profile, context);
	struct ctxprof_buffer *file = &writer->file;
	const bool packed = writer->version >= CTXPROF_INDEXED_PACKED;
	const size_t start = file->size;

	ctxprof_put64(file, size);
	for (uint32_t i = 0; i < size; i++) {
		const uint8_t byte = ctxprof_tallies_byte(&tallies, i);

		if (packed)
			ctxprof_put(file, &byte, 1);
		else
			ctxprof_put64(file, byte);
	}
	if (packed) {
		ctxprof_llvm_pad(file, start);
		ctxprof_put64(file, 0); /* which GPU blocks diverge */
	}
}

static void put_sites(struct writer *writer, struct ctxprof_tallies *tallies,
		      uint32_t kind, uint32_t sites)
{
	struct ctxprof_selection *selection = &writer->selection;
	struct ctxprof_buffer *file = &writer->file;
	size_t sizes;

	ctxprof_put32(file, kind);
	ctxprof_put32(file, sites);
	sizes = file->size;
	ctxprof_llvm_put_zeros(file, sites + ctxprof_llvm_padding(sites));
	for (uint32_t site = 0; site < sites && !file->failed; site++) {
		ctxprof_selection_site(selection, tallies, kind, site);
		file->data[sizes + site] = (uint8_t)selection->values.count;
		ctxprof_array_each(value, &selection->values) {
			ctxprof_put64(file, value->target);
			ctxprof_put64(file, value->count);
		}
	}
}

static void put_values(struct writer *writer, uint32_t context,
		       const struct ctxprof_function *function)
{
	const uint32_t kinds = writer->selection.value_kinds;
	const uint64_t used = ctxprof_selection_value_kinds(function, kinds);
	struct ctxprof_tallies tallies =
		ctxprof_tallies_of(writer->profile, context);
	const size_t start = ctxprof_llvm_put_blank(&writer->file);

	for (uint32_t kind = 0; kind < kinds; kind++)
		if (function->value_sites[kind])
			put_sites(writer, &tallies, kind,
				  function->value_sites[kind]);
	ctxprof_llvm_patch(&writer->file, start,
			   used << 32 | (writer->file.size - start));
}

static void put_record(struct writer *writer, uint32_t context)
{
	const struct ctxprof_profile *profile = writer->profile;
	const struct ctxprof_node *node = &profile->nodes.items[context];
	const struct ctxprof_function *function =
		ctxprof_node_function(profile, node);
	const uint64_t *cells = ctxprof_node_cells(profile, node);
	uint8_t *to = ctxprof_buffer_extend(
		&writer->file, 16 + 8 * (size_t)function->counters);

	if (!to)
		return;
	ctxprof_store64(to, function->shape);
	ctxprof_store64(to + 8, function->counters);
	ctxprof_store64(to + 16, ctxprof_selection_first_count(profile, node));
	for (size_t i = 1; i < function->counters; i++)
		ctxprof_store64(to + 16 + 8 * i, cells[i]);
	if (writer->version >= CTXPROF_INDEXED_BITMAPS)
		put_bitmap(writer, context, function->bitmap_bytes);
	put_values(writer, context, function);
}

static void put_entry(void *context, size_t entry)
{
	struct writer *writer = context;
	const struct ctxprof_selected *function =
		&writer->selection.functions.items[entry];
	struct ctxprof_buffer *file = &writer->file;
	size_t size, start;

	ctxprof_put64(file, function->name.length);
	size = ctxprof_llvm_put_blank(file);
	ctxprof_put(file, function->name.text, function->name.length);
	start = file->size;
	for (uint32_t i = 0; i < function->count; i++)
		put_record(
			writer,
			writer->selection.contexts.items[function->first + i]);
	ctxprof_llvm_patch(file, size, file->size - start);
}

static void put_functions(struct writer *writer)
{
	const size_t count = writer->selection.functions.count;
	uint64_t *guids = calloc(count + 1, sizeof(*guids));

	if (!guids) {
		writer->file.failed = true;
		return;
	}
	for (size_t i = 0; i < count; i++)
		guids[i] = writer->selection.functions.items[i].guid;
	ctxprof_llvm_patch(&writer->file, BUCKETS,
			   ctxprof_llvm_put_table(&writer->file, guids, count,
						  put_entry, writer));
	free(guids);
}

static void put_binary_ids(struct writer *writer)
{
	struct ctxprof_buffer *file = &writer->file;
	const size_t size = ctxprof_llvm_put_blank(file), start = file->size;
	struct ctxprof_fact id;
	size_t at = 0;

	while (ctxprof_annex_next(writer->profile->annex,
				  CTXPROF_FACT_BINARY_ID, &at, &id)) {
		ctxprof_put64(file, id.key[1]);
		ctxprof_fact_put_bytes(&id, file);
		ctxprof_llvm_pad(file, start);
	}
	ctxprof_llvm_patch(file, size, file->size - start);
}

static void put_vtables(struct writer *writer)
{
	struct ctxprof_buffer names = { 0 };
	struct ctxprof_fact vtable;
	size_t at = 0;

	while (ctxprof_annex_next(writer->profile->annex, CTXPROF_FACT_VTABLE,
				  &at, &vtable)) {
		const struct ctxprof_span name = ctxprof_names_get(
			&writer->profile->names, vtable.key[0]);

		if (!name.text)
			continue;
		if (names.size)
			ctxprof_put(&names, "\1", 1);
		ctxprof_put(&names, name.text, name.length);
	}
	ctxprof_llvm_put_strings(&writer->file, &names);
	ctxprof_buffer_release(&names);
}

static void put_traces(struct writer *writer)
{
	const struct ctxprof_selection *selection = &writer->selection;

	ctxprof_put64(&writer->file, selection->trace_count);
	ctxprof_put64(&writer->file, selection->traces_seen);
	for (size_t i = 0; i < selection->trace_count; i++) {
		const struct ctxprof_selected_trace *trace =
			&selection->traces[i];

		ctxprof_put64(&writer->file, trace->weight);
		ctxprof_put64(&writer->file, trace->length);
		for (size_t j = 0; j < trace->length; j++)
			ctxprof_put64(&writer->file, trace->guids[j]);
	}
}

/* Whether a profile has callees or data accesses. */
static bool needs_newest_memprof(const struct ctxprof_annex *annex)
{
	struct ctxprof_memprof_site site;
	size_t at = 0;

	while (ctxprof_memprof_next(annex, CTXPROF_FACT_CALL_SITE, &at, &site))
		if (site.callee_count)
			return true;
	return ctxprof_memprof_has_data(annex);
}

static void put_memprof(struct writer *writer)
{
	const struct ctxprof_annex *annex = writer->profile->annex;
	const unsigned release = writer->selection.options->release;
	const bool needed = needs_newest_memprof(annex);
	const bool newest =
		release ? release >= MEMPROF_CALLEES_RELEASE
			: needed || writer->version > CTXPROF_INDEXED_VTABLES;

	if (needed && !newest)
		ctxprof_selection_note(
			&writer->selection,
			"left out the memory profile's callees and data "
			"accesses, which need LLVM %d",
			MEMPROF_CALLEES_RELEASE);
	ctxprof_memprof_write(
		annex, newest ? CTXPROF_MEMPROF_NEWEST : CTXPROF_MEMPROF_ARRAYS,
		&writer->file);
}

static void put_section(struct writer *writer, size_t field,
			void (*put)(struct writer *writer))
{
	ctxprof_llvm_pad(&writer->file, 0);
	ctxprof_llvm_patch(&writer->file, field, writer->file.size);
	put(writer);
}

static size_t header_size(unsigned version)
{
	return version >= CTXPROF_INDEXED_VTABLES      ? VTABLES + 8
	       : version >= CTXPROF_INDEXED_TRACES     ? VTABLES
	       : version >= CTXPROF_INDEXED_BINARY_IDS ? TRACES
	       : version >= CTXPROF_INDEXED_MEMPROF    ? IDS
						       : MEMPROF;
}

static void put_file(struct writer *writer)
{
	const struct ctxprof_selection *selection = &writer->selection;
	struct ctxprof_buffer *file = &writer->file;
	uint64_t kind =
		writer->profile->series.kind & ~(uint32_t)CTXPROF_KIND_SECTIONS;

	if (ctxprof_annex_has_memprof(writer->profile->annex)) {
		if (writer->version >= CTXPROF_INDEXED_VTABLES)
			kind |= CTXPROF_KIND_MEMPROF;
		else
			ctxprof_selection_note(
				selection, "left out the memory profile, which "
					   "is written for LLVM 19 and later");
	}
	if (selection->trace_count)
		kind |= CTXPROF_KIND_TEMPORAL;
	ctxprof_put64(file, CTXPROF_LLVM_INDEXED_MAGIC);
	ctxprof_put64(file, kind << CTXPROF_LLVM_KIND_SHIFT | writer->version);
	ctxprof_llvm_put_zeros(file, header_size(writer->version) - 16);
	ctxprof_llvm_put_summary(file, selection, false);
	if (kind & CTXPROF_KIND_CSIR)
		ctxprof_llvm_put_summary(file, selection, true);
	put_functions(writer);
	if (kind & CTXPROF_KIND_MEMPROF)
		put_section(writer, MEMPROF, put_memprof);
	if (writer->version >= CTXPROF_INDEXED_BINARY_IDS)
		put_section(writer, IDS, put_binary_ids);
	if (writer->version >= CTXPROF_INDEXED_VTABLES)
		put_section(writer, VTABLES, put_vtables);
	if (kind & CTXPROF_KIND_TEMPORAL)
		put_section(writer, TRACES, put_traces);
}

enum ctxprof_status
ctxprof_profdata_write(const struct ctxprof_profile *sorted,
		       const struct ctxprof_llvm_options *options, FILE *out,
		       struct ctxprof_error *err)
{
	struct writer writer = { .profile = sorted };
	enum ctxprof_status status;

	CTXPROF_TRY(ctxprof_llvm_version(sorted, options->release,
					 &writer.version, err));
	status = ctxprof_selection_init(&writer.selection, sorted, options,
					writer.version, err);
	if (status)
		goto done;
	put_file(&writer);
	if (writer.file.failed)
		status = ctxprof_fail_nomem(err);
	else
		fwrite(writer.file.data, 1, writer.file.size, out);
done:
	ctxprof_selection_release(&writer.selection);
	ctxprof_buffer_release(&writer.file);
	return status;
}
