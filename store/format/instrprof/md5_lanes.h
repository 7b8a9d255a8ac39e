#ifndef STORE_FORMAT_INSTRPROF_MD5_LANES_H
#define STORE_FORMAT_INSTRPROF_MD5_LANES_H

#include "store/model/names.h"

/*
 * Set the GUID of each name to guid_of() its text, several times as fast as one
 * by one. Returns whether any changed. The caller sees to the table's index.
 */
bool md5_lanes_set_guids(struct names *names);

#endif
