#include "process/symbolizer/module.h"

#include <stdarg.h>
#include <stdio.h>

const char *sm_module_path(const struct sm_module *module)
{
	return module->id.path;
}

enum sm_module_kind sm_module_kind(const struct sm_module *module)
{
	return module->id.kind;
}

void sm_module_complain(struct sm_module *module, const char *format, ...)
{
	va_list args;

	if (module->trouble == SM_TROUBLE_OTHER)
		return;
	module->trouble = SM_TROUBLE_OTHER;
	free(module->warning);
	va_start(args, format);
	if (vasprintf(&module->warning, format, args) < 0)
		module->warning = NULL;
	va_end(args);
}

struct sm_error *sm_module_tolerate(struct sm_module *module, struct sm_error *error)
{
	if (!error || sm_file_lacked_resources(error))
		return error;
	sm_module_complain(
		module, "%s. Names or lines in %s may be missing; restore the file, or give a good copy with --symfs.",
		sm_error_message(error), sm_basename(module->id.path));
	sm_error_free(error);
	return NULL;
}

bool sm_symbolizer_is_running_kernel(struct sm_symbolizer *symbolizer)
{
	struct sm_build_id running = sm_build_id_of_kernel();
	SM_LOCK(&symbolizer->lock);

	if (symbolizer->opts.only_finds_files) /* as the recorder does */
		return true;
	if (running.size && symbolizer->kernel_id.size)
		return sm_build_id_equal(&running, &symbolizer->kernel_id);
	return symbolizer->opts.kernel_release && !symbolizer->other_kernel && !symbolizer->other_host;
}
