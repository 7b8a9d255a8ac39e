#include "store/db/resident.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * One read maps from 4 KiB to 2 MiB, as the kernel sees fit, so only the kernel
 * can tell how much there is.
 */
enum {
	READS_A_CHECK = 16,
	MOST_BYTES = 24 << 20,
};

/* The process's pages that belong to files, or UINT64_MAX if that is unknown.
 */
static uint64_t mapped_pages(void)
{
	const int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	char text[128] = "", *rest = text;
	uint64_t pages = UINT64_MAX;

	if (fd < 0)
		return pages;
	if (read(fd, text, sizeof(text) - 1) > 0)
		for (int field = 0; field < 3; field++)
			pages = strtoull(rest, &rest, 10);
	close(fd);
	return pages;
}

static void let_go(const struct db_file *file)
{
	(void)madvise((void *)file->map, file->pages * db_page_size(file),
		      MADV_DONTNEED);
}

void db_resident_trim(struct db_resident *resident)
{
	uint64_t pages;

	if (++resident->reads % READS_A_CHECK)
		return;
	pages = mapped_pages();
	if (!resident->floor || pages < resident->floor)
		resident->floor = pages;
	if (pages == UINT64_MAX ||
	    (pages - resident->floor) * (uint64_t)getpagesize() > MOST_BYTES) {
		let_go(&resident->records->file);
		resident->floor = mapped_pages();
	}
}

void db_resident_end(struct db_resident *resident)
{
	if (resident->reads > 16 * READS_A_CHECK)
		let_go(&resident->records->file);
}
