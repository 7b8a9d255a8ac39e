/* Renaming functions, wherever a profile speaks of them. */
#include "store/format/llvm/build.h"
#include "store/format/llvm/export.h"

#include <stdlib.h>

struct remap {
	struct ctxprof_names names; /* the new ones, by the old GUID */
	struct ctxprof_annex *annex;
	CTXPROF_ARRAY(uint64_t) words;
};

static struct ctxprof_span take_word(struct ctxprof_span *line)
{
	struct ctxprof_span word = { line->text, 0 };

	while (word.length < line->length && word.text[word.length] != ' ' &&
	       word.text[word.length] != '\t')
		word.length++;
	*line = ctxprof_span_trim((struct ctxprof_span){
		line->text + word.length, line->length - word.length });
	return word;
}

static enum ctxprof_status read_line(struct remap *remap,
				     struct ctxprof_span line,
				     struct ctxprof_error *err)
{
	const uint64_t guid = ctxprof_guid(take_word(&line));
	const struct ctxprof_span name = take_word(&line);
	const struct ctxprof_span known =
		ctxprof_names_get(&remap->names, guid);

	if (!name.length || line.length)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected an old and a new name, found %s",
				    line.length ? "more words" : "one word");
	CTXPROF_TRY(ctxprof_llvm_check_name(name, err));
	if (known.text && ctxprof_guid(known) != ctxprof_guid(name))
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "an earlier line gives this function "
				    "another new name");
	if (!ctxprof_names_set(&remap->names, guid, name))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status read_lines(struct remap *remap,
				      struct ctxprof_bytes text,
				      struct ctxprof_error *err)
{
	struct ctxprof_lines lines;
	struct ctxprof_span line;

	CTXPROF_TRY(ctxprof_lines_init(&lines, text, err));
	while (ctxprof_lines_next(&lines, &line))
		if (*line.text != '#' && read_line(remap, line, err))
			return ctxprof_fail_in(err, "line %zu", lines.number);
	return CTXPROF_OK;
}

/* False when memory is out. */
static bool rename_guid(const struct remap *remap,
			struct ctxprof_profile *profile, uint64_t *guid)
{
	const struct ctxprof_span name =
		ctxprof_names_get(&remap->names, *guid);

	if (!name.text)
		return true;
	*guid = ctxprof_guid(name);
	return ctxprof_names_set(&profile->names, *guid, name);
}

static bool rename_fact(struct remap *remap, struct ctxprof_profile *profile,
			struct ctxprof_fact fact)
{
	remap->words.count = 0;
	if (!ctxprof_array_reserve(&remap->words, 1))
		return false;
	for (size_t i = 0; i < fact.key_count + fact.value_count; i++) {
		uint64_t word = i < fact.key_count
					? fact.key[i]
					: fact.values[i - fact.key_count];

		if ((ctxprof_fact_has_function(&fact, i) &&
		     !rename_guid(remap, profile, &word)) ||
		    !ctxprof_array_push(&remap->words, word))
			return false;
	}
	fact.key = remap->words.items;
	fact.values = fact.key + fact.key_count;
	return ctxprof_annex_add(&remap->annex, &fact);
}

static bool rename_all(struct remap *remap, struct ctxprof_profile *profile)
{
	struct ctxprof_annex *old = profile->annex;
	struct ctxprof_fact fact;

	ctxprof_array_each(function, &profile->functions)
		if (!rename_guid(remap, profile, &function->guid))
			return false;
	ctxprof_array_each(node, &profile->nodes)
		if (ctxprof_node_is_edge(node) &&
		    !rename_guid(remap, profile, &node->target))
			return false;
	for (enum ctxprof_topic topic = 0; topic < CTXPROF_TOPICS; topic++)
		for (size_t at = 0; ctxprof_annex_next(old, topic, &at, &fact);)
			if (!rename_fact(remap, profile, fact))
				return false;
	profile->annex = remap->annex;
	remap->annex = old;
	return ctxprof_annex_seal(profile->annex);
}

enum ctxprof_status ctxprof_profile_remap(struct ctxprof_profile *profile,
					  struct ctxprof_bytes text,
					  struct ctxprof_error *err)
{
	struct remap remap = { 0 };
	enum ctxprof_status status = read_lines(&remap, text, err);

	if (!status)
		status = rename_all(&remap, profile)
				 ? ctxprof_profile_sort(profile, err)
				 : ctxprof_fail_nomem(err);
	ctxprof_names_release(&remap.names);
	ctxprof_annex_free(remap.annex);
	free(remap.words.items);
	return status;
}
