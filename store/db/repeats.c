#include "store/db/repeats.h"

#include <sys/param.h>

static struct db_key series_key(const struct series *series)
{
	const struct db_key digest = db_series_key(series);

	return db_key_and(db_meta_key(DB_META_REPEATS), digest.bytes,
			  digest.size);
}

static bool next_note(struct db_scan *scan, struct db_repeat_record *note,
		      struct window *window, struct ctxprof_error *err)
{
	if (!db_scan_next(scan, err))
		return false;
	db_value_copy(scan->value, note, sizeof(*note));
	*window = (struct window){ db_key_last32(&scan->key) * HOUR,
				   note->length };
	return true;
}

enum ctxprof_status db_repeats_sum(struct db_records *records,
				   const struct series *series,
				   struct window window, bool remove,
				   struct db_repeat_record *sum,
				   struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(records, series_key(series));
	struct db_repeat_record note;
	struct window its;

	scan.key = db_key_and32(scan.key,
				(uint32_t)(day_of(window.start).start / HOUR));
	while (next_note(&scan, &note, &its, err) &&
	       its.start < window.start + window.length) {
		if (its.start + its.length <= window.start)
			continue;
		sum->profiles += note.profiles;
		sum->revision = MAX(sum->revision, note.revision);
		sum->length = MAX(sum->length, note.length);
		if (remove)
			TRY(db_records_remove(records, &scan.key, err));
	}
	return scan.status;
}

enum ctxprof_status db_repeat_put(struct db_records *records,
				  const struct series *series,
				  struct window window, uint64_t revision,
				  uint64_t profiles, struct ctxprof_error *err)
{
	const struct db_key key = db_key_and32(series_key(series),
					       (uint32_t)(window.start / HOUR));
	struct db_repeat_record note = { window.length, revision, profiles };
	uint8_t record[sizeof(note) + DB_SERIES_TEXT];
	const size_t text = db_series_encode(record + sizeof(note), series);
	struct db_repeat_record old;

	TRY(db_record_copy(records, &key, &old, sizeof(old), err));
	note.length = MAX(note.length, old.length);
	note.revision = MAX(note.revision, old.revision);
	note.profiles += old.profiles;
	memcpy(record, &note, sizeof(note));
	return db_record_put(records, &key, record, sizeof(note) + text, err);
}

enum ctxprof_status
db_repeats_remove(struct db_records *records,
		  bool (*select)(void *context, const struct series *series,
				 struct window window),
		  void *context, uint64_t *count, struct ctxprof_error *err)
{
	struct db_scan scan = db_scan(records, db_meta_key(DB_META_REPEATS));
	struct db_repeat_record note;
	struct window window;
	struct series series;

	while (next_note(&scan, &note, &window, err)) {
		struct cursor text = { .bytes = scan.value };

		if (!cursor_take(&text, sizeof(note)) ||
		    !db_series_decode(&text, &series))
			return db_fail_damaged(err, records, &scan.key,
					       "is cut short");
		if (!select(context, &series, window))
			continue;
		TRY(db_records_remove(records, &scan.key, err));
		++*count;
	}
	return scan.status;
}
