#include "store/format/instrprof/remap.h"

#include "base/file.h"
#include "store/format/instrprof/build.h"

#include <stdlib.h>

struct remap {
	const struct names *names;
	struct metadata *metadata;
	ARRAY(uint64_t) words;
};

static struct span take_word(struct span *line)
{
	struct span word = { line->text, 0 };

	while (word.length < line->length && word.text[word.length] != ' ' &&
	       word.text[word.length] != '\t')
		word.length++;
	*line = span_trim((struct span){ line->text + word.length,
					 line->length - word.length });
	return word;
}

static enum ctxprof_status add_rename(struct names *renames, struct span old,
				      struct span name,
				      struct ctxprof_error *err)
{
	const uint64_t guid = guid_of(old);
	const struct span known = names_get(renames, guid);

	TRY(instrprof_check_name(name, err));
	if (known.text && guid_of(known) != guid_of(name))
		return fail(err, CTXPROF_CORRUPT,
			    "an earlier line gives this function "
			    "another new name");
	return names_set(renames, guid, name) ? CTXPROF_OK : fail_nomem(err);
}

enum ctxprof_status instrprof_remap_load(struct names *renames,
					 const char *path,
					 instrprof_take_rule *take_rule,
					 void *context,
					 struct ctxprof_error *err)
{
	struct buffer text = { 0 };
	struct span line, words[3];
	struct lines lines;
	enum ctxprof_status status = file_load(path, &text, NULL, err);

	if (!status)
		status = lines_init(&lines, buffer_bytes(&text), err);
	while (!status && lines_next(&lines, &line)) {
		if (*line.text == '#')
			continue;
		for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
			words[i] = take_word(&line);
		if (words[2].length && !line.length && take_rule)
			status = take_rule(context, words, err);
		else if (words[1].length && !words[2].length)
			status = add_rename(renames, words[0], words[1], err);
		else
			status = fail(
				err, CTXPROF_CORRUPT,
				"expected an old and a new name, found %s",
				words[1].length ? "more words" : "one word");
		if (status)
			error_prefix(err, "line %zu", lines.number);
	}
	buffer_release(&text);
	return status ? fail_in(err, "%s", path) : CTXPROF_OK;
}

/* False when memory is out. */
static bool rename_guid(const struct remap *remap, struct profile *profile,
			uint64_t *guid)
{
	const struct span name = names_get(remap->names, *guid);

	if (!name.text)
		return true;
	*guid = guid_of(name);
	return names_set(&profile->names, *guid, name);
}

static bool rename_entry(struct remap *remap, struct profile *profile,
			 struct metadata_entry entry)
{
	remap->words.count = 0;
	if (!array_reserve(&remap->words, 1))
		return false;
	for (size_t i = 0; i < entry.key_count + entry.value_count; i++) {
		uint64_t word = i < entry.key_count
					? entry.key[i]
					: entry.values[i - entry.key_count];

		if ((metadata_has_function(&entry, i) &&
		     !rename_guid(remap, profile, &word)) ||
		    !array_push(&remap->words, word))
			return false;
	}
	entry.key = remap->words.items;
	entry.values = entry.key + entry.key_count;
	return metadata_add(&remap->metadata, &entry);
}

static bool rename_all(struct remap *remap, struct profile *profile)
{
	struct metadata *old = profile->metadata;
	struct metadata_entry entry;

	array_each(function, &profile->functions)
		if (!rename_guid(remap, profile, &function->guid))
			return false;
	array_each(node, &profile->nodes)
		if (node_is_edge(node) &&
		    !rename_guid(remap, profile, &node->target))
			return false;
	for (enum metadata_type type = 0; type < METADATA_TYPES; type++)
		for (size_t at = 0; metadata_next(old, type, &at, &entry);)
			if (!rename_entry(remap, profile, entry))
				return false;
	profile->metadata = remap->metadata;
	remap->metadata = old;
	return metadata_seal(profile->metadata);
}

enum ctxprof_status instrprof_rename(struct profile *profile,
				     const struct names *renames,
				     struct ctxprof_error *err)
{
	struct remap remap = { .names = renames };
	const bool renamed =
		!renames->list.count || rename_all(&remap, profile);

	metadata_free(remap.metadata);
	free(remap.words.items);
	return renamed ? profile_sort(profile, err) : fail_nomem(err);
}
