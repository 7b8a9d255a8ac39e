#include "query/export/callgrind.h"

#include "base/cli/print.h"
#include "base/guid.h"
#include "query/source/flow.h"
#include "query/summary.h"
#include "store/model/calls.h"

#include <stdlib.h>

/* The calls from one callsite of one shape to one function. */
struct callgrind_call {
	uint64_t callee, calls, weight;
	uint32_t caller, site;
};

struct callgrind {
	const struct profile *profile;
	struct query_namer *namer;
	FILE *out;

	ARRAY(struct callgrind_call) calls; /* by caller and site */
	size_t next_call;
	struct key_map call_index, codes; /* the latter by GUID: a function */
	struct key_map ids;		  /* of the names written so far */
	struct query_flow flow;
	bool failed;
};

/* A name is spelt out once, after which its number stands for it. */
static void put_name(struct callgrind *writer, const char *field, uint64_t key,
		     const char *name)
{
	const uint32_t known = key_map_get(&writer->ids, key);
	const uint32_t id = known != NO_INDEX
				    ? known
				    : (uint32_t)writer->ids.entries.count + 1;

	fprintf(writer->out, "%s=(%" PRIu32 ")", field, id);
	if (known == NO_INDEX) {
		writer->failed |= !key_map_put(&writer->ids, key, id);
		fputc(' ', writer->out);
		cli_print_text(writer->out, span_of(name));
	}
	fputc('\n', writer->out);
}

static void put_file(struct callgrind *writer, const char *field,
		     struct query_location at)
{
	char whole[PATH_MAX];
	const char *path =
		at.file ? query_whole_path(whole, at.directory, at.file)
			: "???";

	put_name(writer, field, hash_mix(guid_of(span_of(path)), 0), path);
}

static void put_function(struct callgrind *writer, const char *field,
			 uint64_t guid)
{
	put_name(writer, field, guid,
		 query_namer_get(writer->namer, guid, QUERY_NAME_DISPLAY));
}

static struct query_location definition_of(const struct callgrind *writer,
					   uint64_t guid,
					   const struct query_code *code)
{
	const struct raw_source_symbol *symbol;

	if (!code)
		return query_namer_definition(writer->namer, guid);
	symbol = &code->unit->raw.symbols[code->frames->symbol];
	return query_unit_location(code->unit, symbol->file, symbol->line);
}

static void put_call(struct callgrind *writer,
		     const struct callgrind_call *call, uint32_t line)
{
	const uint32_t function = key_map_get(&writer->codes, call->callee);
	const struct query_location target = definition_of(
		writer, call->callee,
		function == NO_INDEX
			? NULL
			: query_maps_code(
				  writer->namer->maps,
				  &writer->profile->functions.items[function]));

	put_file(writer, "cfi", target);
	put_function(writer, "cfn", call->callee);
	fprintf(writer->out,
		"calls=%" PRIu64 " %" PRIu32 "\n%" PRIu32 " %" PRIu64 "\n",
		call->calls, target.line, line, call->weight);
}

/* Writes a caller's calls up to a site, and returns whether one was to
 * `callee`. */
static bool put_calls(struct callgrind *writer, uint32_t caller, uint32_t site,
		      uint32_t line, uint64_t callee)
{
	bool found = false;

	for (; writer->next_call < writer->calls.count; writer->next_call++) {
		const struct callgrind_call *call =
			&writer->calls.items[writer->next_call];

		if (call->caller != caller || call->site > site)
			break;
		put_call(writer, call, line);
		found |= call->callee == callee;
	}
	return found;
}

static void put_spots(struct callgrind *writer, uint32_t function)
{
	const struct query_code *code = writer->flow.code;
	const struct query_location start =
		definition_of(writer, code->guid, code);
	const char *file = start.file;

	for (uint32_t spot = 0, site = 0; spot < code->spot_count; spot++) {
		const uint32_t kind = code->spots[spot].kind;
		const uint64_t count =
			writer->flow.spots.items[spot] == QUERY_UNKNOWN
				? 0
				: writer->flow.spots.items[spot];
		struct query_location at = query_spot_location(code, spot);
		struct callgrind_call library = { .calls = count };

		at = at.file ? at : start;
		if (count && at.file != file)
			put_file(writer, at.file == start.file ? "fe" : "fi",
				 at);
		file = count ? at.file : file;
		if (count && code->spots[spot].cost)
			fprintf(writer->out, "%" PRIu32 " %" PRIu64 "\n",
				at.line,
				count_times(count, code->spots[spot].cost));
		if (kind != RAW_SPOT_CALL && kind != RAW_SPOT_COPY)
			continue;
		library.callee = query_spot_callee(code, spot);
		if (kind == RAW_SPOT_CALL && put_calls(writer, function, site++,
						       at.line, library.callee))
			continue;
		if (count && library.callee &&
		    code->unit->raw.symbols[code->spots[spot].operand].file ==
			    RAW_SOURCE_NONE)
			put_call(writer, &library, at.line);
	}
}

