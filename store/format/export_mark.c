#include "store/format/export_mark.h"

#include "base/bytes.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

/* It holds the file's time, since it outlasts whatever overwrites the file. */
#define ATTRIBUTE "user.ctxprof.export"

void export_mark(FILE *file)
{
	uint64_t modified;

	if (fflush(file))
		return;
	modified = file_identify(fileno(file)).modified;
	(void)fsetxattr(fileno(file), ATTRIBUTE, &modified, sizeof(modified),
			0);
}

bool export_is_marked(const char *path)
{
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint64_t modified;
	uint8_t word[8];
	bool marked;

	if (fd < 0)
		return false;
	marked = (pread(fd, word, sizeof(word), 16) == sizeof(word) &&
		  load64(word) == EXPORT_MARK) ||
		 (fgetxattr(fd, ATTRIBUTE, &modified, sizeof(modified)) ==
			  sizeof(modified) &&
		  modified == file_identify(fd).modified);
	close(fd);
	return marked;
}
