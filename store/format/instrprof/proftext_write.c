/* Writing LLVM's text format, with the comments and order of llvm-profdata. */
#include "store/format/instrprof/build.h"
#include "store/format/instrprof/selection.h"
#include "store/format/instrprof/version.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

struct proftext_writer {
	struct instrprof_selection selection;
	const struct profile *profile;
	unsigned version; /* the indexed one that its reader knows */
	FILE *out;
};

/* Whether a name on a line of its own would be read back as that name. */
static bool fits_on_a_line(struct span name)
{
	uint64_t number;

	return span_trim(name).length == name.length &&
	       strcspn(name.text, "\n\r") == name.length &&
	       !strchr("#:", *name.text) && !parse_u64(name, &number) &&
	       (*name.text != '$' || isalpha((uint8_t)name.text[1]));
}

/* The name of a callee or a vtable, if there is one that text can hold. */
static const char *name_of(const struct proftext_writer *writer, uint64_t guid)
{
	const struct span name = names_get(&writer->profile->names, guid);

	return name.text && fits_on_a_line(name) ? name.text : NULL;
}

static void put_traces(const struct proftext_writer *writer)
{
	const struct instrprof_selection *selection = &writer->selection;

	fprintf(writer->out,
		":temporal_prof_traces\n# Num Temporal Profile Traces:\n%zu\n"
		"# Temporal Profile Trace Stream Size:\n%" PRIu64 "\n",
		selection->traces.count, selection->traces_seen);
	for (size_t i = 0; i < selection->traces.count; i++) {
		const struct instrprof_selected_trace *trace =
			&selection->traces.items[i];

		fprintf(writer->out, "# Weight:\n%" PRIu64 "\n", trace->weight);
		for (size_t j = 0; j < trace->length; j++)
			fprintf(writer->out, "%s,",
				name_of(writer, trace->guids[j]) ?: "");
		fputc('\n', writer->out);
	}
	fputc('\n', writer->out);
}

static void put_header(const struct proftext_writer *writer)
{
	const struct instrprof_selection *selection = &writer->selection;
	uint32_t kind = writer->profile->series.kind;

	for (size_t i = 0; i < INSTRPROF_FLAGS; i++) {
		const struct instrprof_flag *flag = &instrprof_flags[i];

		if ((kind & flag->kind) == flag->kind) {
			fprintf(writer->out, "# %s\n%s\n", flag->comment,
				flag->line);
			kind &= ~flag->kind;
		}
	}
	if (kind & KIND_ENTRY_ONLY)
		instrprof_selection_note(selection,
					 "the text format cannot say that only "
					 "function entries were covered");
	if (metadata_has_memprof(writer->profile->metadata))
		instrprof_selection_note(
			selection, "left out the memory profile, which the "
				   "text format cannot hold");
	if (selection->traces.count)
		put_traces(writer);
}

static void put_bitmap(const struct proftext_writer *writer, uint32_t context,
		       uint32_t size)
{
	struct instrprof_tallies tallies =
		instrprof_tallies_of(writer->profile, context);

	fprintf(writer->out,
		"# Num Bitmap Bytes:\n$%" PRIu32 "\n# Bitmap Byte Values:\n",
		size);
	for (uint32_t i = 0; i < size; i++)
		fprintf(writer->out, "0x%x\n",
			instrprof_tallies_byte(&tallies, i));
	fputc('\n', writer->out);
}

static void put_sites(struct proftext_writer *writer,
		      struct instrprof_tallies *tallies, uint32_t kind,
		      uint32_t sites)
{
	static const char *const kinds[VALUE_KINDS] = { "IndirectCallTarget",
							"MemOPSize",
							"VTableTarget" };
	struct instrprof_selection *selection = &writer->selection;

	fprintf(writer->out,
		"# ValueKind = IPVK_%s:\n%" PRIu32
		"\n# NumValueSites:\n%" PRIu32 "\n",
		kinds[kind], kind, sites);
	for (uint32_t site = 0; site < sites; site++) {
		instrprof_selection_site(selection, tallies, kind, site);
		fprintf(writer->out, "%zu\n", selection->values.count);
		array_each(value, &selection->values) {
			if (NODE_VALUE_CALL + kind == NODE_VALUE_SIZE)
				fprintf(writer->out, "%" PRIu64, value->target);
			else
				fputs(name_of(writer, value->target)
					      ?: INSTRPROF_EXTERNAL,
				      writer->out);
			fprintf(writer->out, ":%" PRIu64 "\n", value->count);
		}
	}
}

static void put_record(struct proftext_writer *writer, const char *name,
		       uint32_t context)
{
	const struct profile *profile = writer->profile;
	const struct node *node = &profile->nodes.items[context];
	const struct function *function = node_function(profile, node);
	const uint32_t kinds = writer->selection.value_kinds;
	const uint32_t used = instrprof_selection_value_kinds(function, kinds);
	struct instrprof_tallies tallies =
		instrprof_tallies_of(profile, context);

	fprintf(writer->out,
		"%s\n# Func Hash:\n%" PRIu64 "\n# Num Counters:\n%" PRIu32
		"\n# Counter Values:\n%" PRIu64 "\n",
		name, function->shape, function->counters,
		instrprof_selection_first_count(profile, node));
	for (uint32_t i = 1; i < function->counters; i++)
		fprintf(writer->out, "%" PRIu64 "\n",
			node_cells(profile, node)[i]);
	if (function->bitmap_bytes && writer->version >= INDEXED_BITMAPS)
		put_bitmap(writer, context, function->bitmap_bytes);
	if (used)
		fprintf(writer->out, "# Num Value Kinds:\n%" PRIu32 "\n", used);
	for (uint32_t kind = 0; kind < kinds; kind++)
		if (function->value_sites[kind])
			put_sites(writer, &tallies, kind,
				  function->value_sites[kind]);
	fputc('\n', writer->out);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct instrprof_selected *)a)->name.text,
		      ((const struct instrprof_selected *)b)->name.text);
}

static enum ctxprof_status put_file(struct proftext_writer *writer,
				    struct ctxprof_error *err)
{
	struct instrprof_selection *selection = &writer->selection;

	array_each(function, &selection->functions)
		if (!fits_on_a_line(function->name))
			return fail(
				err, CTXPROF_USAGE,
				"the text format cannot hold the name of the "
				"function 0x%016" PRIx64 "; export profdata",
				function->guid);
	if (selection->functions.count)
		qsort(selection->functions.items, selection->functions.count,
		      sizeof(struct instrprof_selected), compare_names);
	put_header(writer);
	array_each(function, &selection->functions)
		for (uint32_t i = 0; i < function->count; i++)
			put_record(
				writer, function->name.text,
				selection->contexts.items[function->first + i]);
	return CTXPROF_OK;
}

enum ctxprof_status proftext_write(const struct profile *sorted,
				   const struct instrprof_options *options,
				   FILE *out, struct ctxprof_error *err)
{
	struct proftext_writer writer = { .profile = sorted,
					  .version = INDEXED_NEWEST,
					  .out = out };
	enum ctxprof_status status;

	if (options->release)
		TRY(instrprof_version(sorted, options, &writer.version, err));
	status = instrprof_selection_init(&writer.selection, sorted, options,
					  writer.version, err);
	if (!status)
		status = put_file(&writer, err);
	instrprof_selection_release(&writer.selection);
	return status;
}
