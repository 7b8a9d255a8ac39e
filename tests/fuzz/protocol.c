/* What agents and servers read from each other, and parameters' round trip. */
#include "ingest/protocol.h"
#include "ingest/server/address.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void round_trip(const struct ingest_upload *upload)
{
	char *query = ingest_upload_encode(upload);
	struct ingest_upload again = { 0 };
	struct ctxprof_error err;

	if (!query || ingest_upload_decode(&again, query, &err) ||
	    series_compare(&upload->series, &again.series) ||
	    strcmp(upload->name, again.name) ||
	    upload->weight != again.weight || upload->force != again.force)
		abort();
	free(query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct ingest_upload upload = { 0 };
	struct ctxprof_error err;

	if (!text)
		return 0;
	(void)ingest_receipt_decode((struct bytes){ data, size },
				    &(enum merge_outcome){ 0 }, &err);
	(void)server_address_is_local(text);
	ingest_upload_set_key(&upload, text);
	if (!ingest_upload_decode(&upload, text, &err))
		round_trip(&upload);
	free(text);
	return 0;
}
