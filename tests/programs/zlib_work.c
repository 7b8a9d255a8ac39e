/*
 * A compressing proxy on zlib; see workload.h for its arguments. Each request
 * makes a body from the seed, compresses it in one of several ways, and expands
 * it again.
 */
#include <string.h>
#include <zlib.h>

#include "workload.h"

#define MAX_BODY 8192

struct proxy {
	z_stream packer, unpacker;
	Bytef body[MAX_BODY], packed[2 * MAX_BODY], copy[MAX_BODY];
};

static void check(int ok)
{
	if (!ok)
		abort();
}

/* Words from a skewed vocabulary, with some digits and runs among them. */
static void make_body(Bytef *body, uInt size, uint64_t *state)
{
	for (uInt at = 0; at < size;) {
		uint64_t choice = next_random(state);
		uint64_t word = (choice >> 8) % (1 + (choice >> 32) % 300);
		uint64_t letters = next_random(&word);
		uint64_t length = 2 + letters % 9;

		for (; length && at < size; length--, letters /= 26)
			body[at++] = choice % 16 == 0 ? '-'
				     : choice % 16 == 1
					     ? '0' + (choice >> 4 * length) % 10
					     : 'a' + letters % 26;
		if (at < size)
			body[at++] = choice % 11 ? ' ' : '\n';
	}
}

uint64_t handle_request(struct proxy *proxy, uint64_t request);

__attribute__((noinline)) uint64_t handle_request(struct proxy *proxy,
						  uint64_t request)
{
	static const int levels[] = { 1, 3, 6, 6, 9 };
	static const int strategies[] = {
		Z_DEFAULT_STRATEGY,
		Z_DEFAULT_STRATEGY,
		Z_DEFAULT_STRATEGY,
		Z_FILTERED,
		Z_RLE,
		Z_HUFFMAN_ONLY,
		Z_FIXED,
	};
	z_stream *packer = &proxy->packer, *unpacker = &proxy->unpacker;
	uInt size = 256 + (uInt)(request >> 32) % (MAX_BODY - 256);

	check(deflateReset(packer) == Z_OK && inflateReset(unpacker) == Z_OK);
	check(deflateParams(packer, levels[request % 5],
			    strategies[request % 7]) == Z_OK);
	make_body(proxy->body, size, &request);

	packer->next_in = proxy->body;
	packer->avail_in = size;
	packer->next_out = proxy->packed;
	packer->avail_out = sizeof(proxy->packed);
	check(deflate(packer, Z_FINISH) == Z_STREAM_END);

	unpacker->next_in = proxy->packed;
	unpacker->avail_in = (uInt)packer->total_out;
	unpacker->next_out = proxy->copy;
	unpacker->avail_out = sizeof(proxy->copy);
	check(inflate(unpacker, Z_FINISH) == Z_STREAM_END);
	check(!memcmp(proxy->body, proxy->copy, size));
	return crc32(0, proxy->packed, (uInt)packer->total_out);
}

static void *serve(void *argument)
{
	struct job *job = argument;
	struct proxy proxy = { 0 };

	check(deflateInit(&proxy.packer, Z_DEFAULT_COMPRESSION) == Z_OK);
	check(inflateInit(&proxy.unpacker) == Z_OK);
	for (uint64_t i = 0; i < job->requests; i++)
		job->digest = job->digest * 31 +
			      handle_request(&proxy, next_random(&job->seed));
	deflateEnd(&proxy.packer);
	inflateEnd(&proxy.unpacker);
	return NULL;
}

int main(int argc, char **argv)
{
	return run_jobs(argc, argv, serve);
}
