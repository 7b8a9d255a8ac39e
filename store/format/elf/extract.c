#include "store/format/elf/extract.h"

#include "store/format/elf/dwarf_walk.h"
#include "store/format/instrprof/output.h"

#include <stdlib.h>

/*
 * The size of a record in the binary, which no header tells. Those of raw
 * versions 9 and 10 have two relative pointers, and those of 11 have three.
 */
static size_t record_size(size_t pointer, size_t relative)
{
	const size_t size = 16 + (relative + 2) * pointer + 16;

	return size + instrprof_padding(size);
}

/* False unless each record has counters, and those start in their section. */
static bool convert_records(struct symfile_parts *parts,
			    struct instrprof_input in, size_t pointer,
			    size_t relative)
{
	const size_t size = record_size(pointer, relative);

	buffer_clear(&parts->records);
	if (instrprof_left(&in) % size)
		return false;
	while (instrprof_left(&in)) {
		struct instrprof_input record =
			instrprof_section(&in, 1, size, "record");
		const uint64_t guid = instrprof_take(&record, 8);
		const uint64_t hash = instrprof_take(&record, 8);
		const uint64_t at =
			instrprof_take(&record, pointer) - parts->counters_at;
		uint32_t counters;

		instrprof_skip(&record, relative + 1, pointer);
		counters = (uint32_t)instrprof_take(&record, 4);
		if (!counters)
			return false;
		/* The linker may have discarded the function's counters. */
		if (at < parts->counters_size)
			symfile_put_record(&parts->records, guid, hash, at,
					   counters);
		else if (at != -parts->counters_at)
			return false;
	}
	return true;
}

/* -profile-correlate=binary leaves both in sections that are not loaded. */
static enum ctxprof_status read_sections(struct symfile_parts *parts,
					 struct binary *binary,
					 struct ctxprof_error *err)
{
	const char *ident = elf_getident(binary->elf, NULL);
	const size_t pointer = ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	struct instrprof_input in = { .big_endian =
					      ident[EI_DATA] == ELFDATA2MSB,
				      .err = err };
	struct bytes names;

	TRY(binary_section(binary, "__llvm_covdata", &in.cursor.bytes, err));
	TRY(binary_section(binary, "__llvm_covnames", &names, err));
	if (!instrprof_left(&in))
		return CTXPROF_OK;
	buffer_put(&parts->names, names.data, names.size);
	if (convert_records(parts, in, pointer, 2) ||
	    convert_records(parts, in, pointer, 3))
		return CTXPROF_OK;
	return fail(err, CTXPROF_UNSUPPORTED,
		    "its section __llvm_covdata has no records that we know");
}

static enum ctxprof_status gather(struct symfile_parts *parts,
				  struct binary *binary,
				  struct ctxprof_error *err)
{
	GElf_Shdr counters, records;
	bool probes, lines;

	TRY(binary_section_header(binary, "__llvm_prf_cnts", &counters, err));
	TRY(binary_section_header(binary, "__llvm_prf_data", &records, err));
	parts->counters_at = counters.sh_addr;
	parts->counters_size = counters.sh_size;
	TRY(read_sections(parts, binary, err));
	probes = counters.sh_size && !records.sh_size && !parts->records.size;
	lines = binary_has_symbol(binary, "__memprof_init");
	return probes || lines ? dwarf_walk(parts, binary, probes, lines, err)
			       : CTXPROF_OK;
}

enum ctxprof_status symfile_extract(struct buffer *symfile,
				    struct binary *binary,
				    struct ctxprof_error *err)
{
	struct symfile_parts parts = { 0 };
	struct buffer *const sections[] = { &parts.records, &parts.names,
					    &parts.scopes, &parts.lines };
	const enum ctxprof_status status = gather(&parts, binary, err);
	const bool needed = !status && (parts.records.size || parts.lines.size);

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		symfile->failed |= sections[i]->failed;
		if (needed) {
			buffer_put64(symfile, sections[i]->size);
			buffer_put(symfile, sections[i]->data,
				   sections[i]->size);
			instrprof_pad(symfile, 0);
		}
		buffer_release(sections[i]);
	}
	if (needed)
		buffer_put64(symfile, parts.counters_size);
	return symfile->failed ? fail_nomem(err) : status;
}

enum ctxprof_status symfile_load(struct buffer *symfile,
				 char build[MAX_BUILD + 1], const char *path,
				 struct ctxprof_error *err)
{
	struct binary binary;
	enum ctxprof_status status = binary_open(&binary, path, err);

	if (!status && symfile_extract(symfile, &binary, err))
		status = fail_in(err, "%s", path);
	if (!status && !symfile->size)
		status = fail(err, CTXPROF_NOT_FOUND,
			      "%s: it has nothing for a correlated or a memory "
			      "profile; give a copy that is not stripped",
			      path);
	memcpy(build, binary.build, sizeof(binary.build));
	binary_close(&binary);
	return status;
}

enum ctxprof_status symfile_set_load(struct symfile_set *set, const char *path,
				     struct ctxprof_error *err)
{
	struct buffer symfile = { 0 };
	char build[MAX_BUILD + 1];
	enum ctxprof_status status = symfile_load(&symfile, build, path, err);

	if (!status && !symfile_set_add(set, build, &symfile))
		status = fail_nomem(err);
	buffer_release(&symfile);
	return status;
}
