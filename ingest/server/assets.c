#include "ingest/server/assets.h"

#include "base/array.h"
#include "base/embed.h"

#include <string.h>

/* clang-format off */
#define EACH_MODULE(X) \
	X(api) X(bars) X(diff) X(dom) X(downloads) X(flame) X(format) \
	X(function) X(main) X(names) X(route) X(scope) X(series) X(table) X(top)
/* clang-format on */

#define EMBED_MODULE(name) EMBED(web_##name, "web/" #name ".js");
#define LIST_MODULE(name) \
	{ "/web/" #name ".js", "text/javascript; charset=utf-8", web_##name },

EMBED(web_index, "web/index.html");
EMBED(web_style, "web/style.css");
EMBED(web_icon, "web/icon.svg");
EACH_MODULE(EMBED_MODULE)

static const struct server_asset files[] = {
	{ "/", "text/html; charset=utf-8", web_index },
	{ "/web/style.css", "text/css; charset=utf-8", web_style },
	{ "/web/icon.svg", "image/svg+xml", web_icon },
	EACH_MODULE(LIST_MODULE)
};

const struct server_asset *server_asset_find(const char *path)
{
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		if (!strcmp(files[i].path, path))
			return &files[i];
	return NULL;
}
