/* Prints a raw profile's nodes, its counters, and the seconds to decode it. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "runtime/arena.h"
#include "runtime/os.h"
#include "runtime/raw/sum.h"

#define MAX_FILE_SIZE (64 << 20)
#define DURATION_NS (SECOND / 2)

int main(int argc, char **argv)
{
	static char file[MAX_FILE_SIZE];
	struct rt_arena arena = { 0 };
	struct raw_memory memory = rt_arena_memory(&arena);
	FILE *input = argc == 2 ? fopen(argv[1], "rb") : NULL;
	struct raw_codec *codec = raw_codec_new();
	struct raw_profile profile;
	struct raw_error error;
	struct raw_view view;
	uint64_t start, elapsed, rounds = 0;
	void *scratch;
	size_t size;

	if (!input)
		errx(2, "usage: raw_decode FILE");
	size = fread(file, 1, sizeof(file), input);
	fclose(input);
	if (raw_load(&profile, file, size, &memory, codec, &error) ||
	    !raw_unpack(&profile, &memory) ||
	    raw_open(&view, file, size, 0, SIZE_MAX, &error) ||
	    !(scratch = raw_allocate(&memory, view.scratch_size, 1)))
		errx(1, "cannot read %s", argv[1]);

	start = clock_uptime();
	do {
		if (raw_open(&view, file, size, 0, SIZE_MAX, &error) ||
		    raw_decode(&profile.trees, &view, scratch, codec, &error))
			errx(1, "expected %s", error.expected);
		elapsed = clock_uptime() - start;
		rounds++;
	} while (elapsed < DURATION_NS);
	printf("%" PRIu32 " %" PRIu64 " %.9f\n", view.node_count,
	       view.counter_count, (double)elapsed / (double)rounds / 1e9);
	raw_codec_free(codec);
	return 0;
}
