#include "query/find.h"

#include "base/cli/suggest.h"
#include "query/rank.h"
#include "query/symbol.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define SUGGESTIONS 5

/* How far a name is from what was typed; a lesser guess is a better one. */
#define MEANT 0
#define NO_GUESS SIZE_MAX

struct candidate {
	uint64_t guid;
	struct span name;
	size_t distance;
};

struct find_search {
	struct scope *scope;
	struct span typed, last; /* and its last identifier */
	query_guids *guids;

	/* Only names that contain `needle` are candidates. */
	struct span needle;
	ARRAY(struct candidate) candidates;
	bool failed;

	struct query_ranking near; /* of candidates */
};

/* The last identifier of a C++ name: "next" in "parser<int>::next(char)". */
static struct span last_identifier(const char *name)
{
	struct span last = { name, 0 };
	int depth = 0;

	for (const char *at = name; *at; at++) {
		depth +=
			(*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (depth || (!isalnum((unsigned char)*at) && *at != '_'))
			continue;
		if (at != last.text + last.length)
			last = (struct span){ at, 0 };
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

/* Whether the name needs no demangling, or only the short form, to match. */
static bool is_called(const char *typed, struct span name,
		      const char *short_name)
{
	for (const char *rest = short_name; rest;
	     rest = query_name_unqualify(rest))
		if (same_but_spaces(rest, typed))
			return true;
	return !strcmp(name.text, typed) ||
	       !strcmp(query_symbol_of(name).text, typed);
}

static bool is_called_in_full(const char *typed, struct span name,
			      struct buffer *scratch)
{
	return strpbrk(typed, "<(") &&
	       (same_but_spaces(query_display_name(scratch, 0, name).text,
				typed) ||
		same_but_spaces(query_brief_name(scratch, 0, name).text,
				typed));
}

/* Above MEANT, even where only the letter case is wrong. */
static size_t guess(const struct find_search *search, struct span known)
{
	size_t slips = cli_typo_distance(search->typed, known);

	if (slips == SIZE_MAX)
		slips = cli_typo_distance(search->last,
					  last_identifier(known.text));
	if (slips != SIZE_MAX)
		return 1 + slips;
	return strcasestr(known.text, search->typed.text) ? 5 + known.length
							  : NO_GUESS;
}

static bool judge(void *context, size_t index, struct buffer *scratch)
{
	const struct find_search *search = context;
	const char *typed = search->typed.text;
	struct candidate *candidate = &search->candidates.items[index];
	const struct span name = candidate->name;
	const struct span known = query_short_name(scratch, 0, name);

	candidate->distance =
		search->needle.length ? NO_GUESS : guess(search, known);
	if (is_called(typed, name, known.text) ||
	    is_called_in_full(typed, name, scratch))
		candidate->distance = MEANT;
	return true;
}

static bool collect(void *context, uint64_t guid, struct span name)
{
	struct find_search *search = context;
	const struct candidate candidate = { guid, name, NO_GUESS };

	if (memmem(name.text, name.length, search->needle.text,
		   search->needle.length))
		search->failed = !array_push(&search->candidates, candidate);
	return !search->failed;
}

/* If the function is in scope, takes it as an answer or as a suggestion. */
static enum ctxprof_status consider(struct find_search *search, uint64_t guid,
				    size_t distance, size_t position,
				    struct ctxprof_error *err)
{
	const struct db_total *totals;
	size_t count;
	bool known = true;

	if (distance == NO_GUESS)
		return CTXPROF_OK;
	TRY(db_view_lookup(search->scope->view, guid, &totals, &count, err));
	if (!count)
		TRY(scope_defines(search->scope, guid, &known, err));
	if (known && distance != MEANT)
		query_ranking_offer(&search->near, NO_GUESS - distance, 0,
				    position);
	else if (known && !array_push(search->guids, guid))
		return fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status scan(struct find_search *search, struct span needle,
				struct ctxprof_error *err)
{
	search->needle = needle;
	search->candidates.count = 0;
	TRY(db_snapshot_each_name(search->scope->snapshot, collect, search,
				  err));
	if (search->failed ||
	    !query_name_in_parallel(search->candidates.count, judge, search))
		return fail_nomem(err);
	for (size_t i = 0; i < search->candidates.count; i++) {
		const struct candidate *candidate =
			&search->candidates.items[i];

		TRY(consider(search, candidate->guid, candidate->distance, i,
			     err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status suggest(struct find_search *search,
				   struct ctxprof_error *err)
{
	struct buffer scratch = { 0 };
	char list[640] = "", item[128];
	const char *end = "";

	TRY(query_ranking_finish(&search->near, err));
	array_each(rank, &search->near.list) {
		const struct span name =
			search->candidates.items[rank->position].name;
		const size_t used = strlen(list);

		snprintf(item, sizeof(item), "'%.120s'",
			 query_short_name(&scratch, 0, name).text);
		if (!strstr(list, item))
			snprintf(list + used, sizeof(list) - used, "%s%s",
				 used ? ", " : "; did you mean ", item);
		end = "?";
	}
	buffer_release(&scratch);
	if (!db_snapshot_info(search->scope->snapshot)->names)
		end = "; the store has no names yet: run 'ctxprof-ingest "
		      "symbols BINARY'";
	return fail(err, CTXPROF_NOT_FOUND, "unknown function '%s'%s%s",
		    search->typed.text, list, end);
}

/* From the cheapest way to the dearest, until one finds anything. */
static enum ctxprof_status find(struct find_search *search,
				struct ctxprof_error *err)
{
	const query_guids *guids = search->guids;
	const size_t before = guids->count;

	TRY(consider(search, guid_of(search->typed), MEANT, 0, err));
	if (guids->count == before && search->last.length)
		TRY(scan(search, search->last, err));
	/* Mangling abbreviates operators and parts of the standard library. */
	if (guids->count == before)
		TRY(scan(search, span_of(""), err));
	return guids->count == before ? suggest(search, err) : CTXPROF_OK;
}

enum ctxprof_status query_find_name(struct scope *scope, const char *name,
				    query_guids *guids,
				    struct ctxprof_error *err)
{
	struct find_search search = {
		.scope = scope,
		.typed = span_of(name),
		.last = last_identifier(name),
		.guids = guids,
		.near.page.limit = SUGGESTIONS,
	};
	const enum ctxprof_status status = find(&search, err);

	free(search.near.list.items);
	free(search.candidates.items);
	return status;
}
