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
	return rt_settings_set_labels(labels) ?: rt_dump_note_header();
}

const struct rt_core rt_core = {
	.attach_host = rt_module_ready,
	.attach = rt_process_attach,
	.detach = rt_process_detach,
	.start = rt_process_start,
	.enter = rt_enter,
	.leave = rt_leave,
	.write_file = rt_output_file,
	.write_fd = rt_output_fd,
	.write_buffer = rt_output_buffer,
	.buffer_size = rt_dump_size,
	.merge = rt_dump_merge,
	.snapshot = rt_dump_snapshot,
	.reset = rt_dump_reset,
	.set_pattern = rt_settings_set_pattern,
	.set_labels = set_labels,
	.detect = rt_detect_start,
	.sigaction = rt_signals_action,
	.settings = &rt_settings,
};
