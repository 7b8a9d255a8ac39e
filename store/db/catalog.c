#include "store/db/catalog.h"

#include <inttypes.h>
#include <xxhash.h>

void db_value_copy(struct bytes value, void *to, size_t size)
{
	memset(to, 0, size);
	if (value.size)
		memcpy(to, value.data, value.size < size ? value.size : size);
}

enum ctxprof_status db_record_copy(struct db_records *records,
				   const struct db_key *key, void *to,
				   size_t size, struct ctxprof_error *err)
{
	struct bytes value;

	TRY(db_record_get(records, key, &value, err));
	db_value_copy(value, to, size);
	return CTXPROF_OK;
}

enum ctxprof_status db_expiry_get(struct db_records *records, uint64_t *time,
				  struct ctxprof_error *err)
{
	const struct db_key key = db_meta_key(DB_META_EXPIRY);

	return db_record_copy(records, &key, time, sizeof(*time), err);
}

enum ctxprof_status db_expiry_put(struct db_records *records, uint64_t time,
				  struct ctxprof_error *err)
{
	const struct db_key key = db_meta_key(DB_META_EXPIRY);

	return db_record_put(records, &key, &time, sizeof(time), err);
}

enum ctxprof_status db_meta_get(struct db_records *records,
				struct db_meta *meta, struct ctxprof_error *err)
{
	const struct db_key key = db_meta_key(DB_META_STORE);

	TRY(db_record_copy(records, &key, meta, sizeof(*meta), err));
	if (!meta->version)
		return db_fail_damaged(err, records, &key, "is missing");
	if (meta->version > DB_VERSION)
		return fail(err, CTXPROF_IO,
			    "%s has store format version %" PRIu32
			    ", and this ctxprof reads up to version %d; "
			    "upgrade ctxprof",
			    records->path, meta->version, DB_VERSION);
	return CTXPROF_OK;
}

enum ctxprof_status db_meta_put(struct db_records *records,
				const struct db_meta *meta,
				struct ctxprof_error *err)
{
	const struct db_key key = db_meta_key(DB_META_STORE);

	return db_record_put(records, &key, meta, sizeof(*meta), err);
}

size_t db_series_encode(uint8_t *to, const struct series *series)
{
	char *end = mempcpy(to, &series->kind, sizeof(series->kind));

	end = mempcpy(end, &series->origin, sizeof(series->origin));
	end = mempcpy(end, series->service, strlen(series->service) + 1);
	end = mempcpy(end, series->build, strlen(series->build) + 1);
	end = mempcpy(end, series->labels, strlen(series->labels) + 1);
	return (size_t)(end - (char *)to);
}

const char *db_take_string(struct cursor *from)
{
	const char *text = (const char *)from->bytes.data + from->offset;

	return (const char *)cursor_take(from,
					 strnlen(text, cursor_left(from)) + 1);
}

static bool take_into(struct cursor *from, void *to, size_t size)
{
	const uint8_t *bytes = cursor_take(from, size);

	return bytes && memcpy(to, bytes, size);
}

static bool take_text(struct cursor *from, char *to, size_t room)
{
	const char *text = db_take_string(from);

	return text && memccpy(to, text, '\0', room);
}

bool db_series_decode(struct cursor *from, struct series *series)
{
	return take_into(from, &series->kind, sizeof(series->kind)) &&
	       take_into(from, &series->origin, sizeof(series->origin)) &&
	       take_text(from, series->service, sizeof(series->service)) &&
	       take_text(from, series->build, sizeof(series->build)) &&
	       take_text(from, series->labels, sizeof(series->labels));
}

/* The text can be longer than LMDB's keys. */
static struct db_key digest_key(enum db_table table,
				const struct series *series)
{
	uint8_t text[DB_SERIES_TEXT];
	const XXH128_hash_t digest =
		XXH3_128bits(text, db_series_encode(text, series));

	return db_key_and64(db_key_and64(db_key(table), digest.high64),
			    digest.low64);
}

struct db_key db_series_key(const struct series *series)
{
	return digest_key(DB_TABLE_SERIES, series);
}

struct db_key db_dictionary_key(const struct series *series)
{
	struct series shared = *series;

	shared.origin = (struct id){ 0 };
	*shared.labels = '\0';
	if (!(series->kind & KIND_CONTEXTUAL))
		*shared.build = '\0';
	return digest_key(DB_TABLE_DICTIONARIES, &shared);
}

enum ctxprof_status db_series_find(struct db_records *records,
				   const struct series *series, uint32_t *id,
				   struct ctxprof_error *err)
{
	const struct db_key key = db_series_key(series);

	return db_record_copy(records, &key, id, sizeof(*id), err);
}

enum ctxprof_status db_series_intern(struct db_records *records,
				     const struct series *series,
				     uint32_t dictionary, uint32_t *next_id,
				     uint32_t *id, struct ctxprof_error *err)
{
	const struct db_key key = db_series_key(series);
	const uint32_t ids[] = { *next_id, dictionary };
	uint8_t record[sizeof(ids) + DB_SERIES_TEXT];
	size_t size;

	TRY(db_record_copy(records, &key, id, sizeof(*id), err));
	if (*id)
		return CTXPROF_OK;
	*id = (*next_id)++;
	memcpy(record, ids, sizeof(ids));
	size = sizeof(ids) + db_series_encode(record + sizeof(ids), series);
	return db_record_put(records, &key, record, size, err);
}

