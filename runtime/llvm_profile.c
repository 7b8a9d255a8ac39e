/*
 * The calls that programs make of the runtime behind clang's
 * -fprofile-generate. They are weak, so that they yield to that runtime if it
 * is linked too.
 */
#define CTXPROF_IMPLEMENTATION
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/include/ctxprof.h"

CTXPROF_API int __llvm_profile_dump(void);
CTXPROF_API int __llvm_profile_write_file(void);
CTXPROF_API void __llvm_profile_reset_counters(void);
CTXPROF_API void __llvm_profile_set_filename(const char *name);
CTXPROF_API const char *__llvm_profile_get_filename(void);
CTXPROF_API void __llvm_profile_initialize_file(void);

int __llvm_profile_write_file(void)
{
	return ctxprof_write() ? -1 : 0;
}

/* As LLVM's does, a dump ends the profile until the next reset. */
static int has_dumped;

int __llvm_profile_dump(void)
{
	if (__llvm_profile_write_file())
		return -1;
	__atomic_store_n(&has_dumped, 1, __ATOMIC_RELAXED);
	return ctxprof_set_exit_dump(0);
}

void __llvm_profile_reset_counters(void)
{
	ctxprof_reset();
	if (__atomic_exchange_n(&has_dumped, 0, __ATOMIC_RELAXED))
		ctxprof_set_exit_dump(1);
}

/* What we write for one of LLVM's fields, whose letter is at `*name` or after
 * digits. */
static const char *translate_field(const char **name)
{
	*name += strspn(*name, "0123456789");
	switch (**name ? *(*name)++ : 0) {
	case 'p':
		return "%p";
	case 'h':
		return "%h";
	case 'b':
		return "%b";
	case 'm':
		return "%m";
	case 't':
		return getenv("TMPDIR") ?: "/tmp";
	default:
		return "";
	}
}

void __llvm_profile_set_filename(const char *name)
{
	char pattern[PATH_MAX] = "";
	size_t length = 0;

	while (name && *name && length < sizeof(pattern)) {
		const char letter[] = { *name++, '\0' };

		length += (size_t)snprintf(
			pattern + length, sizeof(pattern) - length, "%s",
			*letter == '%' ? translate_field(&name) : letter);
	}
	if (length < sizeof(pattern))
		ctxprof_set_filename(pattern);
}

const char *__llvm_profile_get_filename(void)
{
	return ctxprof_get_filename();
}

/* Programs that turn off LLVM's constructor call this. Ours has run. */
void __llvm_profile_initialize_file(void)
{
}
