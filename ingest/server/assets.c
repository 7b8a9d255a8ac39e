#include "ingest/server/assets.h"

#include "base/array.h"
#include "base/embed.h"

#include <string.h>

/* clang-format off */
#define EACH_MODULE(X) \
	X(annotate) X(answers) X(api) X(catalog) X(charts) X(contexts) X(dom) \
	X(downloads) X(flame) X(format) X(listing) X(main) X(names) X(panel) \
	X(redraw) X(route) X(selectors) X(sides) X(signin) X(table) X(versions)
#define EACH_VIEW(X) X(compare) X(files) X(flame) X(function) X(series) X(top)
/* clang-format on */

#define SCRIPT "text/javascript; charset=utf-8"

#define EMBED_MODULE(name) EMBED(web_##name, "web/" #name ".js");
#define LIST_MODULE(name) { "/web/" #name ".js", SCRIPT, web_##name },
#define EMBED_VIEW(name) EMBED(web_view_##name, "web/views/" #name ".js");
#define LIST_VIEW(name) { "/web/views/" #name ".js", SCRIPT, web_view_##name },

EMBED(web_index, "web/index.html");
EMBED(web_style, "web/style.css");
EMBED(web_icon, "web/icon.svg");
EMBED(web_preact, "web/preact/preact.mjs");
EMBED(web_preact_licence, "web/preact/LICENSE");
EACH_MODULE(EMBED_MODULE)
EACH_VIEW(EMBED_VIEW)

static const struct server_asset files[] = {
	{ "/", "text/html; charset=utf-8", web_index },
	{ "/web/style.css", "text/css; charset=utf-8", web_style },
	{ "/web/icon.svg", "image/svg+xml", web_icon },
	{ "/web/preact/preact.mjs", SCRIPT, web_preact },
	{ "/web/preact/LICENSE", "text/plain", web_preact_licence },
	EACH_MODULE(LIST_MODULE) EACH_VIEW(LIST_VIEW)
};

const struct server_asset *server_asset_find(const char *path)
{
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		if (!strcmp(files[i].path, path))
			return &files[i];
	return NULL;
}
