#ifndef STORE_FORMAT_INSTRPROF_MD5_LANES_H
#define STORE_FORMAT_INSTRPROF_MD5_LANES_H

#include "store/model/names.h"

/*
 * Set the GUID of each name from `first` on to guid_of() its text, several
 * times as fast as one by one. The caller sees to the table's index.
 */
void md5_lanes_set_guids(struct names *names, size_t first);

#endif