bool db_series_next(struct db_scan *scan, struct db_stored_series *stored,
		    struct ctxprof_error *err)
{
	struct cursor from = { 0 };

	if (!db_scan_next(scan, err))
		return false;
	from.bytes = scan->value;
	if (take_into(&from, &stored->id, sizeof(stored->id)) &&
	    take_into(&from, &stored->dictionary, sizeof(stored->dictionary)) &&
	    db_series_decode(&from, &stored->series))
		return true;
	scan->status =
		db_fail_damaged(err, scan->records, &scan->key, "is cut short");
	return false;
}

static struct db_sum sum_of_record(const struct db_sum_record *record,
				   uint32_t hour)
{
	return (struct db_sum){
		.window = { record->hours ? hour * HOUR : 0,
			    record->hours * HOUR },
		.stats = { .profiles = record->profiles,
			   .first = record->first,
			   .last = record->last,
			   .folded = record->folded,
			   .spilled = record->spilled,
			   .samples = record->samples,
			   .saturated = record->saturated },
		.revision = record->revision,
		.contexts = record->contexts,
		.entries = record->entries,
		.bytes = record->bytes,
		.epoch = record->epoch,
		.serial = record->serial,
		.dictionary = record->dictionary,
		.open = record->open,
		.form = record->form,
		.wide = record->wide,
		.split = record->split,
		.keep_hour = record->keep_hour,
	};
}

enum ctxprof_status db_sum_get(struct db_records *records, uint32_t series,
			       struct db_sum *sum, struct ctxprof_error *err)
{
	const struct db_sum_id id = db_sum_id(series, sum->window);
	const struct db_key key = db_sum_key(DB_TABLE_SUMS, id);
	struct db_sum_record record;

	TRY(db_record_copy(records, &key, &record, sizeof(record), err));
	if (record.profiles)
		*sum = sum_of_record(&record, id.hour);
	return CTXPROF_OK;
}

enum ctxprof_status db_sum_put(struct db_records *records, uint32_t series,
			       const struct db_sum *sum,
			       struct ctxprof_error *err)
{
	const struct db_key key =
		db_sum_key(DB_TABLE_SUMS, db_sum_id(series, sum->window));
	const struct db_sum_record record = {
		.profiles = sum->stats.profiles,
		.first = sum->stats.first,
		.last = sum->stats.last,
		.folded = sum->stats.folded,
		.spilled = sum->stats.spilled,
		.samples = sum->stats.samples,
		.revision = sum->revision,
		.contexts = sum->contexts,
		.entries = sum->entries,
		.bytes = sum->bytes,
		.hours = (uint16_t)(sum->window.length / HOUR),
		.saturated = sum->stats.saturated,
		.epoch = sum->epoch,
		.serial = sum->serial,
		.dictionary = sum->dictionary,
		.open = sum->open,
		.form = (uint8_t)sum->form,
		.wide = sum->wide,
		.split = sum->split,
		.keep_hour = sum->keep_hour,
	};

	return db_record_put(records, &key, &record, sizeof(record), err);
}

enum ctxprof_status db_windows_get(struct db_records *records, uint32_t series,
				   struct db_period period, db_sums *windows,
				   struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(records, db_key_and32(db_key(DB_TABLE_SUMS), series));

	/* No window reaches from one day into the next. */
	if (!period.or_changed)
		scan.key = db_key_and32(scan.key,
					(uint32_t)(period.since / DAY * 24));
	while (db_scan_next(&scan, err)) {
		struct db_sum_record record;
		struct db_sum sum;

		db_value_copy(scan.value, &record, sizeof(record));
		sum = sum_of_record(&record, db_key_last32(&scan.key));
		if (!record.hours ||
		    (period.until && sum.window.start >= period.until))
			break;
		if ((sum.window.start + sum.window.length > period.since ||
		     (period.or_changed && sum.revision >= period.since)) &&
		    !array_push(windows, sum))
			return fail_nomem(err);
	}
	return scan.status;
}

enum ctxprof_status db_has_windows(struct db_records *records, uint32_t series,
				   bool *found, struct ctxprof_error *err)
{
	struct db_scan scan =
		db_scan(records, db_key_and32(db_key(DB_TABLE_SUMS), series));

	*found = db_scan_next(&scan, err) &&
		 db_key_last32(&scan.key) != DB_ALL_TIME;
	return scan.status;
}

enum ctxprof_status db_sum_metadata(struct db_records *records,
				    struct db_sum_id id,
				    struct metadata **metadata,
				    struct ctxprof_error *err)
{
	const struct db_key key = db_sum_key(DB_TABLE_METADATA, id);
	struct metadata *stored = NULL;
	struct buffer blob = { 0 };
	enum ctxprof_status status = db_blob_get(records, &key, &blob, err);

	if (!status && blob.size)
		status = metadata_decode(&stored, buffer_bytes(&blob), err);
	if (!status && stored)
		status = metadata_merge(metadata, stored, 1, err);
	metadata_free(stored);
	buffer_release(&blob);
	return status;
}
