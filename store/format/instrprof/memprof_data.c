/*
 * The part of a memory profile that counts accesses to static data: a list of
 * names, a list of cold symbols, one of cold string literals, and the records,
 * which cite names by their place in the first list.
 */
#include "store/format/instrprof/memprof.h"
#include "store/format/instrprof/output.h"

#include <inttypes.h>
#include <stdlib.h>

struct data {
	struct metadata **metadata;
	uint64_t listed; /* the names after these are those of cold symbols */
	ARRAY(uint64_t) digests;
};

static bool add_cold(struct data *data, bool literal, uint64_t id)
{
	return metadata_add(
		data->metadata,
		&(struct metadata_entry){ .type = METADATA_DATA_COLD,
					  .key = (uint64_t[]){ literal, id },
					  .key_count = 2 });
}

static bool take_name(void *context, struct span name)
{
	const struct bytes bytes = { (const uint8_t *)name.text, name.length };
	const uint64_t digest = metadata_digest(bytes);
	struct data *data = context;

	if (!metadata_add_bytes(data->metadata, METADATA_DATA_NAME, bytes))
		return false;
	if (data->digests.count == data->listed)
		return add_cold(data, false, digest);
	return array_push(&data->digests, digest);
}

/* Turns the place of a name, just read from `in`, into its digest. */
static enum ctxprof_status resolve(const struct data *data,
				   const struct instrprof_input *in,
				   uint64_t *name)
{
	if (*name >= data->digests.count)
		return instrprof_corrupt(
			in, "expected one of %zu names, found number %" PRIu64,
			data->digests.count, *name);
	*name = data->digests.items[*name];
	return instrprof_status(in);
}

static enum ctxprof_status read_record(struct data *data,
				       struct instrprof_input *in)
{
	uint64_t key[4], accesses;

	key[1] = instrprof_take(in, 8);
	key[0] = !!instrprof_take(in, 1);
	if (!key[0])
		TRY(resolve(data, in, &key[1]));
	accesses = instrprof_take(in, 8);
	if (!metadata_add(data->metadata,
			  &(struct metadata_entry){ METADATA_DATA_ACCESS, key,
						    2, &accesses, 1 }))
		return fail_nomem(in->err);
	for (uint64_t places = instrprof_take(in, 8); places; places--) {
		key[2] = instrprof_take(in, 8);
		TRY(resolve(data, in, &key[2]));
		key[3] = instrprof_take(in, 4);
		if (!metadata_add(data->metadata,
				  &(struct metadata_entry){ METADATA_DATA_PLACE,
							    key, 4, NULL, 0 }))
			return fail_nomem(in->err);
	}
	return instrprof_status(in);
}

static enum ctxprof_status read_data(struct data *data,
				     struct instrprof_input *in)
{
	struct instrprof_input cold;

	data->listed = instrprof_take(in, 8);
	instrprof_skip(in, 1, 8);
	TRY(instrprof_read_strings(instrprof_sized(in), take_name, data));
	cold = instrprof_section(in, instrprof_take(in, 8), 8, in->section);
	while (instrprof_left(&cold))
		if (!add_cold(data, true, instrprof_take(&cold, 8)))
			return fail_nomem(in->err);
	for (uint64_t records = instrprof_take(in, 8); records; records--)
		TRY(read_record(data, in));
	return instrprof_status(in);
}

enum ctxprof_status memprof_read_data(struct instrprof_input in,
				      struct metadata **metadata)
{
	struct data data = { .metadata = metadata };
	const enum ctxprof_status status = read_data(&data, &in);

	free(data.digests.items);
	return status;
}

/* All names are listed, in the order of the metadata. */
static uint64_t place_of(const struct metadata *metadata, uint64_t digest)
{
	return metadata_seek(metadata, METADATA_DATA_NAME, digest) -
	       metadata_seek(metadata, METADATA_DATA_NAME, 0);
}

static void put_name(const struct metadata_entry *name, struct buffer *names)
{
	if (names->size)
		buffer_put(names, "\1", 1);
	metadata_entry_put_bytes(name, names);
}

static void put_lists(const struct metadata *metadata, struct buffer *file)
{
	const enum metadata_type cold = METADATA_DATA_COLD;
	const size_t literals = metadata_seek(metadata, cold, 1);
	const size_t symbols = literals - metadata_seek(metadata, cold, 0);
	struct buffer names = { 0 };
	struct metadata_entry entry, name;
	size_t at = 0;

	while (metadata_next(metadata, METADATA_DATA_NAME, &at, &name))
		put_name(&name, &names);
	for (at = 0;
	     metadata_next(metadata, cold, &at, &entry) && !entry.key[0];) {
		size_t place = metadata_seek(metadata, METADATA_DATA_NAME,
					     entry.key[1]);

		if (metadata_next(metadata, METADATA_DATA_NAME, &place, &name))
			put_name(&name, &names);
	}
	buffer_put64(file, metadata_count(metadata, METADATA_DATA_NAME));
	buffer_put64(file, symbols);
	instrprof_put_strings(file, &names);
	buffer_release(&names);
	buffer_put64(file, metadata_count(metadata, cold) - symbols);
	for (at = literals; metadata_next(metadata, cold, &at, &entry);)
		buffer_put64(file, entry.key[1]);
}

void memprof_write_data(const struct metadata *metadata, struct buffer *file)
{
	struct metadata_entry datum, place;
	size_t at = 0, next = 0;
	bool more = metadata_next(metadata, METADATA_DATA_PLACE, &next, &place);

	put_lists(metadata, file);
	buffer_put64(file, metadata_count(metadata, METADATA_DATA_ACCESS));
	while (metadata_next(metadata, METADATA_DATA_ACCESS, &at, &datum)) {
		uint64_t places = 0;
		size_t count;

		buffer_put64(file, datum.key[0]
					   ? datum.key[1]
					   : place_of(metadata, datum.key[1]));
		buffer_put(file, &(uint8_t){ !!datum.key[0] }, 1);
		buffer_put64(file, datum.values[0]);
		count = instrprof_put_blank(file);
		for (; more && !memcmp(place.key, datum.key, 16); places++) {
			buffer_put64(file, place_of(metadata, place.key[2]));
			buffer_put32(file, (uint32_t)place.key[3]);
			more = metadata_next(metadata, METADATA_DATA_PLACE,
					     &next, &place);
		}
		instrprof_patch(file, count, places);
	}
}
