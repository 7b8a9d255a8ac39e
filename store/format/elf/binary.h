/* An executable or shared library: which build it is, and its table. */
#ifndef STORE_FORMAT_ELF_BINARY_H
#define STORE_FORMAT_ELF_BINARY_H

#include "store/model/profile.h"

#include <gelf.h>
#include <stdio.h>

struct binary {
	FILE *file;
	Elf *elf;
	char build[MAX_BUILD + 1]; /* as its profiles name it */
	uint64_t module;
	struct function_table *table; /* checked; NULL if it has none */
};

/* Close it after a failure too. Messages name the file. */
enum ctxprof_status binary_open(struct binary *binary, const char *path,
				struct ctxprof_error *err);
void binary_close(struct binary *binary);

/*
 * The content of a section, unpacked; empty if the file has no such section or
 * leaves its content out. It lasts as long as the binary is open.
 */
enum ctxprof_status binary_section(struct binary *binary, const char *name,
				   struct bytes *content,
				   struct ctxprof_error *err);

/* Zeroed if the file has no such section. */
enum ctxprof_status binary_section_header(struct binary *binary,
					  const char *name, GElf_Shdr *header,
					  struct ctxprof_error *err);

/* Whether it defines or uses a symbol whose name ends so. */
bool binary_has_symbol(struct binary *binary, const char *name);

/* Its source map, checked, as a new reference; or NULL if it has none. */
enum ctxprof_status binary_source_map(struct binary *binary,
				      struct function_table **map,
				      struct ctxprof_error *err);

/* Fail with what libelf last reported. */
enum ctxprof_status binary_fail(struct ctxprof_error *err);

#endif
