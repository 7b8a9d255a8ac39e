/* What the environment and the API ask for; see ctxprof(7). */
#ifndef RUNTIME_SETTINGS_H
#define RUNTIME_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RT_UNLIMITED UINT64_MAX

/* Strings are never NULL and never change or go away, so a fork is safe. */
struct rt_settings {
	const char *directory; /* absolute */
	const char *pattern;
	const char *service;
	const char *labels;
	const char *roots;
	uint64_t interval_ns;
	uint64_t recursion;
	uint64_t memory;
	uint64_t sample; /* the rate of sample.h; RT_UNLIMITED until one is
			    given */
	uint64_t salt;	 /* for its draws; new in each process */
	bool sampling;	 /* a module of a sampling build has been loaded */
	bool has_linked_directory;
	bool continuous;
	bool signals;
	bool exit_dump;
};

/* Change it only under the lock. */
extern struct rt_settings rt_settings;

/* A bad value is reported and leaves the default. Needs the lock. */
void rt_settings_read(void);
void rt_settings_after_fork(void);

/* These take the lock, and return 0 or a negative errno. NULL stands for "". */
int rt_settings_set_pattern(const char *pattern);
int rt_settings_set_labels(const char *labels);

/* A lasting copy of `length` bytes less the blanks around them, or NULL. */
const char *rt_keep_text(const char *text, size_t length);

#endif
