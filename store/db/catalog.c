#include "store/db/catalog.h"

#include <inttypes.h>
#include <xxhash.h>

static struct ctxprof_key meta_key(void)
{
	return ctxprof_key_and32(ctxprof_key(CTXPROF_TABLE_META), 0);
}

static struct ctxprof_key expiry_key(void)
{
	return ctxprof_key_and32(ctxprof_key(CTXPROF_TABLE_META), 1);
}

enum ctxprof_status ctxprof_expiry_get(struct ctxprof_records *records,
				       uint64_t *time,
				       struct ctxprof_error *err)
{
	const struct ctxprof_key key = expiry_key();
	bool found;

	*time = 0;
	return ctxprof_record_read(records, &key, time, sizeof(*time), &found,
				   err);
}

enum ctxprof_status ctxprof_expiry_put(struct ctxprof_records *records,
				       uint64_t time, struct ctxprof_error *err)
{
	const struct ctxprof_key key = expiry_key();

	return ctxprof_record_put(records, &key, &time, sizeof(time), err);
}

enum ctxprof_status ctxprof_meta_get(struct ctxprof_records *records,
				     struct ctxprof_db_meta *meta,
				     struct ctxprof_error *err)
{
	const struct ctxprof_key key = meta_key();
	uint32_t version = CTXPROF_DB_VERSION;
	struct ctxprof_bytes value;

	CTXPROF_TRY(ctxprof_record_get(records, &key, &value, err));
	if (value.size >= sizeof(version))
		memcpy(&version, value.data, sizeof(version));
	if (version != CTXPROF_DB_VERSION)
		return ctxprof_fail(err, CTXPROF_IO,
				    "%s has store format version %" PRIu32
				    ", and this ctxprof reads version %d; "
				    "upgrade ctxprof",
				    records->path, version, CTXPROF_DB_VERSION);
	return ctxprof_record_read(records, &key, meta, sizeof(*meta), NULL,
				   err);
}

enum ctxprof_status ctxprof_meta_put(struct ctxprof_records *records,
				     const struct ctxprof_db_meta *meta,
				     struct ctxprof_error *err)
{
	const struct ctxprof_key key = meta_key();

	return ctxprof_record_put(records, &key, meta, sizeof(*meta), err);
}

size_t ctxprof_series_encode(uint8_t *to, const struct ctxprof_series *series)
{
	char *end = mempcpy(to, &series->kind, sizeof(series->kind));

	end = mempcpy(end, &series->origin, sizeof(series->origin));
	end = mempcpy(end, series->service, strlen(series->service) + 1);
	end = mempcpy(end, series->build, strlen(series->build) + 1);
	end = mempcpy(end, series->labels, strlen(series->labels) + 1);
	return (size_t)(end - (char *)to);
}

const char *ctxprof_take_string(struct ctxprof_cursor *from)
{
	const char *text = (const char *)from->bytes.data + from->offset;

	return (const char *)ctxprof_take(
		from, strnlen(text, ctxprof_cursor_left(from)) + 1);
}

static bool take_into(struct ctxprof_cursor *from, void *to, size_t size)
{
	const uint8_t *bytes = ctxprof_take(from, size);

	return bytes && memcpy(to, bytes, size);
}

static bool take_text(struct ctxprof_cursor *from, char *to, size_t room)
{
	const char *text = ctxprof_take_string(from);

	return text && memccpy(to, text, '\0', room);
}

bool ctxprof_series_decode(struct ctxprof_cursor *from,
			   struct ctxprof_series *series)
{
	return take_into(from, &series->kind, sizeof(series->kind)) &&
	       take_into(from, &series->origin, sizeof(series->origin)) &&
	       take_text(from, series->service, sizeof(series->service)) &&
	       take_text(from, series->build, sizeof(series->build)) &&
	       take_text(from, series->labels, sizeof(series->labels));
}

/* The text can be longer than LMDB's keys. */
static struct ctxprof_key digest_key(enum ctxprof_db_table table,
				     const struct ctxprof_series *series)
{
	uint8_t text[CTXPROF_SERIES_TEXT];
	const XXH128_hash_t digest =
		XXH3_128bits(text, ctxprof_series_encode(text, series));

	return ctxprof_key_and64(
		ctxprof_key_and64(ctxprof_key(table), digest.high64),
		digest.low64);
}

struct ctxprof_key ctxprof_series_key(const struct ctxprof_series *series)
{
	return digest_key(CTXPROF_TABLE_SERIES, series);
}

struct ctxprof_key ctxprof_dictionary_key(const struct ctxprof_series *series)
{
	struct ctxprof_series shared = *series;

	shared.origin = (struct ctxprof_id){ 0 };
	*shared.labels = '\0';
	if (!(series->kind & CTXPROF_KIND_CONTEXTUAL))
		*shared.build = '\0';
	return digest_key(CTXPROF_TABLE_DICTIONARIES, &shared);
}

enum ctxprof_status ctxprof_series_intern(struct ctxprof_records *records,
					  const struct ctxprof_series *series,
					  uint32_t dictionary,
					  uint32_t *next_id, uint32_t *id,
					  struct ctxprof_error *err)
{
	const struct ctxprof_key key = ctxprof_series_key(series);
	const uint32_t ids[] = { *next_id, dictionary };
	uint8_t record[sizeof(ids) + CTXPROF_SERIES_TEXT];
	struct ctxprof_bytes known;
	size_t size;

