/*
 * Loads a merge server on loopback with uploads or with one query, over many
 * connections, and prints the rate and the latencies as JSON. With a rate, a
 * request's latency counts from when it was due, however late it could be sent.
 */
#include "base/cli/program.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/id.h"
#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_CONNECTIONS 1024

struct settings {
	uint64_t port, connections, count, rate, age;
	const char *get;
};

struct connection {
	uint64_t due; /* of the request under way, or 0 */
	size_t received;
	size_t expected; /* 0 until the headers are whole */
	char head[1024];
};

struct load {
	const struct settings *settings;
	ARRAY(struct buffer) files;
	ARRAY(uint64_t) latencies;
	uint64_t start, sent;
	struct pollfd sockets[MAX_CONNECTIONS];
	struct connection connections[MAX_CONNECTIONS];
};

/* Make a raw profile a new one, so that files can be sent more than once. */
static void renew(struct buffer *file, uint64_t time)
{
	const size_t checked = file->size - RAW_CHECKSUM_SIZE;
	struct raw_file_header *header = (struct raw_file_header *)file->data;
	struct id id;

	id_new(&id);
	memcpy(header->id, &id, sizeof(id));
	header->start_ns = header->end_ns = time;
	store64(file->data + checked, raw_checksum(file->data, checked));
}

static enum ctxprof_status send_request(struct load *load, int fd,
					struct ctxprof_error *err)
{
	const struct settings *settings = load->settings;
	struct iovec parts[2] = { 0 };
	char head[512];

	if (load->files.count) {
		struct buffer *file =
			&load->files.items[load->sent % load->files.count];

		renew(file, clock_now() - settings->age);
		parts[1] = (struct iovec){ file->data, file->size };
	}
	(void)snprintf(head, sizeof(head),
		       "%s %s HTTP/1.1\r\nHost: localhost\r\n"
		       "Content-Length: %zu\r\n\r\n",
		       settings->get ? "GET" : "POST",
		       settings->get ?: "/v1/profiles", parts[1].iov_len);
	parts[0] = (struct iovec){ head, strlen(head) };
	if (writev(fd, parts, 2) != (ssize_t)(strlen(head) + parts[1].iov_len))
		return fail_errno(err, "cannot send");
	load->sent++;
	return CTXPROF_OK;
}

static enum ctxprof_status receive(struct load *load, size_t index,
				   struct ctxprof_error *err)
{
	static const char length[] = "Content-Length: ", ok[] = "HTTP/1.1 200";
	static char body[1 << 16];
	struct connection *one = &load->connections[index];
	char *to = one->expected ? body : one->head + one->received;
	const ssize_t got =
		read(load->sockets[index].fd, to,
		     one->expected ? sizeof(body) - 1
				   : sizeof(one->head) - 1 - one->received);
	const char *end, *size;

	if (got <= 0)
		return fail(err, CTXPROF_IO, "the server hung up");
	to[got] = '\0';
	one->received += (size_t)got;
	if (!one->expected && (end = strstr(one->head, "\r\n\r\n"))) {
		size = strstr(one->head, length);
		if (!size || strncmp(one->head, ok, strlen(ok)))
			return fail(err, CTXPROF_IO, "%s", one->head);
		one->expected = (size_t)(end + 4 - one->head) +
				strtoul(size + strlen(length), NULL, 10);
	}
	if (one->received != one->expected)
		return CTXPROF_OK;
	if (!array_push(&load->latencies, clock_uptime() - one->due))
		return fail_nomem(err);
	one->due = one->received = one->expected = 0;
	return CTXPROF_OK;
}

/* Send what is due, and say how long there is until the next. */
static enum ctxprof_status send_due(struct load *load, uint64_t *wait,
				    struct ctxprof_error *err)
{
	const struct settings *settings = load->settings;

