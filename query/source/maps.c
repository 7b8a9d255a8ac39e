#include "query/source/maps.h"

#include "store/db/sources.h"

#include <stdlib.h>

bool query_maps_expect(struct query_maps *maps, bool fine)
{
	if (!fine && !maps->error.status)
		(void)fail_nomem(&maps->error);
	return fine;
}

enum ctxprof_status query_maps_check(const struct query_maps *maps,
				     struct ctxprof_error *err)
{
	return maps->error.status ? (*err = maps->error).status : CTXPROF_OK;
}

void query_maps_release(struct query_maps *maps)
{
	array_each(unit, &maps->units) {
		source_unit_release(&(*unit)->source);
		key_map_release(&(*unit)->functions);
		key_map_release(&(*unit)->symbols);
	}
	free(maps->modules.items);
	free((void *)maps->units.items);
	free((void *)maps->codes.items);
	free(maps->sites.items);
	key_map_release(&maps->module_index);
	key_map_release(&maps->unit_index);
	key_map_release(&maps->code_index);
	key_map_release(&maps->site_index);
	arena_release(&maps->arena);
}

/* NULL if there is none to read from, or nothing in it to read. */
static struct db_snapshot *snapshot_of(const struct query_maps *maps)
{
	struct db_snapshot *snapshot =
		maps->scope ? maps->scope->snapshot : NULL;

	return snapshot && !maps->error.status &&
			       db_snapshot_has_modules(snapshot)
		       ? snapshot
		       : NULL;
}

static struct query_module *find_module(const struct query_maps *maps,
					uint64_t id)
{
	const uint32_t position = key_map_get(&maps->module_index, id);

	return position == NO_INDEX ? NULL : &maps->modules.items[position];
}

static void add_module(struct query_maps *maps, uint64_t id)
{
	struct query_module module = { .id = id };

	if (find_module(maps, id))
		return;
	if (snapshot_of(maps))
		(void)db_snapshot_has_source(snapshot_of(maps), id,
					     &module.mapped, &maps->error);
	if (query_maps_expect(maps, key_map_intern(&maps->module_index, id,
						   &maps->modules, module)))
		maps->mapped += module.mapped;
}

size_t query_maps_list(struct query_maps *maps)
{
	if (!maps->listed && snapshot_of(maps) && maps->scope->view) {
		maps->listed = true;
		(void)scope_list_modules(maps->scope, &maps->error);
		array_each(module, &maps->scope->modules)
			add_module(maps, *module);
	}
	return maps->mapped;
}

bool query_maps_complete(struct query_maps *maps)
{
	const size_t mapped = query_maps_list(maps);

	return mapped && mapped == maps->modules.count;
}

enum ctxprof_status query_maps_need(struct query_maps *maps,
				    struct ctxprof_error *err)
{
	if (query_maps_list(maps))
		return CTXPROF_OK;
	TRY(query_maps_check(maps, err));
	return fail(err, CTXPROF_NOT_FOUND,
		    "this needs the program's source map. If ctxprof-cc 0.2 or "
		    "later built it, run 'ctxprof-ingest symbols BINARY' on a "
		    "copy that has the section " RAW_SOURCE_SECTION);
}

static bool index_unit(struct query_maps *maps, struct query_unit *unit)
{
	const struct source_unit *source = &unit->source;
	const struct raw_source_unit *raw = &source->raw;

	unit->codes = (struct query_code **)arena_allocate(
		&maps->arena,
		sizeof(void *) * raw->counts[RAW_SOURCE_FUNCTIONS]);
	for (uint32_t i = 0; i < raw->counts[RAW_SOURCE_FUNCTIONS]; i++)
		if (!key_map_put(
			    &unit->functions,
			    source->guids
				    [raw->frames[raw->functions[i].frames.first]
					     .symbol],
			    i))
			return false;
	for (uint32_t i = 0; i < raw->counts[RAW_SOURCE_SYMBOLS]; i++)
		if (!key_map_put(&unit->symbols, source->guids[i], i))
			return false;
	return unit->codes;
}

static struct query_unit *add_unit(struct query_maps *maps, uint64_t module,
				   uint32_t number, struct bytes piece)
{
	struct query_unit *unit = arena_new(&maps->arena, struct query_unit, 1);

	if (!query_maps_expect(maps, unit && array_push(&maps->units, unit)) ||
	    source_unit_decode(&unit->source, piece, &maps->error) ||
	    !query_maps_expect(
		    maps, index_unit(maps, unit) &&
				  key_map_put(&maps->unit_index,
					      hash_mix(module, number),
					      (uint32_t)maps->units.count - 1)))
		return NULL;
	return unit;
}