	CTXPROF_TRY(ctxprof_record_get(records, &key, &known, err));
	if (known.size >= sizeof(ids)) {
		memcpy(id, known.data, sizeof(*id));
		return CTXPROF_OK;
	}
	*id = (*next_id)++;
	memcpy(record, ids, sizeof(ids));
	size = sizeof(ids) +
	       ctxprof_series_encode(record + sizeof(ids), series);
	return ctxprof_record_put(records, &key, record, size, err);
}

bool ctxprof_series_next(struct ctxprof_scan *scan,
			 struct ctxprof_stored_series *stored,
			 struct ctxprof_error *err)
{
	struct ctxprof_cursor from = { 0 };

	if (!ctxprof_scan_next(scan, err))
		return false;
	from.bytes = scan->value;
	if (take_into(&from, &stored->id, sizeof(stored->id)) &&
	    take_into(&from, &stored->dictionary, sizeof(stored->dictionary)) &&
	    ctxprof_series_decode(&from, &stored->series))
		return true;
	scan->status = ctxprof_fail_damaged(err, scan->records, &scan->key,
					    "is cut short");
	return false;
}

static struct ctxprof_sum sum_of_record(const struct ctxprof_db_sum *record,
					uint32_t hour)
{
	return (struct ctxprof_sum){
		.window = { record->hours ? hour * CTXPROF_HOUR : 0,
			    record->hours * CTXPROF_HOUR },
		.stats = { .profiles = record->profiles,
			   .first = record->first,
			   .last = record->last,
			   .folded = record->folded,
			   .spilled = record->spilled,
			   .saturated = record->saturated },
		.revision = record->revision,
		.contexts = record->contexts,
		.entries = record->entries,
		.bytes = record->bytes,
	};
}

enum ctxprof_status ctxprof_sum_get(struct ctxprof_records *records,
				    uint32_t series, struct ctxprof_sum *sum,
				    struct ctxprof_error *err)
{
	const struct ctxprof_sum_id id = ctxprof_sum_id(series, sum->window);
	const struct ctxprof_key key = ctxprof_sum_key(CTXPROF_TABLE_SUMS, id);
	struct ctxprof_db_sum record;
	bool found;

	CTXPROF_TRY(ctxprof_record_read(records, &key, &record, sizeof(record),
					&found, err));
	if (found)
		*sum = sum_of_record(&record, id.hour);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_sum_put(struct ctxprof_records *records,
				    uint32_t series,
				    const struct ctxprof_sum *sum,
				    struct ctxprof_error *err)
{
	const struct ctxprof_key key = ctxprof_sum_key(
		CTXPROF_TABLE_SUMS, ctxprof_sum_id(series, sum->window));
	const struct ctxprof_db_sum record = {
		.profiles = sum->stats.profiles,
		.first = sum->stats.first,
		.last = sum->stats.last,
		.folded = sum->stats.folded,
		.spilled = sum->stats.spilled,
		.revision = sum->revision,
		.contexts = sum->contexts,
		.entries = sum->entries,
		.bytes = sum->bytes,
		.hours = (uint32_t)(sum->window.length / CTXPROF_HOUR),
		.saturated = sum->stats.saturated,
	};

	return ctxprof_record_put(records, &key, &record, sizeof(record), err);
}

enum ctxprof_status ctxprof_windows_get(struct ctxprof_records *records,
					uint32_t series,
					struct ctxprof_period period,
					ctxprof_sums *windows,
					struct ctxprof_error *err)
{
	struct ctxprof_scan scan = ctxprof_scan(
		records,
		ctxprof_key_and32(ctxprof_key(CTXPROF_TABLE_SUMS), series));

	/* No window reaches from one day into the next. */
	scan.key = ctxprof_key_and32(
		scan.key, (uint32_t)(period.since / CTXPROF_DAY * 24));
	while (ctxprof_scan_next(&scan, err)) {
		struct ctxprof_db_sum record;
		struct ctxprof_sum sum;

		if (scan.value.size != sizeof(record))
			return ctxprof_fail_damaged(err, records, &scan.key,
						    "has the wrong size");
		memcpy(&record, scan.value.data, sizeof(record));
		sum = sum_of_record(&record, ctxprof_key_last32(&scan.key));
		if (!record.hours ||
		    (period.until && sum.window.start >= period.until))
			break;
		if (sum.window.start + (sum.window.length - 1) >=
			    period.since &&
		    !ctxprof_array_push(windows, sum))
			return ctxprof_fail_nomem(err);
	}
	return scan.status;
}

enum ctxprof_status ctxprof_sum_annex(struct ctxprof_records *records,
				      struct ctxprof_sum_id id,
				      struct ctxprof_annex **annex,
				      struct ctxprof_error *err)
{
	const struct ctxprof_key key =
		ctxprof_sum_key(CTXPROF_TABLE_ANNEXES, id);
	struct ctxprof_annex *stored = NULL;
	struct ctxprof_buffer blob = { 0 };
	enum ctxprof_status status =
		ctxprof_blob_get(records, &key, &blob, err);

	if (!status && blob.size)
		status = ctxprof_annex_decode(&stored,
					      ctxprof_buffer_bytes(&blob), err);
	if (!status && stored)
		status = ctxprof_annex_merge(annex, stored, 1, err);
	ctxprof_annex_free(stored);
	ctxprof_buffer_release(&blob);
	return status;
}
