/* Renaming functions, wherever a profile speaks of them. */
#include "base/file.h"
#include "store/format/instrprof/build.h"
#include "store/format/instrprof/export.h"

#include <stdlib.h>

struct remap {
	struct names names; /* the new ones, by the old GUID */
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

static enum ctxprof_status read_line(struct remap *remap, struct span line,
				     struct ctxprof_error *err)
{
	const uint64_t guid = guid_of(take_word(&line));
	const struct span name = take_word(&line);
	const struct span known = names_get(&remap->names, guid);

	if (!name.length || line.length)
		return fail(err, CTXPROF_CORRUPT,
			    "expected an old and a new name, found %s",
			    line.length ? "more words" : "one word");
	TRY(instrprof_check_name(name, err));
	if (known.text && guid_of(known) != guid_of(name))
		return fail(err, CTXPROF_CORRUPT,
			    "an earlier line gives this function "
			    "another new name");
	if (!names_set(&remap->names, guid, name))
		return fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status read_lines(struct remap *remap, struct bytes text,
				      struct ctxprof_error *err)
{
	struct lines lines;
	struct span line;

	TRY(lines_init(&lines, text, err));
	while (lines_next(&lines, &line))
		if (*line.text != '#' && read_line(remap, line, err))
			return fail_in(err, "line %zu", lines.number);
	return CTXPROF_OK;
}

/* False when memory is out. */
static bool rename_guid(const struct remap *remap, struct profile *profile,
			uint64_t *guid)
{
	const struct span name = names_get(&remap->names, *guid);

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

enum ctxprof_status instrprof_remap(struct profile *profile, struct bytes text,
				    struct ctxprof_error *err)
{
	struct remap remap = { 0 };
	enum ctxprof_status status = read_lines(&remap, text, err);

	if (!status)
		status = rename_all(&remap, profile)
				 ? profile_sort(profile, err)
				 : fail_nomem(err);
	names_release(&remap.names);
	metadata_free(remap.metadata);
	free(remap.words.items);
	return status;
}

enum ctxprof_status instrprof_remap_file(struct profile *profile,
					 const char *path,
					 struct ctxprof_error *err)
{
	struct buffer text = { 0 };
	const bool failed = file_load(path, &text, NULL, err) ||
			    instrprof_remap(profile, buffer_bytes(&text), err);

	buffer_release(&text);
	return failed ? fail_in(err, "%s", path) : CTXPROF_OK;
}
