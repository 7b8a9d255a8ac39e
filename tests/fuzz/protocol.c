/* What agents and servers read from each other, and parameters' round trip. */
#include "ingest/server/protocol.h"
#include "ingest/server/address.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void round_trip(const struct ctxprof_upload *upload)
{
	char *query = ctxprof_upload_encode(upload);
	struct ctxprof_upload again = { 0 };
	struct ctxprof_error err;

	if (!query || ctxprof_upload_decode(&again, query, &err) ||
	    ctxprof_series_compare(&upload->series, &again.series) ||
	    strcmp(upload->name, again.name) ||
	    upload->weight != again.weight || upload->force != again.force)
		abort();
	free(query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct ctxprof_upload upload = { 0 };
	struct ctxprof_error err;

	if (!text)
		return 0;
	(void)ctxprof_receipt_decode((struct ctxprof_bytes){ data, size },
				     &err);
	(void)ctxprof_address_is_local(text);
	ctxprof_upload_set_key(&upload, text);
	if (!ctxprof_upload_decode(&upload, text, &err))
		round_trip(&upload);
	free(text);
	return 0;
}
