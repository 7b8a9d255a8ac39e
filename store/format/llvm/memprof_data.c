/*
 * The part of a memory profile that counts accesses to static data: a list of
 * names, a list of cold symbols, one of cold string literals, and the records,
 * which cite names by their place in the first list.
 */
#include "store/format/llvm/memprof.h"
#include "store/format/llvm/output.h"

#include <inttypes.h>
#include <stdlib.h>

struct data {
	struct ctxprof_annex **annex;
	uint64_t listed; /* the names after these are those of cold symbols */
	CTXPROF_ARRAY(uint64_t) digests;
};

static bool add_cold(struct data *data, bool literal, uint64_t id)
{
	return ctxprof_annex_add(
		data->annex,
		&(struct ctxprof_fact){ .topic = CTXPROF_FACT_DATA_COLD,
					.key = (uint64_t[]){ literal, id },
					.key_count = 2 });
}

static bool take_name(void *context, struct ctxprof_span name)
{
	const struct ctxprof_bytes bytes = { (const uint8_t *)name.text,
					     name.length };
	const uint64_t digest = ctxprof_annex_digest(bytes);
	struct data *data = context;

	if (!ctxprof_annex_add_bytes(data->annex, CTXPROF_FACT_DATA_NAME,
				     bytes))
		return false;
	if (data->digests.count == data->listed)
		return add_cold(data, false, digest);
	return ctxprof_array_push(&data->digests, digest);
}

/* Turns the place of a name, just read from `in`, into its digest. */
static enum ctxprof_status resolve(const struct data *data,
				   const struct ctxprof_llvm_input *in,
				   uint64_t *name)
{
	if (*name >= data->digests.count)
		return ctxprof_llvm_corrupt(
			in, "expected one of %zu names, found number %" PRIu64,
			data->digests.count, *name);
	*name = data->digests.items[*name];
	return ctxprof_llvm_status(in);
}

static enum ctxprof_status read_record(struct data *data,
				       struct ctxprof_llvm_input *in)
{
	uint64_t key[4], accesses;

	key[1] = ctxprof_llvm_take(in, 8);
	key[0] = !!ctxprof_llvm_take(in, 1);
	if (!key[0])
		CTXPROF_TRY(resolve(data, in, &key[1]));
	accesses = ctxprof_llvm_take(in, 8);
	if (!ctxprof_annex_add(data->annex,
			       &(struct ctxprof_fact){ CTXPROF_FACT_DATA_ACCESS,
						       key, 2, &accesses, 1 }))
		return ctxprof_fail_nomem(in->err);
	for (uint64_t places = ctxprof_llvm_take(in, 8); places; places--) {
		key[2] = ctxprof_llvm_take(in, 8);
		CTXPROF_TRY(resolve(data, in, &key[2]));
		key[3] = ctxprof_llvm_take(in, 4);
		if (!ctxprof_annex_add(
			    data->annex,
			    &(struct ctxprof_fact){ CTXPROF_FACT_DATA_PLACE,
						    key, 4, NULL, 0 }))
			return ctxprof_fail_nomem(in->err);
	}
	return ctxprof_llvm_status(in);
}

static enum ctxprof_status read_data(struct data *data,
				     struct ctxprof_llvm_input *in)
{
	struct ctxprof_llvm_input cold;

	data->listed = ctxprof_llvm_take(in, 8);
	ctxprof_llvm_skip(in, 1, 8);
	CTXPROF_TRY(ctxprof_llvm_read_strings(ctxprof_llvm_sized(in), take_name,
					      data));
	cold = ctxprof_llvm_section(in, ctxprof_llvm_take(in, 8), 8,
				    in->section);
	while (ctxprof_llvm_left(&cold))
		if (!add_cold(data, true, ctxprof_llvm_take(&cold, 8)))
			return ctxprof_fail_nomem(in->err);
	for (uint64_t records = ctxprof_llvm_take(in, 8); records; records--)
		CTXPROF_TRY(read_record(data, in));
	return ctxprof_llvm_status(in);
}

