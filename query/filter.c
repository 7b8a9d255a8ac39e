#include "query/filter.h"

#include "query/symbol.h"

#include <stdlib.h>

static enum query_fit fit(struct buffer *scratch, uint64_t guid,
			  struct span symbol, const char *text)
{
	if (!(symbol.text && strcasestr(symbol.text, text)) &&
	    !strcasestr(query_display_name(scratch, guid, symbol).text, text))
		return QUERY_FIT_NONE;
	return strcasestr(query_short_name(scratch, guid, symbol).text, text)
		       ? QUERY_FIT_NAME
		       : QUERY_FIT_DETAIL;
}

enum query_fit query_name_fit(struct query_namer *namer, uint64_t guid,
			      const char *text)
{
	return fit(&namer->scratch, guid, query_namer_symbol(namer, guid),
		   text);
}

/* Each array is by function. */
struct name_search {
	const char *text;
	const struct function *functions;
	struct span *symbols;
	enum query_fit *fits;
};

static bool try_function(void *context, size_t index, struct buffer *scratch)
{
	const struct name_search *search = context;

	search->fits[index] = fit(scratch, search->functions[index].guid,
				  search->symbols[index], search->text);
	return true;
}

enum ctxprof_status query_profile_fits(struct query_namer *namer,
				       const struct profile *profile,
				       const char *text, enum query_fit **fits,
				       struct ctxprof_error *err)
{
	const size_t count = profile->functions.count;
	struct name_search search = {
		.text = text,
		.functions = profile->functions.items,
		.symbols = calloc(count + 1, sizeof(*search.symbols)),
		.fits = calloc(count + 1, sizeof(*search.fits)),
	};
	bool fine = search.symbols && search.fits;

	for (size_t i = 0; fine && i < count; i++)
		search.symbols[i] =
			query_namer_symbol(namer, search.functions[i].guid);
	fine = fine && query_name_in_parallel(count, try_function, &search);
	free(search.symbols);
	*fits = search.fits;
	return fine ? CTXPROF_OK : fail_nomem(err);
}
