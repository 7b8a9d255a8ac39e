#include "query/namer.h"

#include "query/source/match.h"
#include "query/symbol.h"
#include "store/model/calls.h"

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
	if (namer->scratch.failed || namer->line.failed || namer->file.failed)
		return fail_nomem(err);
	return query_maps_check(namer->maps, err);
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
	free(namer->folded);
	buffer_release(&namer->file);
}

struct span query_namer_symbol(struct query_namer *namer, uint64_t guid)
{
	struct span symbol = { 0 };

	if (namer->snapshot &&
	    (namer->error.status ||
	     db_snapshot_name(namer->snapshot, guid, &symbol, &namer->error)))
		return (struct span){ 0 };
	for (size_t i = 0; !symbol.text && i < ARRAY_LENGTH(namer->symbols);
	     i++)
		if (namer->symbols[i])
			symbol = names_get(namer->symbols[i], guid);
	return symbol.text ? symbol : query_maps_name(namer->maps, guid);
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

/* By node: a hash of its path, whatever the shapes. NULL without memory. */
static uint64_t *hash_paths(const struct profile *profile)
{
	uint64_t *keys = calloc(profile->nodes.count + 1, sizeof(*keys));

	for (size_t i = 0; keys && i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		keys[i] = hash_mix(hash_mix(node->parent == NO_INDEX
						    ? 0
						    : keys[node->parent],
					    node_guid(profile, node)),
				   (uint64_t)node->kind << 32 | node->site);
	}
	return keys;
}

void query_namer_find_folds(struct query_namer *namer,
			    const struct profile *profile,
			    const struct profile *links)
{
	uint64_t *keys = hash_paths(links);
	struct key_map folded = { 0 };
	bool fine = keys;

	array_each(link, &links->nodes) {
		const uint32_t ancestor = link_ancestor(links, link);

		if (fine && ancestor != NO_INDEX && *node_cells(links, link))
			fine = key_map_put(&folded, keys[ancestor], 0);
	}
	if (links != profile) {
		free(keys);
		keys = hash_paths(profile);
	}
	free(namer->folded);
	namer->folded =
		calloc(profile->nodes.count + 1, sizeof(*namer->folded));
	fine = fine && keys && namer->folded;
	for (size_t i = 0; fine && i < profile->nodes.count; i++)
		namer->folded[i] = key_map_get(&folded, keys[i]) != NO_INDEX;
	namer->folded_in = fine ? profile : NULL;
	if (!fine)
		out_of_memory(namer);
	key_map_release(&folded);
	free(keys);
}

static bool is_folded(const struct query_namer *namer,
		      const struct profile *profile, uint32_t node)
{
	return namer->folded_in == profile && namer->folded[node];
}

static void put_plain_step(struct buffer *out, const struct node *node,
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

void query_put_step(struct buffer *out, struct query_namer *namer,
		    const struct profile *profile, uint32_t node,
		    const char *name)
{
	put_plain_step(out, &profile->nodes.items[node], name);
	if (is_folded(namer, profile, node)) {
		buffer_put(out, "*", 1);
		namer->folds_shown = true;
	}
}

struct query_location query_namer_definition(struct query_namer *namer,
					     uint64_t guid)
{
	struct query_location location =
		query_maps_definition(namer->maps, guid);
	const struct span name =
		location.file ? span_of("") : query_namer_symbol(namer, guid);
	const size_t prefix =
		name.text ? name.length - query_symbol_of(name).length : 0;

	if (prefix > 1) {
		namer->file.size = 0;
		buffer_printf(&namer->file, "%.*s", (int)prefix - 1, name.text);
		location = (struct query_location){ buffer_text(&namer->file),
						    "", 0 };
	}
	return location;
}

struct query_location query_namer_callsite(struct query_namer *namer,
					   const struct profile *profile,
					   uint32_t node)
{
	const struct node *call = &profile->nodes.items[node];
	const struct query_site *site = NULL;

	if (node_is_call(call))
		site = query_matched_site(
			namer->maps,
			node_guid(
				profile,
				namer->inverted
					? call
					: &profile->nodes.items[call->parent]),
			call->site);
	return site ? site->location : (struct query_location){ 0 };
}

void query_grid_location(struct grid *grid, const struct query_namer *namer,
			 struct query_location location)
{
	enum {
		LONG_PATH = 20
	};
	const char *file = location.file ?: "";
	char text[PATH_MAX];

	while (namer->narrow && strlen(file) > LONG_PATH && strchr(file, '/'))
		file = strchr(file, '/') + 1;
	if (location.line)
		snprintf(text, sizeof(text), "%s:%" PRIu32, file,
			 location.line);
	grid_text(grid, location.line ? text : file);
}

void query_json_line(struct json_writer *json, const char *key, uint32_t line)
{
	if (line)
		json_put_count(json, key, line);
	else
		json_put_null(json, key);
}

void query_json_location(struct json_writer *json, const char *file_key,
			 const char *line_key, struct query_location location)
{
	json_put_text(json, file_key, location.file);
	query_json_line(json, line_key, location.line);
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
		const uint32_t position = namer->path.items[i];
		const struct node *node = &profile->nodes.items[position];
		const uint64_t guid = node_guid(profile, node);

		if (names)
			query_put_step(
				&namer->line, namer, profile, position,
				query_namer_get(namer, guid, QUERY_NAME_SHORT));
		else
			put_plain_step(&namer->line, node,
				       query_display_name(&namer->scratch, guid,
							  nameless)
					       .text);
		buffer_put(&namer->line, i ? "/" : "", 1);
	}
	return namer->line.failed || !namer->line.size
		       ? ""
		       : (const char *)namer->line.data;
}

const char *query_namer_path(struct query_namer *namer,
			     const struct profile *profile, uint32_t node,
			     size_t steps)
{
	climb(namer, profile, node);
	if (namer->path.count > steps)
		namer->path.count = steps;
	return spell(namer, profile, true);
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
	grid->keep_tail = true;
	grid_end_row(grid, query_namer_path(namer, profile, node, SIZE_MAX),
		     NULL);
}

void query_json_names(struct json_writer *json, struct query_namer *namer,
		      uint64_t guid)
{
	json_put_hex(json, "guid", guid);
	json_put_span(json, "name", query_namer_symbol(namer, guid));
	json_put_text(json, "display",
		      query_namer_get(namer, guid, QUERY_NAME_DISPLAY));
	json_put_text(json, "short",
		      query_namer_get(namer, guid, QUERY_NAME_SHORT));
}

void query_json_function(struct json_writer *json, struct query_namer *namer,
			 uint64_t guid)
{
	query_json_names(json, namer, guid);
	query_json_location(json, "file", "line",
			    query_namer_definition(namer, guid));
}

static void json_call(struct json_writer *json, struct query_namer *namer,
		      const struct profile *profile, uint32_t position)
{
	const struct node *node = &profile->nodes.items[position];
	const struct query_location at =
		query_namer_callsite(namer, profile, position);

	json_put_text(json, "kind", query_node_kind_name(node));
	if (query_node_has_callsite(node))
		json_put_count(json, "callsite", node->site);
	else
		json_put_null(json, "callsite");
	if (at.file)
		query_json_location(json, "callsite_file", "callsite_line", at);
	if (is_folded(namer, profile, position))
		json_put_bool(json, "folded", true);
}

void query_json_step(struct json_writer *json, struct query_namer *namer,
		     const struct profile *profile, uint32_t node)
{
	const struct node *step = &profile->nodes.items[node];

	query_json_function(json, namer, node_guid(profile, step));
	json_call(json, namer, profile, node);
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
		json_call(json, namer, profile, step->node);
		json_end_object(json);
	}
	json_end_array(json);
	json_names(json, namer, profile);
	namer->steps.count = 0;
	free(namer->step_of);
	namer->step_of = NULL;
}
