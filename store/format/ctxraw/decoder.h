/* Decoding the sections of one raw profile into the model. */
#ifndef STORE_FORMAT_CTXRAW_DECODER_H
#define STORE_FORMAT_CTXRAW_DECODER_H

#include "store/format/ctxraw/ctxraw.h"

/* It keeps working memory and function tables from one profile to the next. */
struct ctxraw_decoder {
	struct raw_codec *codec;
	uint64_t base; /* where in the input a view's offsets start */

	struct buffer scratch;
	ARRAY(struct raw_function) functions;
	ARRAY(struct raw_node) nodes;
	ARRAY(struct targets) targets;
	ARRAY(struct known_table) tables;
	size_t table_bytes;
};

/* NULL when memory is out. */
struct ctxraw_decoder *ctxraw_decoder_new(void);
void ctxraw_decoder_free(struct ctxraw_decoder *decoder);

/* Fill a blank profile. */
enum ctxprof_status ctxraw_decode(struct ctxraw_decoder *decoder,
				  struct profile *profile,
				  const struct raw_view *view,
				  struct ctxprof_error *err);

/* Put a failure of the raw layer in words, and return its status. */
enum ctxprof_status ctxraw_explain(const struct ctxraw_decoder *decoder,
				   const struct raw_error *raw,
				   struct ctxprof_error *err);

#endif
