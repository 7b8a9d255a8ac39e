#include "query/namer.h"

#include "query/symbol.h"

#include <inttypes.h>
#include <stdlib.h>

static void out_of_memory(struct query_namer *namer)
{
	(void)fail_nomem(&namer->error);
}

enum ctxprof_status query_namer_check(const struct query_namer *namer,
				      struct ctxprof_error *err)
{
	if (namer->error.status)
		return (*err = namer->error).status;
	if (namer->scratch.failed || namer->line.failed)
		return fail_nomem(err);
	return CTXPROF_OK;
}

void query_namer_release(struct query_namer *namer)
{
	for (size_t i = 0; i < ARRAY_LENGTH(namer->forms); i++)
		names_release(&namer->forms[i]);
	buffer_release(&namer->scratch);
	buffer_release(&namer->line);
	free(namer->path.items);
	free(namer->steps.items);
	free(namer->step_of);
}

struct span query_namer_symbol(struct query_namer *namer, uint64_t guid)
{
	struct span symbol;

	if (!namer->snapshot) {
		symbol = names_get(namer->symbols[0], guid);
		return symbol.text ? symbol
				   : names_get(namer->symbols[1], guid);
	}
	if (namer->error.status ||
	    db_snapshot_name(namer->snapshot, guid, &symbol, &namer->error))
		return (struct span){ 0 };
	return symbol;
}

const char *query_namer_get(struct query_namer *namer, uint64_t guid,
			    enum query_name_form form)
{
	struct names *known = &namer->forms[form];
	struct span name = names_get(known, guid);

	if (name.text)
		return name.text;
	name = query_namer_symbol(namer, guid);
	name = form == QUERY_NAME_SHORT
		       ? query_short_name(&namer->scratch, guid, name)
		       : query_display_name(&namer->scratch, guid, name);
	if (!names_set(known, guid, name))
		out_of_memory(namer);
	return names_get(known, guid).text ?: "";
}

const char *query_node_kind_name(const struct node *node)
{
	static const char *const names[NODE_KINDS] = {
		[NODE_ROOT] = "root",
		[NODE_FLAT] = "flat",
		[NODE_UNHANDLED] = "unhandled",
		[NODE_CALL] = "call",
		[NODE_LINK_ANCESTOR] = "link-ancestor",
		[NODE_LINK_ROOT] = "link-root",
		[NODE_LINK_FLAT] = "link-flat",
		[NODE_VALUE_CALL] = "indirect-call",
		[NODE_VALUE_SIZE] = "size",
		[NODE_VALUE_VTABLE] = "vtable",
		[NODE_BIT] = "bit",
		[NODE_ROOT_ENTRIES] = "root-entries",
		[NODE_INDIRECT_CALLS] = "indirect-calls",
	};

	return names[node->kind];
}

void query_put_step(struct buffer *out, const struct node *node,
		    const char *name)
{
	char site[16];

	if (node->kind == NODE_FLAT || node->kind == NODE_UNHANDLED)
		buffer_put(out, ".../", 4);
	buffer_put(out, name, strlen(name));
	if (query_node_has_callsite(node))
		buffer_put(out, site,
			   (size_t)snprintf(site, sizeof(site), "@%" PRIu32,
					    node->site));
}

/* Leaves the path in `namer->path`, from `node` upwards. */
static void climb(struct query_namer *namer, const struct profile *profile,
		  uint32_t node)
{
	namer->path.count = 0;
	for (; node != NO_INDEX; node = profile->nodes.items[node].parent)
		if (!array_push(&namer->path, node))
			out_of_memory(namer);
}

/* Spells the path last climbed, with short names or with GUIDs. */
static const char *spell(struct query_namer *namer,
			 const struct profile *profile, bool names)
{
	const struct span nameless = { 0 };

	namer->line.size = 0;
	for (size_t i = namer->path.count; i--;) {
		const struct node *node =
			&profile->nodes.items[namer->path.items[i]];
		const uint64_t guid = node_guid(profile, node);

		query_put_step(
			&namer->line, node,
			names ? query_namer_get(namer, guid, QUERY_NAME_SHORT)
			      : query_display_name(&namer->scratch, guid,
						   nameless)
					.text);
		buffer_put(&namer->line, i ? "/" : "", 1);
	}
	return namer->line.failed || !namer->line.size
		       ? ""
		       : (const char *)namer->line.data;
}

