#include "query/remap.h"

#include "query/symbol.h"
#include "store/format/instrprof/remap.h"

#include <stdlib.h>

static enum ctxprof_status take_rule(void *rules, const struct span words[3],
				     struct ctxprof_error *err)
{
	return mangling_rules_add(rules, words[0], words[1], words[2], err);
}

enum ctxprof_status query_remap_load(struct query_remap *remap,
				     const char *path,
				     struct ctxprof_error *err)
{
	TRY(instrprof_remap_load(&remap->renames, path, take_rule,
				 &remap->rules, err));
	return mangling_rules_seal(&remap->rules) ? CTXPROF_OK
						  : fail_nomem(err);
}

void query_remap_release(struct query_remap *remap)
{
	names_release(&remap->renames);
	mangling_rules_release(&remap->rules);
}

struct remap_search {
	const struct query_remap *remap;
	struct span path; /* that was typed before the symbol, if any */
	uint64_t key;
	query_guids found;
	bool failed;
};

static struct span path_of(struct span name)
{
	return (struct span){ name.text,
			      name.length - query_symbol_of(name).length };
}

static bool compare_name(void *context, uint64_t guid, struct span name)
{
	struct remap_search *search = context;
	const struct span renamed = names_get(&search->remap->renames, guid);
	uint64_t key;

	if (renamed.text)
		name = renamed;
	if (search->path.length &&
	    (path_of(name).length != search->path.length ||
	     memcmp(name.text, search->path.text, search->path.length)))
		return true;
	key = mangling_key(&search->remap->rules, query_symbol_of(name).text);
	search->failed = !key || (key == search->key &&
				  !array_push(&search->found, guid));
	return !search->failed;
}

enum ctxprof_status query_remap_find(const struct query_remap *remap,
				     struct scope *scope, const char *name,
				     query_guids *guids,
				     struct ctxprof_error *err)
{
	struct remap_search search = {
		.remap = remap,
		.path = path_of(span_of(name)),
		.key = mangling_key(&remap->rules,
				    query_symbol_of(span_of(name)).text),
	};
	const size_t before = guids->count;
	enum ctxprof_status status = db_snapshot_each_name(
		scope->snapshot, compare_name, &search, err);

	if (!status && search.failed)
		status = fail_nomem(err);
	for (size_t i = 0; !status && i < search.found.count; i++) {
		const struct db_total *totals;
		size_t count;

		status = db_view_lookup(scope->view, search.found.items[i],
					&totals, &count, err);
		if (!status && count &&
		    !array_push(guids, search.found.items[i]))
			status = fail_nomem(err);
	}
	free(search.found.items);
	if (status || guids->count > before)
		return status;
	return query_find_name(scope, name, guids, err);
}

/* The position of the only symbol with that key, or NULL. */
static const struct keyed *only_one(const keyed_array *keys, uint64_t key)
{
	const struct keyed *first = keys_find(keys, key);

	if (first && first + 1 < keys->items + keys->count &&
	    first[1].key == key)
		return NULL;
	return first;
}

bool query_remap_match(const struct query_remap *remap,
		       const struct names *names, const struct names *symbols,
		       struct names *renames)
{
	struct buffer text = { 0 };
	keyed_array keys = { 0 };
	bool fine = true;

	for (size_t i = 0; fine && i < symbols->list.count; i++) {
		const uint64_t key = mangling_key(
			&remap->rules,
			name_text(symbols, &symbols->list.items[i]).text);

		fine = key && array_push(&keys, (struct keyed){ key, i });
	}
	fine = fine && sort_keyed(keys.items, keys.count);
	for (size_t i = 0; fine && i < names->list.count; i++) {
		const struct span name =
			name_text(names, &names->list.items[i]);
		struct span symbol = query_symbol_of(name);
		const struct keyed *equal;
		uint64_t key;

		if (names_find(symbols, guid_of(symbol)))
			continue;
		fine = (key = mangling_key(&remap->rules, symbol.text));
		if (!(equal = only_one(&keys, key)))
			continue;
		symbol = name_text(symbols, &symbols->list.items[equal->value]);
		buffer_clear(&text);
		buffer_put(&text, name.text, path_of(name).length);
		buffer_put(&text, symbol.text, symbol.length);
		fine = !text.failed &&
		       names_set(renames, names->list.items[i].guid,
				 (struct span){ (char *)text.data, text.size });
	}
	buffer_release(&text);
	free(keys.items);
	return fine;
}
