#include "store/format/elf/dwarf_walk.h"

#include "base/sort.h"
#include "store/format/instrprof/output.h"
#include "store/format/instrprof/symfile.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#define TAG_LLVM_ANNOTATION 0x6000
#define MAX_DEPTH 1000 /* of entries within entries */

struct dwarf_walk {
	struct symfile_parts *parts;
	bool probes, with_lines;
	struct buffer names; /* of probes, with the byte 1 between them */
	keyed_array counters_seen;
	struct hash_index counters_index;

	ARRAY(struct symfile_line) lines;
	size_t unit_start; /* in `lines` */
	bool failed;	   /* memory is out */
};

/* These two look through to the declaration of a definition or a copy. */
static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute),
			    &number))
		return 0;
	return number;
}

/* 0 if the variable has no fixed address. */
static uint64_t address_of(Dwarf_Die *variable)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address;
	Dwarf_Op *steps;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &steps, &count) || !count)
		return 0;
	if (steps->atom == DW_OP_addr)
		return steps->number;
	if (dwarf_getlocation_attr(&location, steps, &indexed) ||
	    dwarf_formaddr(&indexed, &address))
		return 0;
	return address;
}

static uint64_t hash_counters(const void *items, size_t position)
{
	return hash_mix(((const struct keyed *)items)[position].key, 0);
}

/* Each object with a copy of an inline function describes the one kept. */
static bool is_new_probe(struct dwarf_walk *walk, uint64_t at)
{
	keyed_array *seen = &walk->counters_seen;

	if (!index_update(&walk->counters_index, seen->items, seen->count,
			  hash_counters)) {
		walk->failed = true;
		return false;
	}
	index_probe(slot, &walk->counters_index, hash_mix(at, 0))
		if (seen->items[*slot].key == at)
			return false;
	walk->failed |= !array_push(seen, (struct keyed){ at, 0 });
	return true;
}

/* A function's counters are a variable, annotated with the rest. */
static void add_probe(struct dwarf_walk *walk, Dwarf_Die *variable)
{
	const char *name = text_of(variable, DW_AT_name), *function = NULL;
	uint64_t at, hash = 0, counters = 0;
	Dwarf_Die note;

	if (!name || strncmp(name, "__profc_", 8))
		return;
	for (int end = dwarf_child(variable, &note); !end;
	     end = dwarf_siblingof(&note, &note)) {
		name = text_of(&note, DW_AT_name);
		if (dwarf_tag(&note) != TAG_LLVM_ANNOTATION || !name)
			continue;
		if (!strcmp(name, "Function Name"))
			function = text_of(&note, DW_AT_const_value);
		else if (!strcmp(name, "CFG Hash"))
			hash = number_of(&note, DW_AT_const_value);
		else if (!strcmp(name, "Num Counters"))
			counters = number_of(&note, DW_AT_const_value);
	}
	at = address_of(variable) - walk->parts->counters_at;
	if (!function || !counters || at >= walk->parts->counters_size ||
	    !is_new_probe(walk, at))
		return;
	symfile_put_record(&walk->parts->records, guid_of(span_of(function)),
			   hash, at, (uint32_t)counters);
	if (walk->names.size)
		buffer_put(&walk->names, "\1", 1);
	buffer_put(&walk->names, function, strlen(function));
}

/* Gives a scope the lines of this unit from `low` to `high`. */
static void claim_lines(struct dwarf_walk *walk, uint32_t scope, uint64_t low,
			uint64_t high)
{
	struct symfile_line *lines = walk->lines.items;
	size_t first = walk->unit_start, end = walk->lines.count;

	while (first < end) {
		const size_t middle = first + (end - first) / 2;

		if (lines[middle].address + lines[middle].size <= low)
			first = middle + 1;
		else
			end = middle;
	}
	for (; first < walk->lines.count && lines[first].address < high;
	     first++)
		lines[first].scope = scope;
}

/* Gives its number, or NO_INDEX for one without code or without a name. */
static uint32_t add_scope(struct dwarf_walk *walk, Dwarf_Die *die,
			  uint32_t parent)
{
	const uint32_t number =
		(uint32_t)(walk->parts->scopes.size / SYMFILE_SCOPE_SIZE);
	const char *name =
		text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_name);
	Dwarf_Addr base, low, high;
	bool has_code = false;

	for (ptrdiff_t at = 0;
	     name && (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;) {
		if (!low) /* the linker discarded it */
			continue;
		claim_lines(walk, number, low, high);
		has_code = true;
	}
	if (!has_code)
		return NO_INDEX;
	symfile_put_scope(
		&walk->parts->scopes,
		&(struct symfile_scope){
			.guid = guid_of(span_of(name)),
			.first_line = (uint32_t)number_of(die, DW_AT_decl_line),
			.parent = parent,
			.call_line = (uint32_t)number_of(die, DW_AT_call_line),
			.call_column =
				(uint32_t)number_of(die, DW_AT_call_column),
		});
	return number;
}

