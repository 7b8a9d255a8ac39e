/* An agent's end of HTTP. */
#include "base/cli/stop.h"
#include "base/clock.h"
#include "ingest/push/transport.h"
#include "ingest/token.h"
#include "store/scope.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	/* Uploads that are under way together can share a commit. */
	CONNECTIONS = 8,
	CONNECT_SECONDS = 10,
	ASK_SECONDS = 1, /* a stop waits for it */
	SILENT_SECONDS = 60,
	MERGED_A_SECOND = 64
			  << 10, /* at least: a roll-up's receipt takes time */
	MAX_ANSWER = 16384,
	MAX_RETRY_AFTER_SECONDS = 3600,
};

struct transfer {
	CURL *handle;
	struct push_upload *upload; /* NULL while it is free */
	uint64_t offset;	    /* in the upload's file */
	struct curl_slist *headers;
	struct buffer answer;
	char server[64]; /* the answer's Server header */
	char error[CURL_ERROR_SIZE];
};

struct client {
	struct push_transport transport;
	const struct ingest_remote *remote;
	struct ingest_tokens tokens;
	CURLM *all; /* during a round; it holds the connections */
	struct transfer transfers[CONNECTIONS];
};

static size_t on_answer(const char *data, size_t one, size_t size,
			void *context)
{
	struct buffer *answer = context;

	(void)one;
	if (answer->size < MAX_ANSWER)
		buffer_put(answer, data, size);
	return size;
}

static size_t on_header(const char *line, size_t one, size_t size,
			void *context)
{
	static const char name[] = "Server:";
	struct transfer *transfer = context;
	struct span value;

	(void)one;
	if (size < strlen(name) || strncasecmp(line, name, strlen(name)))
		return size;
	value = span_trim(
		(struct span){ line + strlen(name), size - strlen(name) });
	(void)snprintf(transfer->server, sizeof(transfer->server), "%.*s",
		       (int)value.length, value.text);
	return size;
}

static size_t on_read(char *to, size_t one, size_t size, void *context)
{
	struct transfer *transfer = context;
	const struct open_file *file = &transfer->upload->rollup;
	ssize_t got;

	(void)one;
	size = MIN(size, file->size - transfer->offset);
	got = pread(file->fd, to, size, (off_t)transfer->offset);
	if (got < 0 || (size && !got))
		return CURL_READFUNC_ABORT;
	transfer->offset += (uint64_t)got;
	return (size_t)got;
}

/* curl starts again if a connection that it reused turns out to be closed. */
static int on_seek(void *context, curl_off_t offset, int origin)
{
	(void)origin;
	((struct transfer *)context)->offset = (uint64_t)offset;
	return CURL_SEEKFUNC_OK;
}

/* Without POSTFIELDS, curl reads the body through on_read(). */
static bool set_body(struct transfer *transfer)
{
	const struct push_upload *upload = transfer->upload;
	const uint64_t size = push_upload_size(upload);
	const char *bytes = (const char *)upload->body.data ?: "";
	CURL *handle = transfer->handle;

	transfer->offset = 0;
	return !curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
				 (curl_off_t)size) &&
	       !curl_easy_setopt(handle, CURLOPT_POSTFIELDS,
				 upload->rollup.size ? NULL : bytes) &&
	       !curl_easy_setopt(
		       handle, CURLOPT_LOW_SPEED_TIME,
		       (long)(SILENT_SECONDS + size / MERGED_A_SECOND));
}

static bool add_header(struct transfer *transfer, const char *name,
		       const char *value)
{
	char line[INGEST_TOKEN_SIZE + 32];
	struct curl_slist *longer;

	(void)snprintf(line, sizeof(line), "%s%s", name, value);
	longer = curl_slist_append(transfer->headers, line);
	if (longer)
		transfer->headers = longer;
	return longer;
}

static bool add_token(const struct client *client, struct transfer *transfer)
{
	return !client->tokens.count ||
	       add_header(transfer, "Authorization: Bearer ",
			  client->tokens.items[0]);
}

static bool add_headers(const struct client *client, struct transfer *transfer)
{
	char id[ID_TEXT];

	id_format(id, &transfer->upload->header.id);
	return add_header(transfer, "Idempotency-Key: ", id) &&
	       add_header(transfer,
			  "Content-Type: ", "application/octet-stream") &&
	       add_token(client, transfer);
}

static bool set_url(const struct client *client, struct transfer *transfer,
		    const char *route, const char *rest)
{
	const char *base = client->remote->url;
	size_t length = strlen(base);
	bool set = false;
	char *url;

	while (base[length - 1] == '/')
		length--;
	if (rest &&
	    asprintf(&url, "%.*s%s%s", (int)length, base, route, rest) >= 0) {
		set = !curl_easy_setopt(transfer->handle, CURLOPT_URL, url);
		free(url);
	}
	return set;
}

