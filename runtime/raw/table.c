#include "runtime/raw/table.h"

#include <endian.h>
#include <string.h>

#define MAGIC UINT32_C(0x54465843) /* "CXFT" */

struct unit_header {
	uint32_t magic, version, size, clang;
};

struct __attribute__((packed)) definition_header {
	uint64_t guid, hash;
	uint32_t flags, counters, callsites, size_sites, indirect_sites;
};

static size_t put(uint8_t *out, size_t at, const void *bytes, size_t size)
{
	if (out && size)
		memcpy(out + at, bytes, size);
	return at + size;
}

static size_t put_string(uint8_t *out, size_t at, const char *text)
{
	return put(out, at, text, strlen(text) + 1);
}

size_t raw_unit_put(void *out, const struct raw_unit *unit, size_t size)
{
	struct unit_header header = {
		.magic = htole32(MAGIC),
		.version = htole32(RAW_TABLE_VERSION),
		.clang = htole32(unit->clang),
	};
	size_t end = put_string(out, sizeof(header), unit->source);

	end = put_string(out, end, unit->roots);
	header.size = htole32((uint32_t)(end + size));
	put(out, 0, &header, sizeof(header));
	return end;
}

size_t raw_definition_put(void *out, const struct raw_definition *definition)
{
	const struct definition_header header = {
		.guid = htole64(definition->guid),
		.hash = htole64(definition->hash),
		.flags = htole32(definition->flags),
		.counters = htole32(definition->counters),
		.callsites = htole32(definition->callsites),
		.size_sites = htole32(definition->size_sites),
		.indirect_sites = htole32(definition->indirect_sites),
	};
	size_t end = put(out, 0, &header, sizeof(header));

	end = put(out, end, definition->indirect,
		  definition->indirect_sites * sizeof(uint32_t));
	return put_string(out, end, definition->symbol);
}

static bool fail(struct raw_table *table, enum raw_status status,
		 const char *expected, uint64_t found)
{
	table->error =
		(struct raw_error){ status, table->offset, expected, found };
	return false;
}

/* Step over `size` bytes of the unit, or give NULL. */
static const uint8_t *take(struct raw_table *table, uint64_t size)
{
	const size_t left = table->unit_end - table->offset;

	if (size > left) {
		fail(table, RAW_CORRUPT, "more bytes in the piece", left);
		return NULL;
	}
	table->offset += size;
	return table->bytes + table->offset - size;
}

static bool take_string(struct raw_table *table, const char **text)
{
	*text = (const char *)table->bytes + table->offset;
	return take(table, strnlen(*text, table->unit_end - table->offset) + 1);
}

bool raw_table_next_unit(struct raw_table *table)
{
	struct unit_header header;
	size_t left;

	if (table->error.status)
		return false;
	while (table->unit_end < table->size && !table->bytes[table->unit_end])
		table->unit_end++;
	table->offset = table->unit_end;
	left = table->size - table->offset;
	if (!left)
		return false;
	if (left < sizeof(header))
		return fail(table, RAW_TRUNCATED, "the 16 bytes of a header",
			    left);

	memcpy(&header, table->bytes + table->offset, sizeof(header));
	if (le32toh(header.magic) != MAGIC)
		return fail(table, RAW_CORRUPT, "the mark CXFT",
			    le32toh(header.magic));
	if (le32toh(header.version) != RAW_TABLE_VERSION)
		return fail(table, RAW_NEWER, "version 1",
			    le32toh(header.version));
	if (le32toh(header.size) > left)
		return fail(table, RAW_TRUNCATED, "a size within the table",
			    le32toh(header.size));
	table->unit_end += le32toh(header.size);
	table->unit.clang = le32toh(header.clang);
	return take(table, sizeof(header)) &&
	       take_string(table, &table->unit.source) &&
	       take_string(table, &table->unit.roots);
}

bool raw_table_next(struct raw_table *table, struct raw_definition *definition)
{
	const struct definition_header *header;

	while (table->offset == table->unit_end || table->error.status)
		if (!raw_table_next_unit(table))
			return false;
	header = (const void *)take(table, sizeof(*header));
	if (!header)
		return false;
	*definition = (struct raw_definition){
		.guid = le64toh(header->guid),
		.hash = le64toh(header->hash),
		.flags = le32toh(header->flags),
		.counters = le32toh(header->counters),
		.callsites = le32toh(header->callsites),
		.size_sites = le32toh(header->size_sites),
		.indirect_sites = le32toh(header->indirect_sites),
	};
	definition->indirect = take(
		table, (uint64_t)definition->indirect_sites * sizeof(uint32_t));
	return definition->indirect && take_string(table, &definition->symbol);
}

bool raw_table_is_rootless(const void *bytes, size_t size)
{
	struct raw_table table = { .bytes = bytes, .size = size };

	while (raw_table_next_unit(&table))
		if (*table.unit.roots)
			return false;
	return table.unit.source;
}
