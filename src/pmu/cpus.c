#include "pmu/cpus.h"

#include <errno.h>

#include "base/number.h"

/* Enough for the first processor. The kernel composes the file as it is read, which is slow with many. */
enum { CPUINFO_HEAD = 4096 };

#define ONLINE "/sys/devices/system/cpu/online"

struct sm_error *sm_cpus_parse(const char *text, sm_cpus *cpus)
{
	SM_AUTO_FREE SM_VEC(uint8_t) present = { 0 };

	sm_vec_each (cpu, cpus) {
		SM_TRY(sm_vec_resize(&present, (size_t)*cpu + 1));
		present.items[*cpu] = 1;
	}
	for (const char *at = text; *(at += strspn(at, ", \n"));) {
		int32_t first, last;

		if (!sm_number_range(&at, &first, &last) || last >= SM_MAX_CPUS)
			return sm_error_new(SM_ERROR_USAGE, "'%s' is not a list of CPUs such as 0-3,8", text);
		SM_TRY(sm_vec_resize(&present, SM_MAX(present.count, (size_t)last + 1)));
		memset(present.items + first, 1, (size_t)(last - first) + 1);
	}
	cpus->count = 0;
	for (size_t cpu = 0; cpu < present.count; cpu++)
		if (present.items[cpu])
			SM_TRY(sm_vec_push(cpus, (int)cpu));
	return NULL;
}

struct sm_error *sm_cpus_online(const struct sm_kernel *kernel, sm_cpus *cpus)
{
	SM_SCOPED(sm_buf) text = { 0 };
	int result = kernel->read_file(ONLINE, SIZE_MAX, &text);

	if (result < 0 && result != -ENOENT)
		return sm_error_system(-result, "cannot read " ONLINE);
	if (!text.size)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "cannot read " ONLINE "; is /sys mounted?");
	text.data[strcspn(text.data, "\n")] = '\0';
	return sm_cpus_parse(text.data, cpus);
}

static int compare_cpus(const void *a, const void *b)
{
	return SM_COMPARE(*(const int *)a, *(const int *)b);
}

bool sm_cpus_has(const sm_cpus *cpus, int cpu)
{
	return cpus->count && bsearch(&cpu, cpus->items, cpus->count, sizeof(cpu), compare_cpus);
}

static bool append_field(const char *cpuinfo, const char *key, struct sm_buf *out)
{
	size_t length = strlen(key);

	for (const char *line = cpuinfo; *line; line = strchrnul(line, '\n'), line += !!*line) {
		if (strncmp(line, key, length) != 0)
			continue;

		const char *value = line + length + strspn(line + length, " \t");
		if (*value == ':') {
			value += 1 + strspn(value + 1, " \t");
			sm_buf_add(out, value, strcspn(value, "\n"));
			return true;
		}
	}
	return false;
}

bool sm_cpu_info(const struct sm_kernel *kernel, const char *key, struct sm_buf *value)
{
	SM_SCOPED(sm_buf) cpuinfo = { 0 };

	sm_buf_truncate(value, 0);
	return !kernel->read_file("/proc/cpuinfo", CPUINFO_HEAD, &cpuinfo) &&
	       append_field(sm_buf_text(&cpuinfo), key, value);
}

bool sm_cpu_id(const struct sm_kernel *kernel, struct sm_buf *id)
{
	static const char *const keys[] = { "vendor_id", "cpu family", "model", "stepping" };
	SM_SCOPED(sm_buf) cpuinfo = { 0 };

	if (sm_kernel_text(kernel, id, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"))
		return true;
	if (kernel->read_file("/proc/cpuinfo", CPUINFO_HEAD, &cpuinfo) < 0)
		return false;
	for (size_t i = 0; i < SM_COUNT(keys); i++) {
		sm_buf_puts(id, i ? "," : "");
		if (!append_field(sm_buf_text(&cpuinfo), keys[i], id)) {
			sm_buf_truncate(id, 0);
			return false;
		}
	}
	return true;
}