static enum ctxprof_status begin(struct client *client,
				 struct transfer *transfer,
				 struct push_upload *upload,
				 struct ctxprof_error *err)
{
	char *query = ingest_upload_encode(&upload->header);
	const bool has_url = set_url(client, transfer, "/v1/profiles?", query);
	CURL *handle = transfer->handle;

	free(query);
	transfer->upload = upload;
	if (!has_url || !add_headers(client, transfer) ||
	    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers) ||
	    !set_body(transfer) ||
	    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, 0L) ||
	    curl_multi_add_handle(client->all, handle))
		return fail_nomem(err);
	return CTXPROF_OK;
}

static void end(struct client *client, struct transfer *transfer)
{
	if (client->all)
		curl_multi_remove_handle(client->all, transfer->handle);
	curl_slist_free_all(transfer->headers);
	buffer_clear(&transfer->answer);
	*transfer->server = '\0';
	transfer->headers = NULL;
	transfer->upload = NULL;
}

/* The first words of a page, without its tags. */
static void quote_page(char *text, size_t size, const struct buffer *page)
{
	bool in_tag = false;
	size_t used = 0;

	for (size_t i = 0; i < page->size && used + 1 < size; i++) {
		const uint8_t c = page->data[i];

		in_tag |= c == '<';
		if (!in_tag && isgraph(c))
			text[used++] = (char)c;
		else if (used && text[used - 1] != ' ')
			text[used++] = ' ';
		in_tag &= c != '>';
	}
	text[used - (used && text[used - 1] == ' ')] = '\0';
}

/*
 * Only a receipt under a status that fits it decides a file's fate. Fails if
 * the answer asks for a pause.
 */
static enum ctxprof_status judge(const struct transfer *transfer,
				 struct ctxprof_error *err)
{
	struct push_upload *upload = transfer->upload;
	enum merge_outcome said;
	curl_off_t pause = 0;
	long status = 0;
	char words[160];

	curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &pause);
	if (ingest_receipt_decode(buffer_bytes(&transfer->answer), &said,
				  &upload->why)) {
		error_prefix(&upload->why, "HTTP %ld", status);
	} else {
		quote_page(words, sizeof(words), &transfer->answer);
		error_set(&upload->why, CTXPROF_BUSY,
			  "HTTP %ld from %s, not from ctxprof: \"%s\"", status,
			  *transfer->server ? transfer->server
					    : "an unnamed server",
			  words);
	}
	if (status / 100 == (said == OUTCOME_REJECTED ? 4 : 2))
		upload->outcome = said;
	if (upload->outcome != OUTCOME_DEFERRED)
		return CTXPROF_OK;
	upload->isolated = status == 413;
	if (pause <= 0)
		return CTXPROF_OK;
	upload->retry_after =
		(uint64_t)MIN(pause, MAX_RETRY_AFTER_SECONDS) * SECOND;
	return fail(err, CTXPROF_BUSY, "%s", upload->why.message);
}

static enum ctxprof_status collect(struct client *client, size_t *under_way,
				   struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_OK;
	const CURLMsg *message;
	int left;

	while ((message = curl_multi_info_read(client->all, &left))) {
		const CURLcode result = message->data.result;
		struct transfer *transfer;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE,
				  &transfer);
		if (result)
			status = fail(err, CTXPROF_BUSY, "%s",
				      *transfer->error
					      ? transfer->error
					      : curl_easy_strerror(result));
		else
			status = judge(transfer, err) ?: status;
		end(client, transfer);
		--*under_way;
	}
	return status;
}

static enum ctxprof_status check(CURLMcode code, struct ctxprof_error *err)
{
	if (!code)
		return CTXPROF_OK;
	return fail(err, CTXPROF_BUSY, "%s", curl_multi_strerror(code));
}

/* After a failure, what is under way ends and no more begins. */
static enum ctxprof_status transfer_all(struct client *client,
					struct push_upload *uploads,
					size_t count, struct ctxprof_error *err)
{
	struct curl_waitfd stop = { stop_descriptor(), CURL_WAIT_POLLIN, 0 };
	enum ctxprof_status status = CTXPROF_OK;
	size_t begun = 0, under_way = 0;
	int running;

	while (under_way || (begun < count && !status)) {
		for (size_t i = 0; i < CONNECTIONS && begun < count && !status;
		     i++) {
			if (client->transfers[i].upload)
				continue;
			TRY(begin(client, &client->transfers[i],
				  &uploads[begun], err));
			begun++;
			under_way++;
		}
		TRY(check(curl_multi_poll(client->all, &stop, 1, 1000, NULL),
			  err));
		if (stop_requested())
			return fail(err, CTXPROF_BUSY, "stopped");
		TRY(check(curl_multi_perform(client->all, &running), err));
		status = collect(client, &under_way, err) ?: status;
	}
	return status;
}