static void put_shape(struct callgrind *writer, uint32_t position,
		      const struct query_function_summary *total)
{
	const struct function *function =
		&writer->profile->functions.items[position];
	const struct query_code *code =
		total->sum ? query_maps_code(writer->namer->maps, function)
			   : NULL;

	fputc('\n', writer->out);
	put_file(writer, "fl", definition_of(writer, function->guid, code));
	put_function(writer, "fn", function->guid);
	if (!code)
		fprintf(writer->out, "0 %" PRIu64 "\n", total->sum);
	else if (query_flow_solve(&writer->flow, code, total->counters) &&
		 query_flow_count_spots(&writer->flow, NULL, 0))
		put_spots(writer, position);
	else
		writer->failed = true;
	put_calls(writer, position, NO_INDEX, 0, 0);
}

static int compare_calls(const void *left, const void *right)
{
	const struct callgrind_call *a = left, *b = right;

	return COMPARE(a->caller, b->caller) ?: COMPARE(a->site, b->site) ?: COMPARE(a->callee, b->callee);
}

static bool list_calls(struct callgrind *writer,
		       const struct query_weight *weights)
{
	const struct profile *profile = writer->profile;
	uint64_t *counts = profile_calls(profile);
	bool fine = counts;

	for (size_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		struct callgrind_call added = { .callee = node_guid(profile,
								    node),
						.site = node->site },
				      *call;

		if (node_is_context(node))
			fine = key_map_put(&writer->codes, added.callee,
					   (uint32_t)node->target);
		if (node->kind == NODE_UNHANDLED) {
			counts[i] = *node_cells(profile, node);
			added.site = NO_INDEX;
		}
		if (!fine || !counts[i])
			continue;
		added.caller =
			(uint32_t)profile->nodes.items[node->parent].target;
		call = key_map_intern(
			&writer->call_index,
			hash_mix(added.callee,
				 (uint64_t)added.caller << 32 | added.site),
			&writer->calls, added);
		if (!(fine = call))
			break;
		call->calls = count_add(call->calls, counts[i]);
		call->weight =
			count_add(call->weight, weights[i].all[QUERY_COST]);
	}
	free(counts);
	if (writer->calls.items)
		qsort(writer->calls.items, writer->calls.count,
		      sizeof(struct callgrind_call), compare_calls);
	return fine;
}

enum ctxprof_status export_callgrind(const struct profile *profile,
				     const struct query_weight *weights,
				     struct query_namer *namer, FILE *out,
				     struct ctxprof_error *err)
{
	struct callgrind writer = { .profile = profile,
				    .namer = namer,
				    .out = out };
	struct query_summary summary = { 0 };

	writer.failed = query_summary_init(&summary, profile, err) ||
			!list_calls(&writer, weights);
	fputs("# callgrind format\nversion: 1\ncreator: ctxprof\ncmd: ", out);
	cli_print_text(out, span_of(*profile->series.service
					    ? profile->series.service
					    : "?"));
	fprintf(out, "\npositions: line\nevents: %s\n",
		query_maps_list(namer->maps) ? "Cost" : "Counts");
	for (uint32_t i = 0; !writer.failed && i < profile->functions.count;
	     i++) {
		if (summary.functions[i].sum)
			put_shape(&writer, i, &summary.functions[i]);
		while (writer.next_call < writer.calls.count &&
		       writer.calls.items[writer.next_call].caller == i)
			writer.next_call++;
	}
	query_summary_release(&summary);
	query_flow_release(&writer.flow);
	key_map_release(&writer.call_index);
	key_map_release(&writer.codes);
	key_map_release(&writer.ids);
	free(writer.calls.items);
	return writer.failed ? fail_nomem(err) : query_namer_check(namer, err);
}
