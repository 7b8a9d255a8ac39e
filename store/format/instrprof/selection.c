#include "store/format/instrprof/selection.h"

#include "store/format/instrprof/build.h"
#include "store/format/instrprof/version.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

/* Past these, rival shapes are only counted. */
#define RIVALS_NAMED 10

struct census {
	size_t rivals;
	size_t crowded_sites;
	size_t widest_site;
	size_t names_passed;
	bool bitmaps, vtables; /* some function has them */
};

void instrprof_selection_note(const struct instrprof_selection *selection,
			      const char *format, ...)
{
	const struct instrprof_options *options = selection->options;
	char sentence[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	for (char *at = sentence; *at; at++)
		if ((uint8_t)*at < ' ' || *at == 0x7f)
			*at = '?';
	if (options->note)
		options->note(options->context, sentence);
}

static const struct function *function_at(const struct profile *profile,
					  uint32_t context)
{
	return node_function(profile, &profile->nodes.items[context]);
}

static uint64_t total_at(const struct profile *profile, uint32_t context)
{
	return counts_sum(node_cells(profile, &profile->nodes.items[context]),
			  function_at(profile, context)->counters);
}

/* Of equal sums the later wins: it has more counters, or a hotter mark. */
static void choose_rival(struct instrprof_selection *selection,
			 struct census *census, struct span name,
			 uint32_t *kept, uint32_t rival)
{
	const struct profile *profile = selection->profile;

	if (total_at(profile, rival) >= total_at(profile, *kept)) {
		const uint32_t loser = *kept;

		*kept = rival;
		rival = loser;
	}
	if (census->rivals++ < RIVALS_NAMED)
		instrprof_selection_note(
			selection,
			"%.500s has rival shapes with the hash 0x%" PRIx64
			": left out the one with %" PRIu32 " counters and a "
			"total of %" PRIu64 ", for one with %" PRIu32
			" and %" PRIu64,
			name.text, function_at(profile, rival)->shape,
			function_at(profile, rival)->counters,
			total_at(profile, rival),
			function_at(profile, *kept)->counters,
			total_at(profile, *kept));
}

/* Whether a context has anything but zeros in its counters and its bitmap. */
static bool has_run(const struct profile *profile, uint32_t context)
{
	if (function_at(profile, context)->mark || total_at(profile, context))
		return true;
	each_child(child, profile, context) {
		const struct node *tally = &profile->nodes.items[child];

		if (tally->kind == NODE_BIT && *node_cells(profile, tally))
			return true;
	}
	return false;
}

static void survey(const struct profile *profile, struct census *census,
		   uint32_t context)
{
	const struct function *function = function_at(profile, context);
	size_t values = 0;

	census->bitmaps |= !!function->bitmap_bytes;
	census->vtables |= !!function->value_sites[VALUE_KINDS - 1];
	each_child(child, profile, context) {
		const struct node *tally = &profile->nodes.items[child];

		if (tally->kind == NODE_BIT)
			break;
		if (tally[-1].kind != tally->kind ||
		    tally[-1].site != tally->site)
			values = 0;
		census->crowded_sites += values++ == INSTRPROF_MAX_VALUES;
		if (values > census->widest_site)
			census->widest_site = values;
	}
}

/* For rising GUIDs, which is also how a store lists names. */
static struct span name_of(const struct names *names, size_t *passed,
			   uint64_t guid)
{
	const struct name *list = names->list.items;

	while (*passed < names->list.count && list[*passed].guid < guid)
		++*passed;
	if (*passed < names->list.count && list[*passed].guid == guid)
		return name_text(names, &list[*passed]);
	return names_get(names, guid);
}

/* Takes the contexts from `first` to `end`, which all have one GUID. */
static enum ctxprof_status
select_function(struct instrprof_selection *selection, struct census *census,
		uint32_t first, uint32_t end, struct ctxprof_error *err)
{
	const struct profile *profile = selection->profile;
	const struct instrprof_options *options = selection->options;
	struct instrprof_selected function = {
		.guid = function_at(profile, first)->guid,
		.first = (uint32_t)selection->contexts.count,
	};
	const struct function *functions = profile->functions.items;
	const size_t ahead = profile->nodes.items[first].target + INDEX_AHEAD;
	bool wanted = !options->sparse;
	uint32_t *kept = NULL;

	if (ahead < profile->functions.count)
		names_prefetch(&profile->names, functions[ahead].guid,
			       functions[ahead - INDEX_AHEAD / 2].guid);
	function.name =
		name_of(&profile->names, &census->names_passed, function.guid);
	if (!function.name.text)
		return fail(err, CTXPROF_NOT_FOUND,
			    "the function 0x%016" PRIx64
			    " has no name, which LLVM's formats need",
			    function.guid);
	for (uint32_t at = first; at < end && !wanted; at = profile->ends[at])
		wanted = has_run(profile, at);
	if (!wanted ||
	    (options->keep && !options->keep(options->context, function.name)))
		return CTXPROF_OK;
	for (uint32_t at = first; at < end; at = profile->ends[at]) {
		if (kept && function_at(profile, *kept)->shape ==
				    function_at(profile, at)->shape) {
			choose_rival(selection, census, function.name, kept,
				     at);
			continue;
		}
		if (!array_push(&selection->contexts, at))
			return fail_nomem(err);
		kept = &selection->contexts
				.items[function.first + function.count++];
	}
	if (!array_push(&selection->functions, function))
		return fail_nomem(err);
	return CTXPROF_OK;
}

/* Each trace gets a place, and its further copies whatever places are left. */
static bool select_traces(struct instrprof_selection *selection)
{
	const struct metadata *metadata = selection->profile->metadata;
	const size_t count = metadata_count(metadata, METADATA_TRACE);
	const uint64_t places = metadata_traces_kept(metadata);
	uint64_t spare = count < places ? places - count : 0;
	struct metadata_entry entry;
	size_t at = 0;

	if (metadata_next(metadata, METADATA_TRACES_SEEN, &at, &entry))
		selection->traces_seen = entry.values[0];
	for (at = 0; selection->traces.count < places &&
		     metadata_next(metadata, METADATA_TRACE, &at, &entry);) {
		uint64_t copies =
			1 + (entry.values[0] - 1 < spare ? entry.values[0] - 1
							 : spare);
		uint64_t weight = entry.values[1];
		struct instrprof_selected_trace trace = {
			.guids = entry.key + 1, .length = entry.key_count - 1
		};

		for (spare -= copies - 1; copies; copies--) {
			trace.weight = weight / copies;
			weight -= trace.weight;
			if (!array_push(&selection->traces, trace))
				return false;
		}
	}
	return true;
}

static void report(const struct instrprof_selection *selection,
		   const struct census *census, unsigned version)
{
	const struct {
		bool present;
		unsigned version;
		const char *name;
	} parts[] = {
		{ census->bitmaps, INDEXED_BITMAPS, "MC/DC bitmaps" },
		{ census->vtables, INDEXED_VTABLES, "vtable profiles" },
		{ metadata_count(selection->profile->metadata, METADATA_TRACE),
		  INDEXED_TRACES, "temporal traces" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		if (parts[i].present && version < parts[i].version)
			instrprof_selection_note(
				selection,
				"left out %s, which LLVM %u cannot read",
				parts[i].name, selection->options->release);
	if (census->rivals > RIVALS_NAMED)
		instrprof_selection_note(selection,
					 "left out %zu rival shapes in all",
					 census->rivals);
	if (census->crowded_sites)
		instrprof_selection_note(
			selection,
			"kept the %d most frequent values where a site has "
			"more (sites: %zu)",
			INSTRPROF_MAX_VALUES, census->crowded_sites);
}

enum ctxprof_status
instrprof_selection_init(struct instrprof_selection *selection,
			 const struct profile *sorted,
			 const struct instrprof_options *options,
			 unsigned version, struct ctxprof_error *err)
{
	const uint32_t count = (uint32_t)sorted->nodes.count;
	struct census census = { 0 };

	selection->profile = sorted;
	selection->options = options;
	if (sorted->series.kind & KIND_CONTEXTUAL)
		return fail(err, CTXPROF_USAGE,
			    "a contextual profile must be flattened "
			    "before it is written for LLVM");
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && function_at(sorted, end)->guid ==
					      function_at(sorted, first)->guid)
			end = sorted->ends[end];
		TRY(select_function(selection, &census, first, end, err));
	}
	array_each(context, &selection->contexts)
		survey(sorted, &census, *context);
	if (!array_reserve(&selection->values, census.widest_site + 1))
		return fail_nomem(err);
	selection->value_kinds = VALUE_KINDS - (version < INDEXED_VTABLES);
	if (version >= INDEXED_TRACES && !options->without_traces &&
	    !select_traces(selection))
		return fail_nomem(err);
	report(selection, &census, version);
	return CTXPROF_OK;
}

void instrprof_selection_release(struct instrprof_selection *selection)
{
	free(selection->functions.items);
	free(selection->contexts.items);
	free(selection->values.items);
	free(selection->traces.items);
}

uint64_t instrprof_selection_first_count(const struct profile *profile,
					 const struct node *context)
{
	switch (node_function(profile, context)->mark) {
	case MARK_HOT:
		return INSTRPROF_HOT;
	case MARK_WARM:
		return INSTRPROF_WARM;
	default:
		return *node_cells(profile, context);
	}
}

/* The next tally of a kind whose site is at most `site`, or NULL. */
static const struct node *peek(struct instrprof_tallies *tallies, uint32_t kind,
			       uint32_t site)
{
	for (; tallies->at < tallies->end; tallies->at++) {
		const struct node *tally =
			&tallies->profile->nodes.items[tallies->at];

		if (tally->kind >= kind)
			return tally->kind == kind && tally->site <= site
				       ? tally
				       : NULL;
	}
	return NULL;
}

static int compare_values(const void *left, const void *right)
{
	const struct instrprof_value *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->target, b->target);
}

void instrprof_selection_site(struct instrprof_selection *selection,
			      struct instrprof_tallies *tallies, uint32_t kind,
			      uint32_t site)
{
	struct instrprof_value *values = selection->values.items;
	const struct node *tally;
	size_t count = 0;

	for (; (tally = peek(tallies, NODE_VALUE_CALL + kind, site));
	     tallies->at++) {
		values[count].target = tally->target;
		values[count].count = *node_cells(tallies->profile, tally);
		count += !!values[count].count;
	}
	if (count > 1)
		qsort(values, count, sizeof(*values), compare_values);
	selection->values.count =
		count < INSTRPROF_MAX_VALUES ? count : INSTRPROF_MAX_VALUES;
}

uint8_t instrprof_tallies_byte(struct instrprof_tallies *tallies,
			       uint64_t position)
{
	const struct node *tally;
	unsigned byte = 0;

	for (; (tally = peek(tallies, NODE_BIT, 0)) &&
	       tally->target / 8 <= position;
	     tallies->at++)
		if (*node_cells(tallies->profile, tally))
			byte |= 1u << tally->target % 8;
	return (uint8_t)byte;
}
