/* Prints raw profiles and live files, for tests/e2e/rawprofile.py. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/arena.h"
#include "runtime/raw/spool.h"
#include "runtime/raw/sum.h"
#include "tests/programs/context_line.h"

static struct rt_arena arena;

static void *allocate(size_t size)
{
	void *bytes = rt_arena_take(&arena, size, NULL);

	if (!bytes)
		errx(3, "out of memory");
	return bytes;
}

static void check(const char *path, enum raw_status status,
		  const struct raw_error *error)
{
	if (status)
		errx(1, "%s: at byte %" PRIu64 ": expected %s", path,
		     error->offset, error->expected);
}

static void print_header(const struct raw_view *view)
{
	const struct raw_header *header = &view->header;
	struct raw_section section;
	size_t cursor = 0, tables = 0;

	while (raw_next_extra(&section, view, &cursor))
		tables += section.type == RAW_TABLE;
	printf("#id=");
	for (size_t i = 0; i < sizeof(header->id); i++)
		printf("%02x", header->id[i]);
	printf("\tbuild=");
	for (size_t i = 0; i < header->build_size; i++)
		printf("%02x", header->build[i]);
	printf("\tservice=%s\tlabels=%s\troots=%" PRIu32 "\tfolded=%" PRIu64
	       "\tspilled=%" PRIu64 "\tsamples=%" PRIu64 "\tprofiles=%" PRIu64
	       "\ttables=%zu\n",
	       header->service, header->labels, header->roots, header->folded,
	       header->spilled, header->samples, header->profiles, tables);
}

static void print_trees(const struct raw_trees *trees)
{
	uint32_t *depths = allocate(trees->node_count * sizeof(*depths));
	const uint64_t *counters = trees->counters;

	for (uint32_t i = 0; i < trees->node_count; i++) {
		const struct raw_node *node = &trees->nodes[i];
		struct ctxprof_context context = {
			.kind = (enum ctxprof_context_kind)node->kind,
			.callsite = node->callsite,
			.guid = trees->functions[node->function].guid,
			.counters = counters,
			.counter_count = raw_node_width(trees, node),
		};

		if (node->parent != RAW_NO_PARENT)
			context.depth = depths[i] = depths[node->parent] + 1;
		print_context(stdout, &context);
		counters += context.counter_count;
	}
}

static void print_file(const char *path, struct raw_codec *codec)
{
	struct raw_memory memory = rt_arena_memory(&arena);
	struct raw_view view = { .header.more = true };
	int fd = open(path, O_RDONLY);
	struct raw_error error;
	struct stat status;
	const void *bytes;
	size_t size;

	if (fd < 0 || fstat(fd, &status))
		err(3, "%s", path);
	size = (size_t)status.st_size;
	bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		err(3, "%s", path);
	if (raw_peek(bytes, size, NULL) == RAW_FORM_LIVE) {
		if (raw_lock(fd, AT_FDCWD, path) != RAW_LOCKED)
			errx(2, "%s: its process is alive", path);
		check(path,
		      raw_recover(&bytes, &size, bytes, size, &memory, codec,
				  &error),
		      &error);
	}
	close(fd);
	while (size && view.header.more) {
		struct raw_trees trees;

		check(path,
		      raw_open(&view, bytes, size, view.end, SIZE_MAX, &error),
		      &error);
		trees.function_count = view.function_count;
		trees.node_count = view.node_count;
		trees.counter_count = view.counter_count;
		if (!raw_allocate_trees(&trees, &memory))
			errx(3, "out of memory");
		trees.counters =
			allocate(trees.counter_count * sizeof(uint64_t));
		check(path,
		      raw_decode(&trees, &view, allocate(view.scratch_size),
				 codec, &error),
		      &error);
		print_header(&view);
		print_trees(&trees);
	}
	rt_arena_release(&arena);
}

int main(int argc, char **argv)
{
	struct raw_codec *codec = raw_codec_new();

	for (int i = 1; i < argc; i++)
		print_file(argv[i], codec);
	raw_codec_free(codec);
	return 0;
}
