#include "query/namer.h"

#include "query/symbol.h"

#include <inttypes.h>
#include <stdlib.h>

static void out_of_memory(struct ctxprof_namer *namer)
{
	(void)ctxprof_fail_nomem(&namer->error);
}

enum ctxprof_status ctxprof_namer_check(const struct ctxprof_namer *namer,
					struct ctxprof_error *err)
{
	if (namer->error.status)
		return (*err = namer->error).status;
	if (namer->scratch.failed || namer->line.failed)
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

void ctxprof_namer_release(struct ctxprof_namer *namer)
{
	for (size_t i = 0; i < CTXPROF_LENGTH(namer->forms); i++)
		ctxprof_names_release(&namer->forms[i]);
	ctxprof_buffer_release(&namer->scratch);
	ctxprof_buffer_release(&namer->line);
	free(namer->path.items);
}

struct ctxprof_span ctxprof_namer_symbol(struct ctxprof_namer *namer,
					 uint64_t guid)
{
	struct ctxprof_span symbol;

	if (!namer->snapshot) {
		symbol = ctxprof_names_get(namer->symbols[0], guid);
		return symbol.text ? symbol
				   : ctxprof_names_get(namer->symbols[1], guid);
	}
	if (namer->error.status ||
	    ctxprof_snapshot_name(namer->snapshot, guid, &symbol,
				  &namer->error))
		return (struct ctxprof_span){ 0 };
	return symbol;
}

const char *ctxprof_namer_get(struct ctxprof_namer *namer, uint64_t guid,
			      enum ctxprof_name_form form)
{
	struct ctxprof_names *known = &namer->forms[form];
	struct ctxprof_span name = ctxprof_names_get(known, guid);

	if (name.text)
		return name.text;
	name = ctxprof_namer_symbol(namer, guid);
	name = form == CTXPROF_NAME_SHORT
		       ? ctxprof_short_name(&namer->scratch, guid, name)
		       : ctxprof_display_name(&namer->scratch, guid, name);
	if (!ctxprof_names_set(known, guid, name))
		out_of_memory(namer);
	return ctxprof_names_get(known, guid).text ?: "";
}

const char *ctxprof_node_kind_name(const struct ctxprof_node *node)
{
	static const char *const names[CTXPROF_NODE_KINDS] = {
		[CTXPROF_NODE_ROOT] = "root",
		[CTXPROF_NODE_FLAT] = "flat",
		[CTXPROF_NODE_UNHANDLED] = "unhandled",
		[CTXPROF_NODE_CALL] = "call",
		[CTXPROF_NODE_LINK_ANCESTOR] = "link-ancestor",
		[CTXPROF_NODE_LINK_ROOT] = "link-root",
		[CTXPROF_NODE_LINK_FLAT] = "link-flat",
		[CTXPROF_NODE_VALUE_CALL] = "indirect-call",
		[CTXPROF_NODE_VALUE_SIZE] = "size",
		[CTXPROF_NODE_VALUE_VTABLE] = "vtable",
		[CTXPROF_NODE_BIT] = "bit",
		[CTXPROF_NODE_ROOT_ENTRIES] = "root-entries",
	};

	return names[node->kind];
}

void ctxprof_put_step(struct ctxprof_buffer *out,
		      const struct ctxprof_node *node, const char *name)
{
	char site[16];

	if (node->kind == CTXPROF_NODE_FLAT ||
	    node->kind == CTXPROF_NODE_UNHANDLED)
		ctxprof_put(out, ".../", 4);
	ctxprof_put(out, name, strlen(name));
	if (ctxprof_node_has_callsite(node))
		ctxprof_put(out, site,
			    (size_t)snprintf(site, sizeof(site), "@%" PRIu32,
					     node->site));
}

/* Leaves the path in `namer->path`, from `node` upwards. */
static void climb(struct ctxprof_namer *namer,
		  const struct ctxprof_profile *profile, uint32_t node)
{
	namer->path.count = 0;
	for (; node != CTXPROF_NONE; node = profile->nodes.items[node].parent)
		if (!ctxprof_array_push(&namer->path, node))
			out_of_memory(namer);
}

/* Spells the path last climbed, with short names or with GUIDs. */
static const char *spell(struct ctxprof_namer *namer,
			 const struct ctxprof_profile *profile, bool names)
{
	const struct ctxprof_span nameless = { 0 };

	namer->line.size = 0;
	for (size_t i = namer->path.count; i--;) {
		const struct ctxprof_node *node =
			&profile->nodes.items[namer->path.items[i]];
		const uint64_t guid = ctxprof_node_guid(profile, node);

		ctxprof_put_step(&namer->line, node,
				 names ? ctxprof_namer_get(namer, guid,
							   CTXPROF_NAME_SHORT)
				       : ctxprof_display_name(&namer->scratch,
							      guid, nameless)
						 .text);
		ctxprof_put(&namer->line, i ? "/" : "", 1);
	}
	return namer->line.failed || !namer->line.size
		       ? ""
		       : (const char *)namer->line.data;
}

void ctxprof_grid_end_name(struct ctxprof_grid *grid,
			   struct ctxprof_namer *namer, uint64_t guid)
{
	grid->keep_tail = true;
	ctxprof_grid_end_row(
		grid, ctxprof_namer_get(namer, guid, CTXPROF_NAME_DISPLAY),
		ctxprof_namer_get(namer, guid, CTXPROF_NAME_SHORT));
}

void ctxprof_grid_end_path(struct ctxprof_grid *grid,
			   struct ctxprof_namer *namer,
			   const struct ctxprof_profile *profile, uint32_t node)
{
	climb(namer, profile, node);
	grid->keep_tail = true;
	ctxprof_grid_end_row(grid, spell(namer, profile, true), NULL);
}

void ctxprof_json_function(struct ctxprof_json *json,
			   struct ctxprof_namer *namer, uint64_t guid)
{
	ctxprof_json_hex(json, "guid", guid);
	ctxprof_json_span(json, "name", ctxprof_namer_symbol(namer, guid));
	ctxprof_json_text(json, "display",
			  ctxprof_namer_get(namer, guid, CTXPROF_NAME_DISPLAY));
	ctxprof_json_text(json, "short",
			  ctxprof_namer_get(namer, guid, CTXPROF_NAME_SHORT));
}

void ctxprof_json_step(struct ctxprof_json *json, struct ctxprof_namer *namer,
		       const struct ctxprof_profile *profile, uint32_t node)
{
	const struct ctxprof_node *step = &profile->nodes.items[node];

	ctxprof_json_function(json, namer, ctxprof_node_guid(profile, step));
	ctxprof_json_text(json, "kind", ctxprof_node_kind_name(step));
	if (ctxprof_node_has_callsite(step))
		ctxprof_json_count(json, "callsite", step->site);
	else
		ctxprof_json_null(json, "callsite");
}

void ctxprof_json_path(struct ctxprof_json *json, struct ctxprof_namer *namer,
		       const struct ctxprof_profile *profile, uint32_t node)
{
	climb(namer, profile, node);
	ctxprof_json_array(json, "path");
	for (size_t i = namer->path.count; i--;) {
		ctxprof_json_object(json, NULL);
		ctxprof_json_step(json, namer, profile, namer->path.items[i]);
		ctxprof_json_end_object(json);
	}
	ctxprof_json_end_array(json);
	ctxprof_json_text(json, "address", spell(namer, profile, false));
}
