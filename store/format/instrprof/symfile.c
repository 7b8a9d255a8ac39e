#include "store/format/instrprof/symfile.h"

#include <stdio.h>
#include <stdlib.h>

void symfile_put_record(struct buffer *records, uint64_t guid, uint64_t hash,
			uint64_t counters_at, uint32_t counters)
{
	const uint64_t words[SYMFILE_RECORD_SIZE / 8] = {
		guid, hash, counters_at - records->size, 0, 0, counters
	};

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		buffer_put64(records, words[i]);
}

void symfile_put_scope(struct buffer *scopes, const struct symfile_scope *scope)
{
	buffer_put64(scopes, scope->guid);
	buffer_put32(scopes, scope->first_line);
	buffer_put32(scopes, scope->parent);
	buffer_put32(scopes, scope->call_line);
	buffer_put32(scopes, scope->call_column);
}

void symfile_put_line(struct buffer *lines, const struct symfile_line *line)
{
	buffer_put64(lines, line->address);
	buffer_put32(lines, line->size);
	buffer_put32(lines, line->scope);
	buffer_put32(lines, line->line);
	buffer_put32(lines, line->column);
}

enum ctxprof_status symfile_open(struct symfile *symfile, struct bytes bytes,
				 struct ctxprof_error *err)
{
	struct instrprof_input in = { .cursor.bytes = bytes,
				      .section = "the binary's symbol file",
				      .err = err };

	symfile->records = instrprof_sized(&in);
	symfile->names = instrprof_sized(&in);
	symfile->scopes = instrprof_sized(&in);
	symfile->lines = instrprof_sized(&in);
	symfile->counters_size = instrprof_take(&in, 8);
	if (instrprof_left(&symfile->records) % SYMFILE_RECORD_SIZE)
		return instrprof_corrupt(&in, "expected whole records");
	return instrprof_status(&in);
}

bool symfile_scope(const struct symfile *symfile, uint32_t number,
		   struct symfile_scope *scope)
{
	const struct bytes scopes = instrprof_rest(&symfile->scopes);
	const uint8_t *at;

	if (number >= scopes.size / SYMFILE_SCOPE_SIZE)
		return false;
	at = scopes.data + (size_t)number * SYMFILE_SCOPE_SIZE;
	*scope = (struct symfile_scope){ load64(at), load32(at + 8),
					 load32(at + 12), load32(at + 16),
					 load32(at + 20) };
	return scope->parent == NO_INDEX || scope->parent < number;
}

static int compare_address(const void *address, const void *item)
{
	const uint64_t wanted = *(const uint64_t *)address;
	const uint64_t start = load64(item);

	if (wanted < start)
		return -1;
	return wanted - start >= load32((const uint8_t *)item + 8);
}

bool symfile_line_at(const struct symfile *symfile, uint64_t address,
		     struct symfile_line *line)
{
	const struct bytes lines = instrprof_rest(&symfile->lines);
	const uint8_t *at =
		bsearch(&address, lines.data, lines.size / SYMFILE_LINE_SIZE,
			SYMFILE_LINE_SIZE, compare_address);

	if (at)
		*line = (struct symfile_line){ load64(at), load32(at + 8),
					       load32(at + 12), load32(at + 16),
					       load32(at + 20) };
	return at;
}

static bool push_entry(struct symfile_set *set, const char *build,
		       struct buffer *bytes, bool given)
{
	struct symfile_entry entry = { .bytes = *bytes, .given = given };

	(void)snprintf(entry.build, sizeof(entry.build), "%s", build);
	if (!array_push(&set->entries, entry))
		return false;
	*bytes = (struct buffer){ 0 };
	return true;
}

bool symfile_set_add(struct symfile_set *set, const char *build,
		     struct buffer *bytes)
{
	return push_entry(set, build, bytes, true);
}

static enum ctxprof_status find_bytes(struct symfile_set *set,
				      const char *build, struct bytes *bytes,
				      struct ctxprof_error *err)
{
	struct buffer fetched = { 0 };
	enum ctxprof_status status;
	size_t matches = 0;

	array_each(entry, &set->entries)
		if (*build ? !strcmp(entry->build, build) : entry->given)
			*bytes = matches++ && !*build
					 ? (struct bytes){ 0 }
					 : buffer_bytes(&entry->bytes);
	if (matches || !*build || !set->fetch)
		return CTXPROF_OK;
	status = set->fetch(set->context, build, &fetched, err);
	*bytes = buffer_bytes(&fetched);
	if (!status && !push_entry(set, build, &fetched, false))
		status = fail_nomem(err);
	buffer_release(&fetched);
	return status;
}

enum ctxprof_status symfile_set_find(struct symfile_set *set, const char *build,
				     struct symfile *symfile,
				     struct ctxprof_error *err)
{
	struct bytes bytes = { 0 };
	enum ctxprof_status status;

	*symfile = (struct symfile){ 0 };
	if (!set)
		return CTXPROF_OK;
	pthread_mutex_lock(&set->lock);
	status = find_bytes(set, build, &bytes, err);
	set->missed |= !bytes.size;
	pthread_mutex_unlock(&set->lock);
	return status || !bytes.size ? status
				     : symfile_open(symfile, bytes, err);
}

void symfile_set_release(struct symfile_set *set)
{
	array_each(entry, &set->entries)
		buffer_release(&entry->bytes);
	free(set->entries.items);
}

enum ctxprof_status symfile_missing(const char *what, const char *build,
				    struct ctxprof_error *err)
{
	if (!*build)
		return fail(err, CTXPROF_UNSUPPORTED,
			    "%s needs its binary, and has no build id; name "
			    "the binary by option",
			    what);
	return fail(err, CTXPROF_UNSUPPORTED,
		    "%s needs the binary with the build id %s, with its debug "
		    "information; "
		    "name that by option, or give it to 'ctxprof-ingest "
		    "symbols' first",
		    what, build);
}