enum ctxprof_status ctxprof_memprof_read_data(struct ctxprof_llvm_input in,
					      struct ctxprof_annex **annex)
{
	struct data data = { .annex = annex };
	const enum ctxprof_status status = read_data(&data, &in);

	free(data.digests.items);
	return status;
}

/* All names are listed, in the order of the annex. */
static uint64_t place_of(const struct ctxprof_annex *annex, uint64_t digest)
{
	return ctxprof_annex_seek(annex, CTXPROF_FACT_DATA_NAME, digest) -
	       ctxprof_annex_seek(annex, CTXPROF_FACT_DATA_NAME, 0);
}

static void put_name(const struct ctxprof_fact *name,
		     struct ctxprof_buffer *names)
{
	if (names->size)
		ctxprof_put(names, "\1", 1);
	ctxprof_fact_put_bytes(name, names);
}

static void put_lists(const struct ctxprof_annex *annex,
		      struct ctxprof_buffer *file)
{
	const enum ctxprof_topic cold = CTXPROF_FACT_DATA_COLD;
	const size_t literals = ctxprof_annex_seek(annex, cold, 1);
	const size_t symbols = literals - ctxprof_annex_seek(annex, cold, 0);
	struct ctxprof_buffer names = { 0 };
	struct ctxprof_fact fact, name;
	size_t at = 0;

	while (ctxprof_annex_next(annex, CTXPROF_FACT_DATA_NAME, &at, &name))
		put_name(&name, &names);
	for (at = 0;
	     ctxprof_annex_next(annex, cold, &at, &fact) && !fact.key[0];) {
		size_t place = ctxprof_annex_seek(annex, CTXPROF_FACT_DATA_NAME,
						  fact.key[1]);

		if (ctxprof_annex_next(annex, CTXPROF_FACT_DATA_NAME, &place,
				       &name))
			put_name(&name, &names);
	}
	ctxprof_put64(file, ctxprof_annex_count(annex, CTXPROF_FACT_DATA_NAME));
	ctxprof_put64(file, symbols);
	ctxprof_llvm_put_strings(file, &names);
	ctxprof_buffer_release(&names);
	ctxprof_put64(file, ctxprof_annex_count(annex, cold) - symbols);
	for (at = literals; ctxprof_annex_next(annex, cold, &at, &fact);)
		ctxprof_put64(file, fact.key[1]);
}

void ctxprof_memprof_write_data(const struct ctxprof_annex *annex,
				struct ctxprof_buffer *file)
{
	struct ctxprof_fact datum, place;
	size_t at = 0, next = 0;
	bool more = ctxprof_annex_next(annex, CTXPROF_FACT_DATA_PLACE, &next,
				       &place);

	put_lists(annex, file);
	ctxprof_put64(file,
		      ctxprof_annex_count(annex, CTXPROF_FACT_DATA_ACCESS));
	while (ctxprof_annex_next(annex, CTXPROF_FACT_DATA_ACCESS, &at,
				  &datum)) {
		uint64_t places = 0;
		size_t count;

		ctxprof_put64(file, datum.key[0]
					    ? datum.key[1]
					    : place_of(annex, datum.key[1]));
		ctxprof_put(file, &(uint8_t){ !!datum.key[0] }, 1);
		ctxprof_put64(file, datum.values[0]);
		count = ctxprof_llvm_put_blank(file);
		for (; more && !memcmp(place.key, datum.key, 16); places++) {
			ctxprof_put64(file, place_of(annex, place.key[2]));
			ctxprof_put32(file, (uint32_t)place.key[3]);
			more = ctxprof_annex_next(
				annex, CTXPROF_FACT_DATA_PLACE, &next, &place);
		}
		ctxprof_llvm_patch(file, count, places);
	}
}
