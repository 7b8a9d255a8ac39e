#include "query/export/callgrind.h"

#include "base/cli/print.h"
#include "base/guid.h"
#include "query/source/flow.h"

#include <stdlib.h>

struct callgrind_call {
	uint64_t callee, calls, weight;
};

/* What each call to a function says of it. */
struct callgrind_callee {
	uint32_t file, name; /* 0 until they have been written */
	uint32_t line;
};

struct callgrind {
	const struct profile *profile;
	const struct query_call_graph *graph;
	struct query_namer *namer;
	FILE *out;

	struct walk walk;	  /* at what is to be written next */
	bool more;		  /* unless it has ended */
	ARRAY(uint64_t) counters; /* of the caller */

	struct callgrind_callee *callees; /* by function of the graph */
	struct key_map ids;		  /* of the names written so far */
	struct query_flow flow;
	bool failed;
};

/* A name is spelt out once, after which its number stands for it. */
static uint32_t put_name(struct callgrind *writer, const char *field,
			 uint64_t key, const char *name)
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
	return id;
}

static uint32_t put_file(struct callgrind *writer, const char *field,
			 struct query_location at)
{
	char whole[PATH_MAX];
	const char *path =
		at.file ? query_whole_path(whole, at.directory, at.file)
			: "???";

	return put_name(writer, field, hash_mix(guid_of(span_of(path)), 0),
			path);
}

static uint32_t put_function(struct callgrind *writer, const char *field,
			     uint64_t guid)
{
	return put_name(
		writer, field, guid,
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

static struct callgrind_callee put_callee(struct callgrind *writer,
					  uint64_t guid)
{
	const uint32_t function = key_map_get(&writer->graph->shapes, guid);
	const struct query_location target = definition_of(
		writer, guid,
		function == NO_INDEX
			? NULL
			: query_maps_code(
				  writer->namer->maps,
				  &writer->profile->functions.items[function]));
	const uint32_t file = put_file(writer, "cfi", target);

	return (struct callgrind_callee){ file,
					  put_function(writer, "cfn", guid),
					  target.line };
}

static void put_call(struct callgrind *writer,
		     const struct callgrind_call *call,
		     struct callgrind_callee *callee, uint32_t line)
{
	if (callee->name)
		fprintf(writer->out, "cfi=(%" PRIu32 ")\ncfn=(%" PRIu32 ")\n",
			callee->file, callee->name);
	else
		*callee = put_callee(writer, call->callee);
	fprintf(writer->out,
		"calls=%" PRIu64 " %" PRIu32 "\n%" PRIu32 " %" PRIu64 "\n",
		call->calls, callee->line, line, call->weight);
}

static bool at_call(const struct callgrind *writer)
{
	return writer->more && writer->walk.depth;
}

/* Writes the calls up to a site, and returns whether one was to `callee`. */
static bool put_calls(struct callgrind *writer, uint32_t site, uint32_t line,
		      uint64_t callee)
{
	struct walk *walk = &writer->walk;
	bool found = false;

	for (; at_call(writer) && walk->node->site <= site;
	     writer->more = walk_next(walk)) {
		const struct callgrind_call call = {
			node_guid(&walk->path, walk->node),
			walk_cells(walk)[QUERY_CALL_COUNT],
			walk_cells(walk)[QUERY_CALL_COST],
		};

		put_call(writer, &call, &writer->callees[walk->node->target],
			 line);
		found |= call.callee == callee;
	}
	return found;
}

static void put_spots(struct callgrind *writer)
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
		if (kind == RAW_SPOT_CALL &&
		    put_calls(writer, site++, at.line, library.callee))
			continue;
		if (count && library.callee &&
		    code->unit->raw.symbols[code->spots[spot].operand].file ==
			    RAW_SOURCE_NONE)
			put_call(writer, &library,
				 &(struct callgrind_callee){ 0 }, at.line);
	}
}

static void put_shape(struct callgrind *writer)
{
	struct walk *walk = &writer->walk;
	const struct function *function =
		node_function(&walk->path, walk->node);
	const uint64_t sum = walk_sum(walk);
	const struct query_code *code;

	if (!sum) {
		do
			writer->more = walk_next(walk);
		while (at_call(writer));
		return;
	}
	if (!array_reserve(&writer->counters, function->counters)) {
		writer->failed = true;
		return;
	}
	memcpy(writer->counters.items, walk_cells(walk),
	       function->counters * sizeof(uint64_t));
	writer->more = walk_next(walk);
	code = query_maps_code(writer->namer->maps, function);
	fputc('\n', writer->out);
	put_file(writer, "fl", definition_of(writer, function->guid, code));
	put_function(writer, "fn", function->guid);
	if (!code)
		fprintf(writer->out, "0 %" PRIu64 "\n", sum);
	else if (query_flow_solve(&writer->flow, code,
				  writer->counters.items) &&
		 query_flow_count_spots(&writer->flow, NULL, 0))
		put_spots(writer);
	else
		writer->failed = true;
	put_calls(writer, NO_INDEX, 0, 0);
}

enum ctxprof_status export_callgrind(const struct profile *profile,
				     const struct query_call_graph *graph,
				     struct query_namer *namer, FILE *out,
				     struct ctxprof_error *err)
{
	struct callgrind writer = {
		.profile = profile,
		.graph = graph,
		.namer = namer,
		.out = out,
		.callees = calloc(graph->tape.profile.functions.count + 1,
				  sizeof(*writer.callees)),
	};

	writer.failed = !writer.callees;
	fputs("# callgrind format\nversion: 1\ncreator: ctxprof\ncmd: ", out);
	cli_print_text(out, span_of(*profile->series.service
					    ? profile->series.service
					    : "?"));
	fprintf(out, "\npositions: line\nevents: %s\n",
		query_maps_list(namer->maps) ? "Cost" : "Counts");
	walk_start(&writer.walk, &graph->tape, 0, 0);
	writer.more = walk_next(&writer.walk);
	while (writer.more && !writer.failed && !ferror(out))
		put_shape(&writer);
	query_flow_release(&writer.flow);
	key_map_release(&writer.ids);
	free(writer.counters.items);
	free(writer.callees);
	return walk_end(&writer.walk, !writer.failed, err)
		       ?: query_namer_check(namer, err);
}
