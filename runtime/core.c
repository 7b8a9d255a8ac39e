#include "runtime/core.h"

#include "runtime/detect.h"
#include "runtime/dump.h"
#include "runtime/enter.h"
#include "runtime/module.h"
#include "runtime/output.h"
#include "runtime/process.h"
#include "runtime/settings.h"
#include "runtime/signals.h"

static int set_labels(const char *labels)
{
	return ctxprof_settings_set_labels(labels)
		       ?: ctxprof_dump_note_header();
}

const struct ctxprof_core ctxprof_core = {
	.attach_host = ctxprof_module_ready,
	.attach = ctxprof_process_attach,
	.detach = ctxprof_process_detach,
	.start = ctxprof_process_start,
	.enter = ctxprof_enter,
	.leave = ctxprof_leave,
	.write_file = ctxprof_output_file,
	.write_fd = ctxprof_output_fd,
	.write_buffer = ctxprof_output_buffer,
	.buffer_size = ctxprof_dump_size,
	.merge = ctxprof_dump_merge,
	.snapshot = ctxprof_dump_snapshot,
	.reset = ctxprof_dump_reset,
	.set_pattern = ctxprof_settings_set_pattern,
	.set_labels = set_labels,
	.detect = ctxprof_detect_start,
	.sigaction = ctxprof_signals_action,
	.settings = &ctxprof_settings,
};
