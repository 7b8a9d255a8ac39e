/*
 * Control of the ctxprof runtime from inside a profiled program; see
 * ctxprof(3). Linking the runtime is enough to get a profile, so all of this is
 * optional.
 *
 * Any thread or signal handler may make these calls while roots run. They never
 * wait for a root, call malloc() or change errno. Those that return an int give
 * 0 or a negative errno value.
 *
 * In a program without the runtime the calls do nothing and give 0 or "". With
 * CTXPROF_DISABLE defined they compile to nothing at all.
 */
#ifndef CTXPROF_H
#define CTXPROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CTXPROF_API __attribute__((weak, visibility("default")))

/*
 * Write what is new since the last write that succeeded. Successive profiles
 * add up to the whole run, and a write that fails leaves its counts to the
 * next.
 */
CTXPROF_API int ctxprof_write(void);
CTXPROF_API int ctxprof_write_fd(int fd);

/* Sets `*length`, also when it fails with -ENOBUFS. */
CTXPROF_API int ctxprof_write_buffer(void *buffer, size_t size, size_t *length);

/* Room for the next write, with some to spare; 0 on failure. */
CTXPROF_API size_t ctxprof_buffer_size(void);

/* -EBADMSG if it is no whole profile, and -EINVAL if it is another build's. */
CTXPROF_API int ctxprof_check_buffer(const void *buffer, size_t size);

/* Add a profile's counts to this process's, as if it had done the work. */
CTXPROF_API int ctxprof_merge_buffer(const void *buffer, size_t size);

/* Discard the counts so far. */
CTXPROF_API int ctxprof_reset(void);

/* A pattern as in CTXPROF_FILE; NULL or "" gives each profile a unique name. */
CTXPROF_API int ctxprof_set_filename(const char *pattern);

/* The pattern. The string stays valid for good. */
CTXPROF_API const char *ctxprof_get_filename(void);

/* "key=value,..." for the profiles that are written from now on. */
CTXPROF_API int ctxprof_set_labels(const char *labels);

/* Whether the end of the process writes a profile; it does at first. */
CTXPROF_API int ctxprof_set_exit_dump(int enabled);

/*
 * From now on count one entry in `rate` of each root: 1 counts all, and 0 none.
 * -ENOTSUP if no code was compiled with --ctxprof-sample.
 */
CTXPROF_API int ctxprof_set_sample(uint32_t rate);

enum ctxprof_context_kind {
	CTXPROF_CONTEXT_ROOT,
	CTXPROF_CONTEXT_CALL,
	CTXPROF_CONTEXT_UNHANDLED, /* under a root, from no known callsite */
	CTXPROF_CONTEXT_FLAT,	   /* outside any root, or past the budget */

	/* One count: calls that are also in the counters of another node. */
	CTXPROF_CONTEXT_LINK_ANCESTOR,
	CTXPROF_CONTEXT_LINK_ROOT,
	CTXPROF_CONTEXT_LINK_FLAT
};

struct ctxprof_context {
	const struct ctxprof_context *parent; /* NULL if a root or flat */
	enum ctxprof_context_kind kind;
	uint32_t callsite; /* in the parent, for calls and links */
	uint64_t guid;
	const uint64_t *counters; /* the first counts entries */
	uint32_t counter_count;
	uint32_t depth; /* 0 without a parent */
};

/*
 * Show `visitor` all counts since the last reset, summed over threads, each
 * context before its children. Nothing is consumed, and the visitor may call
 * anything. Contexts stay valid until the visit ends; a result other than 0
 * ends it early and is returned.
 */
CTXPROF_API int
ctxprof_visit(int (*visitor)(const struct ctxprof_context *context, void *data),
	      void *data);

#ifndef CTXPROF_IMPLEMENTATION

/* Macros, because an inline function would be counted like any other. */
#ifdef CTXPROF_DISABLE
#define CTXPROF_PRESENT(function) 0
#else
#define CTXPROF_PRESENT(function) (&(function) != NULL)
#endif
#define CTXPROF_CALL(function, call, otherwise) \
	__extension__({ CTXPROF_PRESENT(function) ? (call) : (otherwise); })

#define ctxprof_write() CTXPROF_CALL(ctxprof_write, ctxprof_write(), 0)
#define ctxprof_write_fd(fd) \
	CTXPROF_CALL(ctxprof_write_fd, ctxprof_write_fd(fd), 0)
#define ctxprof_write_buffer(buffer, size, length)               \
	CTXPROF_CALL(ctxprof_write_buffer,                       \
		     ctxprof_write_buffer(buffer, size, length), \
		     (int)(*(length) = 0))
#define ctxprof_buffer_size() \
	CTXPROF_CALL(ctxprof_buffer_size, ctxprof_buffer_size(), 0)
#define ctxprof_check_buffer(buffer, size)                                     \
	CTXPROF_CALL(ctxprof_check_buffer, ctxprof_check_buffer(buffer, size), \
		     0)
#define ctxprof_merge_buffer(buffer, size)                                     \
	CTXPROF_CALL(ctxprof_merge_buffer, ctxprof_merge_buffer(buffer, size), \
		     0)
#define ctxprof_reset() CTXPROF_CALL(ctxprof_reset, ctxprof_reset(), 0)
#define ctxprof_set_filename(pattern) \
	CTXPROF_CALL(ctxprof_set_filename, ctxprof_set_filename(pattern), 0)
#define ctxprof_get_filename() \
	CTXPROF_CALL(ctxprof_get_filename, ctxprof_get_filename(), "")
#define ctxprof_set_labels(labels) \
	CTXPROF_CALL(ctxprof_set_labels, ctxprof_set_labels(labels), 0)
#define ctxprof_set_exit_dump(enabled) \
	CTXPROF_CALL(ctxprof_set_exit_dump, ctxprof_set_exit_dump(enabled), 0)
#define ctxprof_set_sample(rate) \
	CTXPROF_CALL(ctxprof_set_sample, ctxprof_set_sample(rate), 0)
#define ctxprof_visit(...) \
	CTXPROF_CALL(ctxprof_visit, ctxprof_visit(__VA_ARGS__), 0)

#endif

#ifdef __cplusplus
}
#endif

#endif
