/* The public library: looking functions up, and visiting them. */
#include "store/api/library.h"

#include "store/scope.h"

#include <stdlib.h>

struct ctxprof_store_reader {
	struct db_snapshot *snapshot;
	struct scope scope;
	ARRAY(struct ctxprof_store_function) shapes;
};

_Static_assert((int)CTXPROF_STORE_ROOT == NODE_ROOT &&
		       (int)CTXPROF_STORE_FLAT == NODE_FLAT &&
		       (int)CTXPROF_STORE_UNHANDLED == NODE_UNHANDLED &&
		       (int)CTXPROF_STORE_CALL == NODE_CALL,
	       "a context's entry is its node's kind");

enum ctxprof_status
ctxprof_store_reader_open(struct ctxprof_store_reader **out,
			  struct ctxprof_store *store,
			  const struct ctxprof_store_selector *selector,
			  struct ctxprof_error *err)
{
	struct ctxprof_store_selector given;
	struct selector wanted = { 0 };
	struct ctxprof_store_reader *reader;

	TRY(api_options_copy(&given, sizeof(given), selector, err));
	TRY(api_series_from_texts(&wanted.series, given.service, given.build,
				  given.labels, err));
	wanted.period = (struct db_period){ .since = given.since,
					    .until = given.until };
	wanted.kind = given.kind;

	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return fail_nomem(err);
	if (db_snapshot_open(&reader->snapshot, store->db, err) ||
	    scope_open(&reader->scope, reader->snapshot, &wanted, 0, err)) {
		ctxprof_store_reader_close(reader);
		return error_status(err);
	}
	*out = reader;
	return CTXPROF_OK;
}

void ctxprof_store_reader_close(struct ctxprof_store_reader *reader)
{
	if (!reader)
		return;
	scope_close(&reader->scope);
	db_snapshot_close(reader->snapshot);
	free(reader->shapes.items);
	free(reader);
}

uint64_t ctxprof_store_guid(const char *name)
{
	return guid_of(span_of(name));
}

static struct ctxprof_store_function
publish(const struct ctxprof_store_reader *reader,
	const struct function *function, const uint64_t *counters)
{
	struct ctxprof_store_function shape = {
		.guid = function->guid,
		.counters = counters,
		.counter_count = function->counters,
	};

	shape.hashed = function_hash(function, reader->scope.kind, &shape.hash);
	return shape;
}

enum ctxprof_status
ctxprof_store_lookup(struct ctxprof_store_reader *reader, uint64_t guid,
		     const uint64_t *hash,
		     const struct ctxprof_store_function **shapes,
		     size_t *count, struct ctxprof_error *err)
{
	const struct db_total *totals;
	size_t found;

	TRY(scope_lookup(&reader->scope, guid, hash, &totals, &found, err));
	if (!array_reserve(&reader->shapes, found))
		return fail_nomem(err);
	for (size_t i = 0; i < found; i++)
		reader->shapes.items[i] = publish(reader, &totals[i].function,
						  totals[i].counters);
	*shapes = reader->shapes.items;
	*count = found;
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_store_name(struct ctxprof_store_reader *reader,
				       uint64_t guid, const char **name,
				       struct ctxprof_error *err)
{
	struct span symbol;

	TRY(db_snapshot_name(reader->snapshot, guid, &symbol, err));
	*name = symbol.text;
	return CTXPROF_OK;
}

static struct ctxprof_store_function
publish_node(const struct ctxprof_store_reader *reader,
	     const struct profile *profile, const struct node *node)
{
	return publish(reader, node_function(profile, node),
		       node_cells(profile, node));
}

enum ctxprof_status ctxprof_store_each_function(
	struct ctxprof_store_reader *reader,
	bool (*visit)(void *data,
		      const struct ctxprof_store_function *function),
	void *data, struct ctxprof_error *err)
{
	struct profile profile = { 0 };
	enum ctxprof_status status = db_view_load_totals(
		reader->scope.view, DB_LOAD_HASHES, &profile, err);

	if (!status)
		status = profile_unify(&profile, err);
	for (size_t i = 0; !status && i < profile.nodes.count; i++) {
		const struct ctxprof_store_function function =
			publish_node(reader, &profile, &profile.nodes.items[i]);

		if (!visit(data, &function))
			break;
	}
	profile_release(&profile);
	return status;
}

/* The most contexts on any path of a sorted profile, and maybe a tally. */
static size_t greatest_depth(const struct profile *profile)
{
	size_t depth = 0, greatest = 0;

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		for (uint32_t above = i - 1;
		     above != profile->nodes.items[i].parent; depth--)
			above = profile->nodes.items[above].parent;
		if (++depth > greatest)
			greatest = depth;
	}
	return greatest;
}

/* A context on the path to the one being visited. */
struct walk_frame {
	struct ctxprof_store_context context;
	uint32_t end; /* of its subtree */
};

enum ctxprof_status ctxprof_store_each_context(
	struct ctxprof_store_reader *reader, const uint64_t *guid,
	bool (*visit)(void *data, const struct ctxprof_store_context *context),
	void *data, struct ctxprof_error *err)
{
	struct db_view *view = reader->scope.view;
	struct profile profile = { 0 };
	struct walk_frame *path = NULL;
	size_t depth = 0;
	enum ctxprof_status status =
		guid ? db_view_load_function(view, *guid, DB_LOAD_HASHES,
					     &profile, err)
		     : db_view_load_all(view, DB_LOAD_HASHES, &profile, err);

	if (!status)
		status = profile_unify(&profile, err);
	if (!status &&
	    !(path = calloc(greatest_depth(&profile) + 1, sizeof(*path))))
		status = fail_nomem(err);
	for (uint32_t i = 0; !status && i < profile.nodes.count; i++) {
		const struct node *node = &profile.nodes.items[i];

		if (!node_is_context(node))
			continue;
		while (depth && path[depth - 1].end <= i)
			depth--;
		/* NOLINTNEXTLINE(*.ArrayBound): see greatest_depth() */
		path[depth].end = profile.ends[i];
		path[depth].context = (struct ctxprof_store_context){
			.caller = depth ? &path[depth - 1].context : NULL,
			.entry = (enum ctxprof_store_entry)node->kind,
			.callsite = node->site,
			.function = publish_node(reader, &profile, node),
		};
		if (guid && node_guid(&profile, node) != *guid)
			path[depth].context.function.counters = NULL;
		else if (!visit(data, &path[depth].context))
			break;
		depth++;
	}
	free(path);
	profile_release(&profile);
	return status;
}
