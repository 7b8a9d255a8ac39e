#include "compiler/sizes.h"

#include <inttypes.h>

#define HOOK "@__ctxprof_count_size"

bool sizes_in(const struct ir_module *module)
{
	for (size_t i = 0; i < module->operand_count; i++)
		if (module->operands[i].kind == IR_SIZE)
			return true;
	return false;
}

static void copy(FILE *out, const char *text, struct ir_span span)
{
	fwrite(text + span.start, 1, span.end - span.start, out);
}

static uint32_t all_callsites(const struct ir_function *function)
{
	return function->definition.callsites + function->definition.size_sites;
}

static void write_call(FILE *out, const char *text,
		       const struct ir_function *function,
		       const struct ir_operand *size)
{
	fputs("\n  call void @llvm.instrprof.callsite(", out);
	copy(out, text, function->identity);
	fprintf(out, ", i32 %" PRIu32 ", i32 %" PRIu32 ", ptr " HOOK ")",
		all_callsites(function),
		function->definition.callsites + size->size_site);
	fprintf(out, "\n  call void " HOOK "(i32 %" PRIu32 ",",
		size->size_site);
	copy(out, text, size->span);
	fputc(')', out);
}

void sizes_write(FILE *out, const struct ir_module *module, const char *text)
{
	size_t done = 0;

	for (size_t i = 0; i < module->operand_count; i++) {
		const struct ir_operand *operand = &module->operands[i];
		const struct ir_function *function =
			&module->functions[operand->function];
		const struct ir_span span = operand->span;

		if (operand->kind == IR_SIZE) {
			const size_t line_end =
				span.end + strcspn(text + span.end, "\n");

			copy(out, text, (struct ir_span){ done, line_end });
			write_call(out, text, function, operand);
			done = line_end;
		} else {
			copy(out, text, (struct ir_span){ done, span.start });
			fprintf(out, "%" PRIu32, all_callsites(function));
			done = span.end;
		}
	}
	fputs(text + done, out);
	fputs("\ndeclare hidden void " HOOK "(i32, i64) nounwind\n", out);
}
