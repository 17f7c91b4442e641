/* From an event's JSON fields to the terms that sysfs has formats for. */
#include <inttypes.h>

#include "base/text.h"
#include "pmu/catalog/vendor.h"

struct renaming {
	const char *from, *to;
};

static const struct renaming plain_terms[] = {
	{ "CounterMask", "cmask" },
	{ "EdgeDetect", "edge" },
	{ "Invert", "inv" },
	{ "AnyThread", "any" },
	{ "Equal", "eq" },
	{ "PortMask", "ch_mask" },
	{ "FCMask", "fc_mask" },
	{ "NodeType", "type" },
	{ "RdWrMask", "rdwrmask" },
	{ "SliceId", "sliceid" },
	{ "EnAllCores", "enallcores" },
	{ "EnAllSlices", "enallslices" },
	{ "ThreadMask", "threadmask" },
};

/* The kernel wants the code of the same event on a general counter, and picks the fixed counter itself. */
static const struct renaming fixed_counters[] = {
	{ "INST_RETIRED.ANY", "event=0xc0" },
	{ "CPU_CLK_UNHALTED.THREAD", "event=0x3c" },
	{ "CPU_CLK_UNHALTED.CORE", "event=0x3c" },
	{ "CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=0x1" },
};

/* From a "Unit" to its PMU in sysfs. Any other unit names its PMU, apart from case and the prefix "uncore_". */
static const struct renaming units[] = {
	{ "CBO", "uncore_cbox" },   { "SBO", "uncore_sbox" }, { "QPI LL", "uncore_qpi" }, { "UPI LL", "uncore_upi" },
	{ "iMPH-U", "uncore_arb" }, { "L3PMC", "amd_l3" },    { "DFPMC", "amd_df" },	  { "UMCPMC", "amd_umc" },
};

static const char *renamed(const struct renaming *table, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(table[i].from, name))
			return table[i].to;
	return NULL;
}

/* The first number of a field that may list several; 0 if it is absent. */
static uint64_t number(json_object *entry, const char *key)
{
	const char *text = sm_vendor_field(entry, key) ?: "";

	return strtoull(text, NULL, strpbrk(text, "xX") ? 16 : 10);
}

static void add_term(struct sm_buf *terms, const char *name, uint64_t value)
{
	if (value)
		sm_buf_printf(terms, ",%s=%#" PRIx64, name, value);
}

static struct sm_error *add_register_term(json_object *entry, struct sm_buf *terms)
{
	uint64_t index = number(entry, "MSRIndex"), value = number(entry, "MSRValue");

	if (index == 0x1a6 || index == 0x1a7 || (index >= 0x3e0 && index <= 0x3e3))
		add_term(terms, "offcore_rsp", value);
	else if (index == 0x3f6)
		add_term(terms, "ldlat", value);
	else if (index == 0x3f7)
		add_term(terms, "frontend", value);
	else if (index)
		add_term(terms, "config1", value);
	return sm_buf_check(terms);
}

static struct sm_error *terms_of_fields(json_object *entry, struct sm_buf *terms)
{
	const char *filter = sm_vendor_field(entry, "Filter") ?: "",
		   *type = sm_vendor_field(entry, "CounterType") ?: "";
	/* The I/O unit's long mask repeats its port and function masks. */
	uint64_t long_mask = number(entry, "PortMask") || number(entry, "FCMask") ? 0 : number(entry, "UMaskExt");

	if (sm_vendor_field(entry, "ConfigCode"))
		sm_buf_printf(terms, "config=%#" PRIx64, number(entry, "ConfigCode"));
	else if (!strcasecmp(type, "FIXED"))
		sm_buf_puts(terms, "event=0xff");
	else
		sm_buf_printf(terms, "event=%#" PRIx64, number(entry, "EventCode") | number(entry, "ExtSel") << 8);
	add_term(terms, "umask", strcasecmp(type, "FIXED") ? number(entry, "UMask") | long_mask << 8 : 0);
	for (size_t i = 0; i < SM_COUNT(plain_terms); i++)
		add_term(terms, plain_terms[i].to, number(entry, plain_terms[i].from));
	if (strchr(filter, '='))
		sm_buf_printf(terms, ",%s", filter);
	else if (sm_starts_with(filter, "Filter"))
		add_term(terms, "config1", number(entry, "FILTER_VALUE") << (strcmp(filter, "Filter1") ? 0 : 32));
	return add_register_term(entry, terms);
}

/* `perf list -j` gives "cpu/event=0xad,period=1000003,umask=0x10/". */
static struct sm_error *terms_of_encoding(const char *encoding, struct sm_buf *terms)
{
	for (const char *at = strchr(encoding, '/'); at && at[1]; at = strpbrk(at + 1, ",/"))
		if (!sm_starts_with(at + 1, "period="))
			sm_buf_printf(terms, "%s%.*s", terms->size ? "," : "", (int)strcspn(at + 1, ",/"), at + 1);
	return sm_buf_check(terms);
}

static const char *pmu_of(struct sm_vendor_reader *reader, const char *unit)
{
	char folded[SM_FOLDED_SIZE];

	if (!unit || sm_groups_contain("cpu;core;default_core", unit))
		return reader->file->pmu;
	return renamed(units, SM_COUNT(units), unit) ?: sm_vendor_keep(reader, sm_fold_name(unit, folded));
}

struct sm_error *sm_vendor_add_event(struct sm_vendor_reader *reader, json_object *entry)
{
	const char *name = sm_vendor_field(entry, "EventName"), *encoding = sm_vendor_field(entry, "Encoding");
	const char *fixed = renamed(fixed_counters, SM_COUNT(fixed_counters), name);
	bool has_code = sm_vendor_field(entry, "EventCode") || sm_vendor_field(entry, "UMask") ||
			sm_vendor_field(entry, "ConfigCode");
	SM_SCOPED(sm_buf) terms = { 0 };

	/* Left out: "Compat" events fit only some revisions of a unit, and free-running ones use another PMU. */
	if (sm_vendor_field(entry, "Compat") || !strcasecmp(sm_vendor_field(entry, "CounterType") ?: "", "FREERUN"))
		return NULL;
	if (fixed)
		sm_buf_puts(&terms, fixed);
	else if (encoding)
		SM_TRY(terms_of_encoding(encoding, &terms));
	else if (has_code || sm_vendor_field(entry, "Counter"))
		SM_TRY(terms_of_fields(entry, &terms));
	if (!terms.size)
		return sm_buf_check(&terms);
	return sm_catalog_add_event(
		reader->catalog,
		(struct sm_event_def){
			.name = sm_vendor_keep(reader, name),
			.terms = sm_vendor_keep(reader, terms.data),
			.description = sm_vendor_keep(reader, sm_vendor_field(entry, "BriefDescription")
								      ?: sm_vendor_field(entry, "PublicDescription")),
			.pmu = pmu_of(reader, sm_vendor_field(entry, "Unit")),
			.file = reader->file->path,
			.rank = reader->file->rank,
		});
}
