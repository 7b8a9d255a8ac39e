#include "store/model/source.h"

#include <zstd.h>

static enum ctxprof_status explain(const struct raw_error *error,
				   struct ctxprof_error *err)
{
	if (error->status == RAW_NOMEM)
		return fail_nomem(err);
	return fail(err,
		    error->status == RAW_NEWER ? CTXPROF_UNSUPPORTED
					       : CTXPROF_CORRUPT,
		    "source map: at byte %" PRIu64
		    ": expected %s, found %" PRIu64,
		    error->offset, error->expected, error->found);
}

uint64_t source_file_key(const char *path)
{
	const char *slash = strrchr(path, '/');

	return hash_mix(guid_of(span_of(slash ? slash + 1 : path)), '/') ?: 1;
}

/* What stands before the ";" of a symbol's name, or NULL. */
static const char *prefix_of(const struct raw_source_unit *raw,
			     const struct raw_source_symbol *symbol)
{
	if (symbol->scope == RAW_SCOPE_GLOBAL)
		return NULL;
	return symbol->scope == RAW_SCOPE_FILE &&
			       symbol->file != RAW_SOURCE_NONE
		       ? raw->files[symbol->file].path
		       : raw->source;
}

static enum ctxprof_status name_symbols(struct source_unit *unit,
					struct ctxprof_error *err)
{
	const struct raw_source_unit *raw = &unit->raw;
	const uint32_t count = raw->counts[RAW_SOURCE_SYMBOLS];
	size_t size = 0;
	char *next;

	for (uint32_t i = 0; i < count; i++) {
		const char *prefix = prefix_of(raw, &raw->symbols[i]);
		const size_t length = strlen(raw->symbols[i].name) +
				      (prefix ? strlen(prefix) + 1 : 0);

		size += length + 1;
		TRY(check_limit("bytes in a name", length, MAX_NAME, err));
		TRY(check_limit("bytes of names in one unit of a source map",
				size, RAW_SOURCE_MAX, err));
	}
	next = arena_new(&unit->arena, char, size);
	unit->names = arena_new(&unit->arena, struct span, count);
	unit->guids = arena_new(&unit->arena, uint64_t, count);
	unit->uses = arena_new(&unit->arena, uint8_t, count);
	if (!next || !unit->names || !unit->guids || !unit->uses)
		return fail_nomem(err);
	for (uint32_t i = 0; i < count; i++) {
		const char *prefix = prefix_of(raw, &raw->symbols[i]);
		const char *name = next;

		if (prefix)
			next = stpcpy(stpcpy(next, prefix), ";");
		next = stpcpy(next, raw->symbols[i].name) + 1;
		unit->names[i] = span_of(name);
		unit->guids[i] = guid_of(unit->names[i]);
	}
	return CTXPROF_OK;
}

enum ctxprof_status source_unit_decode(struct source_unit *unit,
				       struct bytes piece,
				       struct ctxprof_error *err)
{
	const struct raw_memory memory = { arena_allocate, &unit->arena };
	const struct raw_source_unit *raw = &unit->raw;
	struct raw_error error = { .status = RAW_NOMEM };
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	const bool failed =
		!zstd || raw_source_decode(&unit->raw, piece.data, piece.size,
					   &memory, zstd, &error);

	ZSTD_freeDCtx(zstd);
	if (failed)
		return explain(&error, err);
	TRY(name_symbols(unit, err));
	for (uint32_t i = 0; i < raw->counts[RAW_SOURCE_FUNCTIONS]; i++) {
		const struct raw_source_range frames = raw->functions[i].frames;

		for (uint32_t j = 0; j < frames.count; j++)
			unit->uses[raw->frames[frames.first + j].symbol] |=
				j ? SOURCE_INLINED : SOURCE_DEFINED;
	}
	return CTXPROF_OK;
}

void source_unit_release(struct source_unit *unit)
{
	arena_release(&unit->arena);
}

enum ctxprof_status source_map_visit(const struct function_table *map,
				     source_piece_visitor *visit, void *context,
				     struct ctxprof_error *err)
{
	struct raw_error error;
	uint32_t number = 0;

	for (size_t at = 0, size;
	     (size = raw_source_find(map->data, map->size, &at, &error));
	     at += size)
		TRY(visit(context, number++,
			  (struct bytes){ map->data + at, size }, err));
	return error.status ? explain(&error, err) : CTXPROF_OK;
}

static enum ctxprof_status check_piece(void *context, uint32_t number,
				       struct bytes piece,
				       struct ctxprof_error *err)
{
	struct source_unit unit = { 0 };
	const enum ctxprof_status status =
		source_unit_decode(&unit, piece, err);

	(void)context, (void)number;
	source_unit_release(&unit);
	return status;
}

enum ctxprof_status source_map_check(const struct function_table *map,
				     struct ctxprof_error *err)
{
	return source_map_visit(map, check_piece, NULL, err);
}
