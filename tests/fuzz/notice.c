/* The notice of a forwarded roll-up: what decodes is what its bytes spell. */
#include "store/db/notices.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void encode_reject(struct buffer *out, const struct db_reject *reject)
{
	char time[TIME_TEXT];

	if (!status_rejects(reject->status) || !*status_name(reject->status) ||
	    !*format_time(time, reject->time))
		abort();
	buffer_put64(out, DB_NOTICE_REJECT);
	buffer_put(out, &reject->id, sizeof(reject->id));
	buffer_put64(out, reject->time);
	buffer_put64(out, reject->status);
	buffer_put(out, reject->name, strlen(reject->name) + 1);
	buffer_put(out, reject->reason, strlen(reject->reason) + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct db_info sender = { .id = { { 1 } } };
	const struct profile unit = {
		.series.origin = sender.id,
		.notice = { .data = (uint8_t *)data, .size = size },
	};
	struct profile again = { 0 };
	struct ctxprof_error err;
	struct db_notice notice;

	if (db_notice_decode(&notice, &unit, &err))
		return 0;
	if (notice.type == DB_NOTICE_LINK)
		(void)db_link_make(&again, &sender, &notice.link,
				   &notice.previous);
	else if (notice.type == DB_NOTICE_REJECT)
		encode_reject(&again.notice, &notice.reject);
	else
		buffer_put64(&again.notice, DB_NOTICE_NAMES);
	if (again.notice.size > size ||
	    memcmp(again.notice.data, data, again.notice.size))
		abort();
	profile_release(&again);
	return 0;
}
