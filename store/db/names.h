/* The names of a store: one list, with a GUID for each key. */
#ifndef STORE_DB_NAMES_H
#define STORE_DB_NAMES_H

#include "store/db/runs.h"

static inline struct db_list db_name_list(struct db_records *records)
{
	return (struct db_list){ records, db_key(DB_TABLE_NAMES), .keys = 2,
				 .columns = 2, .payloads = true };
}

static inline struct db_row db_name_row(uint64_t guid)
{
	return (struct db_row){ .columns = { (uint32_t)(guid >> 32),
					     (uint32_t)guid } };
}

static inline uint64_t db_row_guid(const struct db_row *row)
{
	return (uint64_t)row->columns[0] << 32 | row->columns[1];
}

/* A payload is the name and a NUL. */
static inline struct span db_row_name(const struct db_row *row)
{
	return (struct span){ (const char *)row->payload.data,
			      row->payload.size ? row->payload.size - 1 : 0 };
}

#endif
