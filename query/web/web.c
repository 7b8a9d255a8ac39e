#include "query/web/web.h"

#include "query/embed.h"
#include "store/base/array.h"

#include <string.h>

CTXPROF_EMBED(web_index, "query/web/index.html");

static const struct ctxprof_web_file files[] = {
	{ "/", "text/html; charset=utf-8", web_index },
};

const struct ctxprof_web_file *ctxprof_web_find(const char *path)
{
	for (size_t i = 0; i < CTXPROF_LENGTH(files); i++)
		if (!strcmp(files[i].path, path))
			return &files[i];
	return NULL;
}
