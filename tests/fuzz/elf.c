/* ELF files, as `symbols`, `add --binary` and `export --for` read them. */
#include "store/format/elf/extract.h"
#include "store/format/elf/symtab.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int fd = memfd_create("elf", MFD_CLOEXEC);
	struct names names = { 0 };
	struct buffer symfile = { 0 };
	struct binary binary;
	struct ctxprof_error err;
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!binary_open(&binary, path, &err)) {
		symtab_read(&names, &binary, &err);
		symfile_extract(&symfile, &binary, &err);
	}
	buffer_release(&symfile);
	binary_close(&binary);
	names_release(&names);
	close(fd);
	return 0;
}