/* The connections end with the round: a fleet's idle ones would be many. */
static enum ctxprof_status send_uploads(struct push_transport *transport,
					struct push_upload *uploads,
					size_t count, struct ctxprof_error *err)
{
	struct client *client = (struct client *)transport;
	enum ctxprof_status status;

	TRY(ingest_tokens_load(&client->tokens, err));
	client->all = curl_multi_init();
	if (!client->all)
		return fail_nomem(err);
	status = transfer_all(client, uploads, count, err);
	for (size_t i = 0; i < CONNECTIONS; i++)
		if (client->transfers[i].upload)
			end(client, &client->transfers[i]);
	curl_multi_cleanup(client->all);
	client->all = NULL;
	return status;
}

/* Any answer but the server's own "stored" means that the map is sent. */
static bool has_map(struct push_transport *transport, uint64_t module)
{
	struct client *client = (struct client *)transport;
	struct transfer *transfer = client->transfers;
	CURL *handle = transfer->handle;
	struct ctxprof_error unused;
	char id[MODULE_TEXT];
	const bool has =
		!ingest_tokens_load(&client->tokens, &unused) &&
		set_url(client, transfer, "/v1/sources/",
			module_format(id, module)) &&
		add_token(client, transfer) &&
		!curl_easy_setopt(handle, CURLOPT_HTTPHEADER,
				  transfer->headers) &&
		!curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
				  (curl_off_t)0) &&
		!curl_easy_setopt(handle, CURLOPT_POSTFIELDS, "") &&
		!curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L) &&
		!curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)ASK_SECONDS) &&
		!curl_easy_perform(handle) &&
		transfer->answer.size == strlen(INGEST_MAP_STORED) &&
		!memcmp(transfer->answer.data, INGEST_MAP_STORED,
			transfer->answer.size);

	curl_easy_setopt(handle, CURLOPT_TIMEOUT, 0L);
	end(client, transfer);
	return has;
}

static void free_client(struct push_transport *transport)
{
	struct client *client = (struct client *)transport;

	for (size_t i = 0; i < CONNECTIONS; i++) {
		curl_easy_cleanup(client->transfers[i].handle);
		buffer_release(&client->transfers[i].answer);
	}
	free(client);
}

static bool prepare(struct transfer *transfer, const char *ca_file)
{
	CURL *handle = transfer->handle = curl_easy_init();

	return handle && !curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer) &&
	       !curl_easy_setopt(handle, CURLOPT_ERRORBUFFER,
				 transfer->error) &&
	       !curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_answer) &&
	       !curl_easy_setopt(handle, CURLOPT_WRITEDATA,
				 &transfer->answer) &&
	       !curl_easy_setopt(handle, CURLOPT_READFUNCTION, on_read) &&
	       !curl_easy_setopt(handle, CURLOPT_READDATA, transfer) &&
	       !curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, on_seek) &&
	       !curl_easy_setopt(handle, CURLOPT_SEEKDATA, transfer) &&
	       !curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header) &&
	       !curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer) &&
	       !curl_easy_setopt(handle, CURLOPT_USERAGENT,
				 "ctxprof/" CTXPROF_VERSION) &&
	       !curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L) &&
	       !curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT,
				 (long)CONNECT_SECONDS) &&
	       !curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L) &&
	       !curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L) &&
	       (!ca_file ||
		(!curl_easy_setopt(handle, CURLOPT_CAINFO, ca_file) &&
		 !curl_easy_setopt(handle, CURLOPT_CAPATH, NULL)));
}

bool push_is_http(const char *url)
{
	return !strncasecmp(url, "http://", strlen("http://")) ||
	       !strncasecmp(url, "https://", strlen("https://"));
}

static enum ctxprof_status check_url(const char *text,
				     struct ctxprof_error *err)
{
	CURLU *url = curl_url();
	const CURLUcode code = url ? curl_url_set(url, CURLUPART_URL, text, 0)
				   : CURLUE_OUT_OF_MEMORY;

	curl_url_cleanup(url);
	if (code)
		return fail(err, CTXPROF_USAGE, "the URL: %s",
			    curl_url_strerror(code));
	if (strpbrk(text, "?#") || strstr(text, "/v1/profiles"))
		return fail(err, CTXPROF_USAGE,
			    "give the server's URL alone, without "
			    "/v1/profiles or parameters");
	return CTXPROF_OK;
}

enum ctxprof_status push_http_transport(struct push_transport **out,
					const struct ingest_remote *remote,
					struct ctxprof_error *err)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client)
		return fail_nomem(err);
	client->transport =
		(struct push_transport){ send_uploads, free_client, has_map };
	*out = &client->transport;
	client->remote = remote;
	client->tokens.path = remote->token_file;
	if (remote->credentials_file)
		return fail(err, CTXPROF_USAGE,
			    "--nats-creds is for a NATS URL");
	TRY(ingest_remote_check(remote, err));
	TRY(check_url(remote->url, err));
	TRY(ingest_tokens_load(&client->tokens, err));
	if (curl_global_init(CURL_GLOBAL_DEFAULT))
		return fail_nomem(err);
	for (size_t i = 0; i < CONNECTIONS; i++)
		if (!prepare(&client->transfers[i], remote->ca_file))
			return fail_nomem(err);
	return CTXPROF_OK;
}
