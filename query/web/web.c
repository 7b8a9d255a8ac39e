#include "query/web/web.h"

#include "query/embed.h"
#include "store/base/array.h"

#include <string.h>

/* clang-format off */
#define EACH_MODULE(X) \
	X(api) X(bars) X(diff) X(dom) X(downloads) X(flame) X(format) \
	X(function) X(main) X(names) X(route) X(scope) X(series) X(table) X(top)
/* clang-format on */

#define EMBED_MODULE(name) CTXPROF_EMBED(web_##name, "query/web/" #name ".js");
#define LIST_MODULE(name) \
	{ "/web/" #name ".js", "text/javascript; charset=utf-8", web_##name },

CTXPROF_EMBED(web_index, "query/web/index.html");
CTXPROF_EMBED(web_style, "query/web/style.css");
CTXPROF_EMBED(web_icon, "query/web/icon.svg");
EACH_MODULE(EMBED_MODULE)

static const struct ctxprof_web_file files[] = {
	{ "/", "text/html; charset=utf-8", web_index },
	{ "/web/style.css", "text/css; charset=utf-8", web_style },
	{ "/web/icon.svg", "image/svg+xml", web_icon },
	EACH_MODULE(LIST_MODULE)
};

const struct ctxprof_web_file *ctxprof_web_find(const char *path)
{
	for (size_t i = 0; i < CTXPROF_LENGTH(files); i++)
		if (!strcmp(files[i].path, path))
			return &files[i];
	return NULL;
}