/* NULL past the module's last piece. */
static struct query_unit *get_unit(struct query_maps *maps, uint64_t module,
				   uint32_t number)
{
	const uint32_t known =
		key_map_get(&maps->unit_index, hash_mix(module, number));
	struct query_unit *unit = NULL;
	struct buffer piece = { 0 };

	if (known != NO_INDEX)
		return maps->units.items[known];
	if (snapshot_of(maps) &&
	    !db_snapshot_source_piece(snapshot_of(maps), module, number, &piece,
				      &maps->error) &&
	    piece.size)
		unit = add_unit(maps, module, number, buffer_bytes(&piece));
	buffer_release(&piece);
	return unit;
}

struct given_map {
	struct query_maps *maps;
	struct query_module *module;
};

static enum ctxprof_status add_given(void *context, uint32_t number,
				     struct bytes piece,
				     struct ctxprof_error *err)
{
	const struct given_map *given = context;

	given->maps->mapped += !number;
	given->module->mapped = true;
	given->module->given = number + 1;
	return add_unit(given->maps, given->module->id, number, piece)
		       ? CTXPROF_OK
		       : error_status(err);
}

void query_maps_add_profile(struct query_maps *maps,
			    const struct profile *profile)
{
	query_maps_list(maps);
	if (!(profile->series.kind & KIND_CONTEXTUAL))
		return;
	array_each(function, &profile->functions)
		add_module(maps, function->shape);
	array_each(table, &profile->tables) {
		struct given_map given = {
			maps, find_module(maps, (*table)->module)
		};

		if ((*table)->is_source_map && given.module &&
		    !given.module->mapped)
			(void)source_map_visit(*table, add_given, &given,
					       &maps->error);
	}
}

/* The pieces that may have a function, with its uses there. */
static void find_pieces(struct query_maps *maps,
			const struct query_module *module, uint64_t guid,
			keyed_array *pieces)
{
	for (uint32_t i = 0; i < module->given; i++)
		query_maps_expect(
			maps, array_push(pieces,
					 (struct keyed){ i, SOURCE_DEFINED }));
	if (module->mapped && !module->given && snapshot_of(maps))
		(void)db_snapshot_source_uses(snapshot_of(maps), module->id,
					      guid, pieces, &maps->error);
}

static const struct query_code *
get_code(struct query_maps *maps, struct query_unit *unit, uint32_t function)
{
	if (!unit->codes[function])
		unit->codes[function] =
			query_code_new(&unit->source, function, &maps->arena);
	query_maps_expect(maps, unit->codes[function]);
	return unit->codes[function];
}

/*
 * The linker takes the first copy of a function, so this does too. Any shape
 * will do if the function has no counters.
 */
static const struct query_code *search_module(struct query_maps *maps,
					      const struct query_module *module,
					      const struct function *function)
{
	const struct query_code *code = NULL;
	keyed_array pieces = { 0 };

	find_pieces(maps, module, function->guid, &pieces);
	for (size_t i = 0; !code && i < pieces.count; i++) {
		struct query_unit *unit =
			pieces.items[i].value & SOURCE_DEFINED
				? get_unit(maps, module->id,
					   (uint32_t)pieces.items[i].key)
				: NULL;
		const uint32_t number =
			unit ? key_map_get(&unit->functions, function->guid)
			     : NO_INDEX;
		const struct raw_source_function *raw;

		if (number == NO_INDEX)
			continue;
		raw = &unit->source.raw.functions[number];
		if ((!function->counters ||
		     raw->counters == function->counters) &&
		    (!function->hashed ||
		     raw->hash == (uint32_t)function->hash))
			code = get_code(maps, unit, number);
	}
	free(pieces.items);
	return code;
}

const struct query_code *query_maps_code(struct query_maps *maps,
					 const struct function *function)
{
	const uint64_t key = function_key(function);
	const uint32_t known = key_map_get(&maps->code_index, key);
	const struct query_module *own;
	const struct query_code *code = NULL;

	if (known != NO_INDEX)
		return maps->codes.items[known];
	if (!query_maps_list(maps))
		return NULL;
	own = find_module(maps, function->shape);
	if (own)
		code = search_module(maps, own, function);
	for (size_t i = 0;
	     !own && !code && function->hashed && i < maps->modules.count; i++)
		code = search_module(maps, &maps->modules.items[i], function);
	query_maps_expect(maps, key_map_intern(&maps->code_index, key,
					       &maps->codes, code));
	return code;
}

const struct query_code *query_maps_code_in(struct query_maps *maps,
					    const struct query_module *module,
					    uint64_t guid)
{
	return query_maps_code(
		maps, &(struct function){ .guid = guid, .shape = module->id });
}

static bool has_source_of(const struct source_unit *unit, uint32_t function,
			  const struct key_map *guids)
{
	each_in_range(frame, unit->raw.functions[function].frames) if (
		key_map_get(guids,
			    unit->guids[unit->raw.frames[frame].symbol]) !=
		NO_INDEX) return true;
	return false;
}

