/*
 * CTXP, the contextual profile that clang reads: "CTXP", then an LLVM bitstream
 * without abbreviations, low bit first.
 *
 *	BLOCKINFO
 *	METADATA	VERSION
 *	  CONTEXTS?
 *	    ROOT*	GUID TOTAL COUNTERS
 *	      UNHANDLED
 *	        FLAT*	GUID COUNTERS
 *	      CONTEXT*	GUID CALLSITE COUNTERS, then CONTEXT*
 *	  FLATS?
 *	    FLAT*	GUID COUNTERS
 *
 * Every item starts with two bits. ENTER goes on with the block's id in 8 bits,
 * the number 2 in 4, padding to 32 and the block's length in 32-bit words. END
 * goes on with padding. RECORD goes on with its code, the number of operands
 * and the operands, each in groups of five bits and a sixth that says "more".
 */
#ifndef STORE_FORMAT_CTXP_CTXP_H
#define STORE_FORMAT_CTXP_CTXP_H

#include <stdint.h>

#define CTXP_MAGIC "CTXP"
#define CTXP_VERSION 4

enum ctxp_item {
	CTXP_END = 0,
	CTXP_ENTER = 1,
	CTXP_RECORD = 3,
};

enum ctxp_block {
	CTXP_BLOCKINFO = 0,
	CTXP_METADATA = 8,
	CTXP_CONTEXTS,
	CTXP_ROOT,
	CTXP_CONTEXT,
	CTXP_FLATS,
	CTXP_FLAT,
	CTXP_UNHANDLED,
};

enum ctxp_record {
	CTXP_RECORD_VERSION = 1,
	CTXP_RECORD_GUID,
	CTXP_RECORD_CALLSITE,
	CTXP_RECORD_COUNTERS,
	CTXP_RECORD_TOTAL,
};

/* The 14 bits that open a block. */
#define CTXP_OPENING(block) (CTXP_ENTER | (uint64_t)(block) << 2 | 2 << 10)
#define CTXP_OPENING_BITS 14

#endif