static void visit_children(struct dwarf_walk *walk, Dwarf_Die *parent,
			   uint32_t scope, unsigned depth)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end && depth < MAX_DEPTH;
	     end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);
		uint32_t inner = scope;

		if (tag == DW_TAG_variable && walk->probes)
			add_probe(walk, &die);
		else if (tag == DW_TAG_subprogram && walk->with_lines)
			inner = add_scope(walk, &die, NO_INDEX);
		else if (tag == DW_TAG_inlined_subroutine && scope != NO_INDEX)
			inner = add_scope(walk, &die, scope);
		visit_children(walk, &die, inner, depth + 1);
	}
}

/* LLVM leaves out the frames of the functions that replace malloc and new. */
static bool is_profilers_own(const char *path)
{
	const char *file = path ? basename(path) : "";

	return !strcmp(file, "memprof_malloc_linux.cpp") ||
	       !strcmp(file, "memprof_interceptors.cpp") ||
	       !strcmp(file, "memprof_new_delete.cpp");
}

/* libdw has a unit's rows by address; each lasts until the next. */
static void add_lines(struct dwarf_walk *walk, Dwarf_Die *unit)
{
	Dwarf_Lines *rows;
	size_t count;

	walk->unit_start = walk->lines.count;
	if (dwarf_getsrclines(unit, &rows, &count))
		return;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		Dwarf_Addr address, next;
		int line, column;
		bool ends;

		if (dwarf_lineendsequence(row, &ends) || ends ||
		    dwarf_lineaddr(row, &address) ||
		    dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &next) ||
		    next <= address || dwarf_lineno(row, &line) ||
		    dwarf_linecol(row, &column) ||
		    is_profilers_own(dwarf_linesrc(row, NULL, NULL)))
			continue;
		walk->failed |= !array_push(
			&walk->lines,
			(struct symfile_line){
				address, (uint32_t)(next - address), NO_INDEX,
				(uint32_t)line, (uint32_t)column });
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct symfile_line *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->scope, b->scope);
}

/* Where units claim the same code, as after folding, the first has it. */
static void put_lines(struct dwarf_walk *walk)
{
	uint64_t end = 0;

	if (walk->lines.count)
		qsort(walk->lines.items, walk->lines.count,
		      sizeof(*walk->lines.items), compare_lines);
	array_each(line, &walk->lines) {
		if (line->scope == NO_INDEX || line->address < end)
			continue;
		symfile_put_line(&walk->parts->lines, line);
		end = line->address + line->size;
	}
}

/* libdw would read past the end of a last string that has no NUL. */
static enum ctxprof_status check_strings(struct binary *binary,
					 struct ctxprof_error *err)
{
	static const char *const names[] = { ".debug_str", ".debug_line_str" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		struct bytes strings;

		TRY(binary_section(binary, names[i], &strings, err));
		if (strings.size && strings.data[strings.size - 1])
			return fail(err, CTXPROF_CORRUPT,
				    "its section %s is cut short", names[i]);
	}
	return CTXPROF_OK;
}

enum ctxprof_status dwarf_walk(struct symfile_parts *parts,
			       struct binary *binary, bool probes, bool lines,
			       struct ctxprof_error *err)
{
	struct dwarf_walk walk = { .parts = parts,
				   .probes = probes,
				   .with_lines = lines };
	enum ctxprof_status status = check_strings(binary, err);
	Dwarf *dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
	Dwarf_Die unit, split;
	Dwarf_CU *at = NULL;
	uint8_t type;
	int end = 1;

	while (dwarf && !status &&
	       !(end = dwarf_get_units(dwarf, at, &at, NULL, &type, &unit,
				       &split))) {
		if (type == DW_UT_skeleton && !split.addr)
			status = fail(err, CTXPROF_NOT_FOUND,
				      "its debug information is split, and a "
				      ".dwo file is missing");
		if (lines)
			add_lines(&walk, &unit);
		if (!status)
			visit_children(&walk,
				       type == DW_UT_skeleton ? &split : &unit,
				       NO_INDEX, 0);
	}
	if (end < 0)
		status = fail(err, CTXPROF_CORRUPT,
			      "cannot read its debug information: %s",
			      dwarf_errmsg(-1));
	put_lines(&walk);
	instrprof_put_block(&parts->names, &walk.names);
	dwarf_end(dwarf);
	buffer_release(&walk.names);
	free(walk.counters_seen.items);
	index_release(&walk.counters_index);
	free(walk.lines.items);
	return walk.failed ? fail_nomem(err) : status;
}