	*wait = SECOND - 1;
	for (size_t i = 0;
	     i < settings->connections && load->sent < settings->count; i++) {
		uint64_t now, due;

		if (load->connections[i].due)
			continue;
		due = now = clock_uptime();
		if (settings->rate)
			due = load->start +
			      load->sent * SECOND / settings->rate;
		if (due > now) {
			*wait = (due - now) % SECOND;
			break;
		}
		load->connections[i].due = due;
		TRY(send_request(load, load->sockets[i].fd, err));
	}
	return CTXPROF_OK;
}

static enum ctxprof_status prepare(struct load *load,
				   const struct cli_call *call,
				   struct ctxprof_error *err)
{
	const struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)load->settings->port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	const int on = 1;

	if (load->settings->connections > MAX_CONNECTIONS)
		return fail(err, CTXPROF_USAGE, "too many connections");
	for (size_t i = 0; i < call->operand_count; i++) {
		if (!array_push(&load->files, (struct buffer){ 0 }))
			return fail_nomem(err);
		TRY(file_load(call->operands[i], &load->files.items[i], NULL,
			      err));
	}
	for (size_t i = 0; i < load->settings->connections; i++) {
		const int fd = socket(AF_INET, SOCK_STREAM, 0);

		load->sockets[i] = (struct pollfd){ fd, POLLIN, 0 };
		if (fd < 0 ||
		    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
		    connect(fd, (const struct sockaddr *)&address,
			    sizeof(address)))
			return fail_errno(err, "cannot connect");
	}
	(void)prctl(PR_SET_TIMERSLACK, 1);
	return CTXPROF_OK;
}

static double seconds(uint64_t duration)
{
	return (double)duration / SECOND;
}

static int compare(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static enum ctxprof_status run(const struct cli_call *call,
			       struct ctxprof_error *err)
{
	static struct load load;
	const struct settings *settings = load.settings = call->settings;
	const size_t count = settings->count;
	uint64_t wait, taken;

	TRY(prepare(&load, call, err));
	load.start = clock_uptime();
	while (load.latencies.count < count) {
		TRY(send_due(&load, &wait, err));
		if (ppoll(load.sockets, settings->connections,
			  &(struct timespec){ .tv_nsec = (long)wait },
			  NULL) < 0)
			return fail_errno(err, "cannot wait");
		for (size_t i = 0; i < settings->connections; i++)
			if (load.sockets[i].revents)
				TRY(receive(&load, i, err));
	}
	taken = clock_uptime() - load.start;
	qsort(load.latencies.items, count, sizeof(uint64_t), compare);
	printf("{\"seconds\": %g, \"p50\": %g, \"p99\": %g}\n", seconds(taken),
	       seconds(load.latencies.items[count / 2]),
	       seconds(load.latencies.items[count * 99 / 100]));
	return CTXPROF_OK;
}

#define OPTION(field, argument, parser, help)          \
	{ #field, argument, help, cli_option_##parser, \
	  .offset = offsetof(struct settings, field) }

int main(int argc, char **argv)
{
	static const struct cli_option options[] = {
		OPTION(port, "N", positive, "of the server"),
		OPTION(connections, "N", positive, "to keep open (1)"),
		OPTION(count, "N", positive, "of requests in all (1)"),
		OPTION(rate, "N", number, "a second (as fast as they go)"),
		OPTION(age, "DURATION", duration, "to give the profiles (0)"),
		OPTION(get, "PATH", text, "to ask for, instead of uploading"),
		{ 0 },
	};
	static const struct settings defaults = { .connections = 1,
						  .count = 1 };
	static const struct cli_verb verb = {
		.name = "send",
		.operands = "[RAW-PROFILE...]",
		.max_operands = CLI_MANY,
		.summary =
			"upload the profiles in turn, each time with a new id",
		.groups = { { options, 0 } },
		.settings_size = sizeof(struct settings),
		.defaults = &defaults,
		.run = run,
	};
	static const struct cli_verb *const verbs[] = { &verb, NULL };
	static const struct cli_program program = {
		.name = "load",
		.summary = "load a merge server, for benchmarks",
		.verbs = verbs,
	};

	return cli_program_main(&program, argc, argv);
}
