/* An executable or shared library: which build it is, and its table. */
#ifndef STORE_FORMAT_BINARY_H
#define STORE_FORMAT_BINARY_H

#include "store/model/profile.h"

#include <gelf.h>
#include <stdio.h>

struct ctxprof_binary {
	FILE *file;
	Elf *elf;
	char build[CTXPROF_MAX_BUILD + 1]; /* as its profiles name it */
	struct ctxprof_table *table;	   /* checked; NULL if it has none */
};

/* Close it after a failure too. Messages name the file. */
enum ctxprof_status ctxprof_binary_open(struct ctxprof_binary *binary,
					const char *path,
					struct ctxprof_error *err);
void ctxprof_binary_close(struct ctxprof_binary *binary);

/*
 * The content of a section, unpacked; empty if the file has no such section or
 * leaves its content out. It lasts as long as the binary is open.
 */
enum ctxprof_status ctxprof_binary_section(struct ctxprof_binary *binary,
					   const char *name,
					   struct ctxprof_bytes *content,
					   struct ctxprof_error *err);

/* Fail with what libelf last reported. */
enum ctxprof_status ctxprof_fail_elf(struct ctxprof_error *err);

#endif
