#include "query/find.h"

#include "query/cli/suggest.h"
#include "query/rank.h"
#include "query/symbol.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define SUGGESTIONS 5

struct search {
	struct ctxprof_scope *scope;
	struct ctxprof_span typed;
	ctxprof_guids *guids;

	/* If not empty, only names that contain this are worth demangling. */
	struct ctxprof_span needle;

	struct ctxprof_ranking near; /* positions are in `candidates` */
	ctxprof_guids candidates;
	struct ctxprof_buffer scratch, longer;
	enum ctxprof_status status;
	struct ctxprof_error *err;
};

/* The last identifier of a C++ name: "next" in "parser<int>::next(char)". */
static struct ctxprof_span last_identifier(const char *name)
{
	struct ctxprof_span last = { name, 0 };
	int depth = 0;

	for (const char *at = name; *at; at++) {
		depth +=
			(*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (depth || (!isalnum((unsigned char)*at) && *at != '_'))
			continue;
		if (at != last.text + last.length)
			last = (struct ctxprof_span){ at, 0 };
		last.length++;
	}
	return last;
}

/* Demanglers and people space their commas and stars differently. */
static bool same_but_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

/* Demangling is nearly all of a search, so each form is made only if need be.
 */
static bool is_called(struct search *search, uint64_t guid,
		      struct ctxprof_span name, const char *short_name)
{
	struct ctxprof_buffer *longer = &search->longer;
	const char *typed = search->typed.text;

	for (const char *rest = short_name; rest;
	     rest = ctxprof_name_unqualify(rest))
		if (same_but_spaces(rest, typed))
			return true;
	if (!strcmp(name.text, typed) ||
	    !strcmp(ctxprof_symbol_of(name).text, typed))
		return true;
	return strpbrk(typed, "<(") &&
	       (same_but_spaces(ctxprof_display_name(longer, guid, name).text,
				typed) ||
		same_but_spaces(ctxprof_brief_name(longer, guid, name).text,
				typed));
}

/* Less for a better guess; SIZE_MAX for none. */
static size_t distance_to(const struct search *search,
			  struct ctxprof_span known)
{
	size_t distance = ctxprof_typo_distance(search->typed, known);

	if (distance == SIZE_MAX)
		distance = ctxprof_typo_distance(
			last_identifier(search->typed.text),
			last_identifier(known.text));
	if (distance == SIZE_MAX && strcasestr(known.text, search->typed.text))
		distance = 4 + known.length;
	return distance;
}

static bool in_scope(struct search *search, uint64_t guid)
{
	const struct ctxprof_total *totals;
	size_t count = 0;

	search->status = ctxprof_view_lookup(search->scope->view, guid, &totals,
					     &count, search->err);
	return !search->status && count;
}

static void keep(struct search *search, ctxprof_guids *guids, uint64_t guid)
{
	if (!ctxprof_array_push(guids, guid))
		search->status = ctxprof_fail_nomem(search->err);
}

static bool visit(void *context, uint64_t guid, struct ctxprof_span name)
{
	struct search *search = context;
	const struct ctxprof_span needle = search->needle;
	struct ctxprof_span known;
	size_t distance;

	if (!memmem(name.text, name.length, needle.text, needle.length))
		return true;
	known = ctxprof_short_name(&search->scratch, guid, name);
	if (is_called(search, guid, name, known.text)) {
		if (in_scope(search, guid))
			keep(search, search->guids, guid);
	} else if (!needle.length &&
		   (distance = distance_to(search, known)) != SIZE_MAX &&
		   in_scope(search, guid)) {
		ctxprof_ranking_offer(&search->near, SIZE_MAX - distance, 0,
				      search->candidates.count);
		keep(search, &search->candidates, guid);
	}
	return !search->status;
}

static enum ctxprof_status scan(struct search *search,
				struct ctxprof_span needle)
{
	search->needle = needle;
	CTXPROF_TRY(ctxprof_snapshot_each_name(search->scope->snapshot, visit,
					       search, search->err));
	return search->scratch.failed || search->longer.failed
		       ? ctxprof_fail_nomem(search->err)
		       : search->status;
}

static enum ctxprof_status suggest(struct search *search)
{
	struct ctxprof_snapshot *snapshot = search->scope->snapshot;
	char list[640] = "", item[128];

	CTXPROF_TRY(ctxprof_ranking_finish(&search->near, search->err));
	ctxprof_array_each(rank, &search->near.list) {
		const uint64_t guid = search->candidates.items[rank->position];
		const size_t used = strlen(list);
		struct ctxprof_span name;

		CTXPROF_TRY(ctxprof_snapshot_name(snapshot, guid, &name,
						  search->err));
		snprintf(item, sizeof(item), "'%.120s'",
			 ctxprof_short_name(&search->scratch, guid, name).text);
		if (!strstr(list, item))
			snprintf(list + used, sizeof(list) - used, "%s%s",
				 used ? ", " : "; did you mean ", item);
	}
	return ctxprof_fail(search->err, CTXPROF_NOT_FOUND,
			    "unknown function '%s'%s%s", search->typed.text,
			    list,
			    *list ? "?"
			    : ctxprof_snapshot_info(snapshot)->names
				    ? ""
				    : "; the store has no names yet: run "
				      "'ctxprof-ingest symbols BINARY'");
}

static enum ctxprof_status find(struct search *search)
{
	const size_t before = search->guids->count;
	const uint64_t guid = ctxprof_guid(search->typed);

	if (in_scope(search, guid))
		keep(search, search->guids, guid);
	if (!search->status && search->guids->count == before)
		CTXPROF_TRY(scan(search, last_identifier(search->typed.text)));
	/* Mangling abbreviates operators and parts of the standard library. */
	if (!search->status && search->guids->count == before &&
	    search->needle.length)
		CTXPROF_TRY(scan(search, ctxprof_span_of("")));
	if (!search->status && search->guids->count == before)
		return suggest(search);
	return search->status;
}

enum ctxprof_status ctxprof_find_name(struct ctxprof_scope *scope,
				      const char *name, ctxprof_guids *guids,
				      struct ctxprof_error *err)
{
	struct search search = {
		.scope = scope,
		.typed = ctxprof_span_of(name),
		.guids = guids,
		.near.limit = SUGGESTIONS,
		.err = err,
	};
	const enum ctxprof_status status = find(&search);

	free(search.near.list.items);
	free(search.candidates.items);
	ctxprof_buffer_release(&search.scratch);
	ctxprof_buffer_release(&search.longer);
	return status;
}
