/* Writing LLVM's text format, with the comments and order of llvm-profdata. */
#include "store/format/llvm/build.h"
#include "store/format/llvm/selection.h"
#include "store/format/llvm/version.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

struct writer {
	struct ctxprof_selection selection;
	const struct ctxprof_profile *profile;
	unsigned version; /* the indexed one that its reader knows */
	FILE *out;
};

/* Whether a name on a line of its own would be read back as that name. */
static bool fits_on_a_line(struct ctxprof_span name)
{
	uint64_t number;

	return ctxprof_span_trim(name).length == name.length &&
	       strcspn(name.text, "\n\r") == name.length &&
	       !strchr("#:", *name.text) && !ctxprof_parse_u64(name, &number) &&
	       (*name.text != '$' || isalpha((uint8_t)name.text[1]));
}

/* The name of a callee or a vtable, if there is one that text can hold. */
static const char *name_of(const struct writer *writer, uint64_t guid)
{
	const struct ctxprof_span name =
		ctxprof_names_get(&writer->profile->names, guid);

	return name.text && fits_on_a_line(name) ? name.text : NULL;
}

static void put_traces(const struct writer *writer)
{
	const struct ctxprof_selection *selection = &writer->selection;

	fprintf(writer->out,
		":temporal_prof_traces\n# Num Temporal Profile Traces:\n%zu\n"
		"# Temporal Profile Trace Stream Size:\n%" PRIu64 "\n",
		selection->trace_count, selection->traces_seen);
	for (size_t i = 0; i < selection->trace_count; i++) {
		const struct ctxprof_selected_trace *trace =
			&selection->traces[i];

		fprintf(writer->out, "# Weight:\n%" PRIu64 "\n", trace->weight);
		for (size_t j = 0; j < trace->length; j++)
			fprintf(writer->out, "%s,",
				name_of(writer, trace->guids[j]) ?: "");
		fputc('\n', writer->out);
	}
	fputc('\n', writer->out);
}

static void put_header(const struct writer *writer)
{
	const struct ctxprof_selection *selection = &writer->selection;
	uint32_t kind = writer->profile->series.kind;

	for (size_t i = 0; i < CTXPROF_LLVM_FLAGS; i++) {
		const struct ctxprof_llvm_flag *flag = &ctxprof_llvm_flags[i];

		if ((kind & flag->kind) == flag->kind) {
			fprintf(writer->out, "# %s\n%s\n", flag->comment,
				flag->line);
			kind &= ~flag->kind;
		}
	}
	if (kind & CTXPROF_KIND_ENTRY_ONLY)
		ctxprof_selection_note(selection,
				       "the text format cannot say that only "
				       "function entries were covered");
	if (ctxprof_annex_has_memprof(writer->profile->annex))
		ctxprof_selection_note(selection,
				       "left out the memory profile, which the "
				       "text format cannot hold");
	if (selection->trace_count)
		put_traces(writer);
}

static void put_bitmap(const struct writer *writer, uint32_t context,
		       uint32_t size)
{
	struct ctxprof_tallies tallies =
		ctxprof_tallies_of(writer->profile, context);

	fprintf(writer->out,
		"# Num Bitmap Bytes:\n$%" PRIu32 "\n# Bitmap Byte Values:\n",
		size);
	for (uint32_t i = 0; i < size; i++)
		fprintf(writer->out, "0x%x\n",
			ctxprof_tallies_byte(&tallies, i));
	fputc('\n', writer->out);
}

static void put_sites(struct writer *writer, struct ctxprof_tallies *tallies,
		      uint32_t kind, uint32_t sites)
{
	static const char *const kinds[CTXPROF_VALUE_KINDS] = {
		"IndirectCallTarget", "MemOPSize", "VTableTarget"
	};
	struct ctxprof_selection *selection = &writer->selection;

	fprintf(writer->out,
		"# ValueKind = IPVK_%s:\n%" PRIu32
		"\n# NumValueSites:\n%" PRIu32 "\n",
		kinds[kind], kind, sites);
	for (uint32_t site = 0; site < sites; site++) {
		ctxprof_selection_site(selection, tallies, kind, site);
		fprintf(writer->out, "%zu\n", selection->values.count);
		ctxprof_array_each(value, &selection->values) {
			if (CTXPROF_NODE_VALUE_CALL + kind ==
			    CTXPROF_NODE_VALUE_SIZE)
				fprintf(writer->out, "%" PRIu64, value->target);
			else
				fputs(name_of(writer, value->target)
					      ?: CTXPROF_LLVM_EXTERNAL,
				      writer->out);
			fprintf(writer->out, ":%" PRIu64 "\n", value->count);
		}
	}
}

static void put_record(struct writer *writer, const char *name,
		       uint32_t context)
{
	const struct ctxprof_profile *profile = writer->profile;
	const struct ctxprof_node *node = &profile->nodes.items[context];
	const struct ctxprof_function *function =
		ctxprof_node_function(profile, node);
	const uint32_t kinds = writer->selection.value_kinds;
	const uint32_t used = ctxprof_selection_value_kinds(function, kinds);
	struct ctxprof_tallies tallies = ctxprof_tallies_of(profile, context);

	fprintf(writer->out,
		"%s\n# Func Hash:\n%" PRIu64 "\n# Num Counters:\n%" PRIu32
		"\n# Counter Values:\n%" PRIu64 "\n",
		name, function->shape, function->counters,
		ctxprof_selection_first_count(profile, node));
	for (uint32_t i = 1; i < function->counters; i++)
		fprintf(writer->out, "%" PRIu64 "\n",
			ctxprof_node_cells(profile, node)[i]);
	if (function->bitmap_bytes &&
	    writer->version >= CTXPROF_INDEXED_BITMAPS)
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
	return strcmp(((const struct ctxprof_selected *)a)->name.text,
		      ((const struct ctxprof_selected *)b)->name.text);
}

static enum ctxprof_status put_file(struct writer *writer,
				    struct ctxprof_error *err)
{
	struct ctxprof_selection *selection = &writer->selection;

	ctxprof_array_each(function, &selection->functions)
		if (!fits_on_a_line(function->name))
			return ctxprof_fail(
				err, CTXPROF_USAGE,
				"the text format cannot hold the name of the "
				"function 0x%016" PRIx64 "; export profdata",
				function->guid);
	if (selection->functions.count)
		qsort(selection->functions.items, selection->functions.count,
		      sizeof(struct ctxprof_selected), compare_names);
	put_header(writer);
	ctxprof_array_each(function, &selection->functions)
		for (uint32_t i = 0; i < function->count; i++)
			put_record(
				writer, function->name.text,
				selection->contexts.items[function->first + i]);
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_proftext_write(const struct ctxprof_profile *sorted,
		       const struct ctxprof_llvm_options *options, FILE *out,
		       struct ctxprof_error *err)
{
	struct writer writer = { .profile = sorted,
				 .version = CTXPROF_INDEXED_NEWEST,
				 .out = out };
	enum ctxprof_status status;

	if (options->release)
		CTXPROF_TRY(ctxprof_llvm_version(sorted, options->release,
						 &writer.version, err));
	status = ctxprof_selection_init(&writer.selection, sorted, options,
					writer.version, err);
	if (!status)
		status = put_file(&writer, err);
	ctxprof_selection_release(&writer.selection);
	return status;
}