void query_maps_each_code(struct query_maps *maps,
			  const struct query_module *module,
			  const struct key_map *guids,
			  query_code_visitor *visit, void *context)
{
	keyed_array pieces = { 0 };
	bool going = module->mapped;

	for (size_t i = 0; guids && i < guids->entries.count; i++)
		find_pieces(maps, module, guids->entries.items[i].key, &pieces);
	going = query_maps_expect(maps, keys_sort_unique(&pieces)) && going;
	for (uint32_t i = 0; going && (!guids || i < pieces.count); i++) {
		struct query_unit *unit =
			get_unit(maps, module->id,
				 guids ? (uint32_t)pieces.items[i].key : i);

		going = unit;
		for (uint32_t j = 0;
		     going && j < unit->source.raw.counts[RAW_SOURCE_FUNCTIONS];
		     j++)
			if (!guids || has_source_of(&unit->source, j, guids))
				going = get_code(maps, unit, j) &&
					visit(context, unit->codes[j]);
	}
	free(pieces.items);
}

/* Whether `end` is the last components of `path`. */
static bool ends_with_path(const char *path, const char *end)
{
	const size_t length = strlen(path), tail = strlen(end);

	return tail <= length && !strcmp(path + length - tail, end) &&
	       (tail == length || path[length - tail - 1] == '/');
}

bool query_path_means(const char *typed, const char *directory,
		      const char *path)
{
	char whole[PATH_MAX];

	while (!strncmp(typed, "./", 2))
		typed += 2;
	return ends_with_path(path, typed) ||
	       ends_with_path(query_whole_path(whole, directory, path), typed);
}

static bool add_file_functions(const struct source_unit *unit, uint32_t file,
			       struct key_map *guids)
{
	const struct raw_source_unit *raw = &unit->raw;

	for (uint32_t i = 0; i < raw->counts[RAW_SOURCE_FUNCTIONS]; i++) {
		const struct raw_source_frame *frames =
			&raw->frames[raw->functions[i].frames.first];

		each_in_range(block, raw->functions[i].blocks)
			each_in_range(spot, raw->blocks[block].spots) if (
				raw->spots[spot].file == file &&
				!key_map_put(guids,
					     unit->guids[frames[raw->spots[spot]
									.frame]
								 .symbol],
					     0)) return false;
	}
	return true;
}

void query_maps_file_functions(struct query_maps *maps, const char *typed,
			       struct key_map *guids)
{
	keyed_array pieces = { 0 };

	query_maps_list(maps);
	array_each(module, &maps->modules) {
		pieces.count = 0;
		find_pieces(maps, module, source_file_key(typed), &pieces);
		array_each(piece, &pieces) {
			const struct query_unit *unit = get_unit(
				maps, module->id, (uint32_t)piece->key);
			const struct raw_source_unit *raw =
				unit ? &unit->source.raw : NULL;

			for (uint32_t i = 0;
			     raw && i < raw->counts[RAW_SOURCE_FILES]; i++)
				if (query_path_means(typed, raw->directory,
						     raw->files[i].path))
					query_maps_expect(maps,
							  add_file_functions(
								  &unit->source,
								  i, guids));
		}
	}
	free(pieces.items);
}

unsigned query_maps_uses(struct query_maps *maps, uint64_t guid)
{
	keyed_array pieces = { 0 };
	unsigned uses = 0;

	query_maps_list(maps);
	array_each(module, &maps->modules)
		find_pieces(maps, module, guid, &pieces);
	array_each(piece, &pieces)
		uses |= (unsigned)piece->value;
	free(pieces.items);
	return uses;
}

struct query_location query_maps_definition(struct query_maps *maps,
					    uint64_t guid)
{
	struct query_location found = { 0 };
	keyed_array pieces = { 0 };

	query_maps_list(maps);
	array_each(module, &maps->modules) {
		pieces.count = 0;
		if (!found.file)
			find_pieces(maps, module, guid, &pieces);
		for (size_t i = 0; !found.file && i < pieces.count; i++) {
			const struct query_unit *unit =
				get_unit(maps, module->id,
					 (uint32_t)pieces.items[i].key);
			const uint32_t number =
				unit ? key_map_get(&unit->symbols, guid)
				     : NO_INDEX;

			if (number != NO_INDEX)
				found = query_unit_location(
					&unit->source,
					unit->source.raw.symbols[number].file,
					unit->source.raw.symbols[number].line);
		}
	}
	free(pieces.items);
	return found;
}

struct span query_maps_name(const struct query_maps *maps, uint64_t guid)
{
	array_each(unit, &maps->units) {
		const uint32_t number = key_map_get(&(*unit)->symbols, guid);

		if (number != NO_INDEX)
			return (*unit)->source.names[number];
	}
	return (struct span){ 0 };
}
