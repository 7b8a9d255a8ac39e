/* One source file, and the twins of its functions. */
#ifndef COMPILER_PLUGIN_UNIT_H
#define COMPILER_PLUGIN_UNIT_H

#include "base/index.h"
#include "compiler/plugin/runtime.h"
#include "runtime/raw/table.h"

/* What ctxprof-cc asks for. */
struct plugin_options {
	struct words roots;
	const char *sample;  /* the rate of a sampling build, or NULL */
	const char *profile; /* what -fprofile-use names, or NULL */
	bool count;
	bool lto;
	bool emulated_tls;
};

/* The kinds of llvm.instrprof.value.profile. */
enum {
	VALUE_INDIRECT_CALL,
	VALUE_SIZE
};

struct twin {
	LLVMValueRef plain; /* the function itself */
	LLVMValueRef code;
	LLVMValueRef key; /* its struct twin_function */

	/* What a twin calls in place of `plain`; NULL if it must use the door.
	 */
	LLVMValueRef entry;

	char *name; /* in a profile */
	struct raw_definition definition;
	ARRAY(uint32_t) indirect; /* the numbers of its indirect callsites */
	struct ir_values
		labels;	  /* addresses in `plain` and in `code`, in turn */
	bool is_resolver; /* of an ifunc */
	bool runs_early;  /* a resolver may call it */
};

struct unit {
	struct ir ir;
	const struct plugin_options *options;
	ARRAY(struct twin) twins;
	struct hash_index by_plain;
	struct ir_values pinned; /* for llvm.compiler.used */
};

/*
 * Give each function that may be counted a twin, which LLVM instruments. It
 * still calls plain functions.
 */
void unit_make_twins(struct unit *unit);

/* The twin of a function or of an alias that stands for it, or NULL. */
struct twin *unit_find(const struct unit *unit, LLVMValueRef callee);

/* Keep a global, and a function's prototype as it is. */
void unit_pin(struct unit *unit, LLVMValueRef global);

void unit_release(struct unit *unit);

#endif
