/* How libctxprof-store reports failure; see ctxprof-store(3). */
#ifndef CTXPROF_ERROR_H
#define CTXPROF_ERROR_H

enum ctxprof_status {
	CTXPROF_OK,
	CTXPROF_NOMEM,
	CTXPROF_IO,
	CTXPROF_FULL,	   /* the disk or the store's map */
	CTXPROF_BUSY,	   /* not now; trying again later may work */
	CTXPROF_USAGE,	   /* a wrong argument */
	CTXPROF_NOT_FOUND, /* no such store, series or function */
	CTXPROF_MISMATCH,  /* the function is known, but not with that hash */
	CTXPROF_AMBIGUOUS, /* the selection holds what cannot be added */
	CTXPROF_DAMAGED,   /* the store's own bytes are wrong */

	/* An input that fails in one of these ways is rejected. */
	CTXPROF_CORRUPT,
	CTXPROF_UNSUPPORTED, /* a format or version that we do not read */
	CTXPROF_LIMIT,
	CTXPROF_STALE,	  /* may repeat a profile whose id has been forgotten */
	CTXPROF_CONFLICT, /* is neither new nor a repeat of what was merged */
};

/* A code to branch on and a sentence for a person. */
struct ctxprof_error {
	enum ctxprof_status status;
	char message[1024];
};

#endif