void query_grid_end_name(struct grid *grid, struct query_namer *namer,
			 uint64_t guid)
{
	grid->keep_tail = true;
	grid_end_row(grid, query_namer_get(namer, guid, QUERY_NAME_DISPLAY),
		     query_namer_get(namer, guid, QUERY_NAME_SHORT));
}

void query_grid_end_path(struct grid *grid, struct query_namer *namer,
			 const struct profile *profile, uint32_t node)
{
	climb(namer, profile, node);
	grid->keep_tail = true;
	grid_end_row(grid, spell(namer, profile, true), NULL);
}

void query_json_function(struct json_writer *json, struct query_namer *namer,
			 uint64_t guid)
{
	json_put_hex(json, "guid", guid);
	json_put_span(json, "name", query_namer_symbol(namer, guid));
	json_put_text(json, "display",
		      query_namer_get(namer, guid, QUERY_NAME_DISPLAY));
	json_put_text(json, "short",
		      query_namer_get(namer, guid, QUERY_NAME_SHORT));
}

static void json_call(struct json_writer *json, const struct node *node)
{
	json_put_text(json, "kind", query_node_kind_name(node));
	if (query_node_has_callsite(node))
		json_put_count(json, "callsite", node->site);
	else
		json_put_null(json, "callsite");
}

void query_json_step(struct json_writer *json, struct query_namer *namer,
		     const struct profile *profile, uint32_t node)
{
	const struct node *step = &profile->nodes.items[node];

	query_json_function(json, namer, node_guid(profile, step));
	json_call(json, step);
}

/* Adds the steps of a node's path that are new. NO_INDEX without memory. */
static uint32_t add_steps(struct query_namer *namer,
			  const struct profile *profile, uint32_t node)
{
	struct query_step step = { .parent = NO_INDEX };

	if (!namer->step_of &&
	    !(namer->step_of = calloc(profile->nodes.count, sizeof(uint32_t))))
		return NO_INDEX;
	namer->path.count = 0;
	for (; node != NO_INDEX && !namer->step_of[node];
	     node = profile->nodes.items[node].parent)
		if (!array_push(&namer->path, node))
			return NO_INDEX;
	if (node != NO_INDEX) {
		step.parent = namer->step_of[node] - 1;
		step.depth = namer->steps.items[step.parent].depth;
	}
	while (namer->path.count) {
		step.node = namer->path.items[--namer->path.count];
		step.depth++;
		if (!array_push(&namer->steps, step))
			return NO_INDEX;
		namer->step_of[step.node] = (uint32_t)namer->steps.count;
		step.parent = (uint32_t)namer->steps.count - 1;
	}
	return step.parent;
}

void query_json_path(struct json_writer *json, struct query_namer *namer,
		     const struct profile *profile, uint32_t node)
{
	const uint32_t last = add_steps(namer, profile, node);

	if (last == NO_INDEX) {
		out_of_memory(namer);
		return;
	}
	json_put_count(json, "step", last);
	if (namer->steps.items[last].depth > namer->path_budget)
		return;
	namer->path_budget -= namer->steps.items[last].depth;
	climb(namer, profile, node);
	json_begin_array(json, "path");
	for (size_t i = namer->path.count; i--;) {
		json_begin_object(json, NULL);
		query_json_step(json, namer, profile, namer->path.items[i]);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_text(json, "address", spell(namer, profile, false));
}

static void json_names(struct json_writer *json, struct query_namer *namer,
		       const struct profile *profile)
{
	struct names written = { 0 };

	json_begin_array(json, "names");
	array_each(step, &namer->steps) {
		const uint64_t guid =
			node_guid(profile, &profile->nodes.items[step->node]);

		if (names_get(&written, guid).text)
			continue;
		if (!names_set(&written, guid, span_of("-")))
			out_of_memory(namer);
		json_begin_object(json, NULL);
		query_json_function(json, namer, guid);
		json_end_object(json);
	}
	json_end_array(json);
	names_release(&written);
}

void query_json_steps(struct json_writer *json, struct query_namer *namer,
		      const struct profile *profile)
{
	json_begin_array(json, "steps");
	array_each(step, &namer->steps) {
		const struct node *node = &profile->nodes.items[step->node];

		json_begin_object(json, NULL);
		if (step->parent == NO_INDEX)
			json_put_null(json, "parent");
		else
			json_put_count(json, "parent", step->parent);
		json_put_hex(json, "guid", node_guid(profile, node));
		json_call(json, node);
		json_end_object(json);
	}
	json_end_array(json);
	json_names(json, namer, profile);
	namer->steps.count = 0;
	free(namer->step_of);
	namer->step_of = NULL;
}
