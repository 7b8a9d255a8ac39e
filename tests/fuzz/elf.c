/* ELF files, as `symbols` and `export --for` read them. */
#include "store/format/symtab.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int fd = memfd_create("elf", MFD_CLOEXEC);
	struct ctxprof_names names = { 0 };
	struct ctxprof_binary binary;
	struct ctxprof_error err;
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!ctxprof_binary_open(&binary, path, &err))
		ctxprof_symtab_read(&names, &binary, &err);
	ctxprof_binary_close(&binary);
	ctxprof_names_release(&names);
	close(fd);
	return 0;
}
