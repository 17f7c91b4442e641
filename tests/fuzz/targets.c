#include "targets.h"

#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <sys/mman.h>

#include "analysis/compare/gate.h"
#include "export/fields.h"
#include "export/report.h"
#include "export/samples.h"
#include "expr/expr.h"
#include "import/load.h"
#include "object/binary.h"
#include "object/demangle.h"
#include "object/dwarf/dwarf.h"
#include "object/jitdump.h"
#include "object/kallsyms.h"
#include "object/loaded.h"
#include "object/perf_map.h"
#include "pmu/events.h"
#include "unwind/deduce.h"

enum { MOST_SAMPLES = 20000, X86_RETURN_COLUMN = 16 };

/* The input, both as a file and as a string. */
static struct {
	struct sm_error *(*parse)(void);
	int fd;
	char path[32];
	const char *text;
	size_t size;
	uint64_t hash;
} input;

static void require(bool condition, const char *what)
{
	if (!condition) {
		fprintf(stderr, "broken promise: %s\n", what);
		abort();
	}
}

/* Binding the metrics takes many times as long as parsing a small input, so only some inputs go on to it. */
static bool gets_costly_steps(void)
{
	return !getenv("FUZZ_HURRY") || input.hash % 8 == 0;
}

static void check_totals(const struct sm_view *view)
{
	for (uint32_t event = 0; event < view->profile->events.count; event++) {
		uint64_t sum = 0;

		for (sm_row_id row = 1; row < view->rows.count; row++)
			sum += sm_view_amount(view, row, SM_SELF, event).value;
		require(sum == view->profile->events.items[event].total, "the rows add up to the total");
	}
}

static struct sm_error *print_sample(void *context, const struct sm_sample *sample)
{
	struct sm_sample_printer *printer = context;

	if (printer->output->buf.size > 100 * (size_t)MOST_SAMPLES)
		return sm_error_new(SM_ERROR_LIMIT, "enough");
	if (input.size % 2 == 0)
		return sm_print_sample_json(printer, sample);
	sm_format_sample_text(printer, sample);
	if (sample->hit.tracepoint)
		sm_fields_text(&printer->output->buf, sample);
	return NULL;
}

static struct sm_error *write_report(struct sm_profile *profile, enum sm_by by, struct sm_output *output)
{
	static const char *const formats[] = { "table", "json",	 "csv",	       "folded", "html",
					       "svg",	"pprof", "speedscope", "table" };
	struct sm_report_opts opts = { .view.by = by, .top = 50, .tree = !by && input.size % 3 == 0 };
	SM_AUTO(sm_report) *report = NULL;
	const struct sm_writer *writer;

	SM_TRY(sm_report_new(profile, &opts, &report));
	SM_TRY(sm_writer_find(formats[input.size % SM_COUNT(formats)], NULL, &writer));
	return writer->write(report, output);
}

static struct sm_error *read_profile(enum sm_by by, const char *letters)
{
	const char *symfs = getenv("FUZZ_SYMFS"), *path = input.path;
	struct sm_view_opts opts = { .by = by };
	struct sm_load_opts load = { .symfs = symfs ? symfs : "/absent",
				     .build_id_dir = "/absent",
				     .threads = 1,
				     .itrace = letters,
				     .data_rows = sm_by_data_rows(by),
				     .names_data = true,
				     .timeline = input.size % 2 };
	SM_AUTO(sm_profile) *profile = NULL;
	SM_AUTO(sm_view) *view = NULL;
	SM_AUTO(sm_output) *output = NULL;
	SM_SCOPED(sm_warnings) warnings = { 0 };

	SM_TRY(sm_output_in_memory(&output));
	SM_TRY(sm_load((const char *[]){ path, path }, 1 + (input.size % 7 == 0), &load, &profile));
	SM_TRY(sm_view_new(profile, &opts, &view));
	check_totals(view);
	if (gets_costly_steps())
		SM_TRY(write_report(profile, opts.by, output));

	SM_SCOPED(sm_sample_printer) printer = sm_sample_printer_make(output, false);
	return sm_walk(path, &load, (struct sm_sample_visitor){ print_sample, &printer }, &warnings);
}

/* Any format that `report` reads. The input's size picks the view and the writer, so all get their turn. */
static struct sm_error *parse_profile(void)
{
	static const char *const letters[] = { NULL, "G4L4", "i100il4g4", "bcre", NULL };

	return read_profile((enum sm_by)(input.size / 8 % SM_BY_THREAD), letters[input.size / 8 % SM_COUNT(letters)]);
}

static struct sm_error *parse_accesses(void)
{
	return read_profile((enum sm_by)(SM_BY_DATA + input.hash % 3), NULL);
}

static struct sm_error *bind_metrics(const struct sm_metric_opts *opts)
{
	static const char *const names[] = { "cycles:u", "instructions", "cpu_core/branches/", "a", "b" };
	SM_AUTO(sm_profile) *profile = NULL;
	SM_AUTO(sm_metrics) *metrics = NULL;
	SM_SCOPED(sm_buf) flat = { 0 };
	uint32_t index;

	SM_TRY(sm_profile_new(&profile));
	profile->origin = (struct sm_origin){ .cpuid = "GenuineIntel-6-8F-4", .cpus = 4, .cpus_online = 4, .cores = 2 };
	for (size_t i = 0; i < SM_COUNT(names); i++)
		SM_TRY(sm_profile_add_event(profile, (struct sm_event){ .name = names[i] }, &index));
	SM_TRY(sm_metrics_bind(profile, opts, &metrics));
	sm_vec_each (metric, &metrics->list) {
		SM_AUTO_FREE double *values = calloc(metric->input_count + 1, sizeof(*values));

		SM_TRY_ALLOC(values);
		for (size_t i = 0; i < metric->input_count; i++)
			values[i] = (double)i * 1e17 - 0.5;
		sm_metric_evaluate(metric, values);
		sm_program_print(metric->program, &flat);
	}
	return NULL;
}

static struct sm_error *parse_formula(void)
{
	const char *equals = strchr(input.text, '=');
	SM_SCOPED(sm_expr) expr = { 0 };

	if (!gets_costly_steps())
		return sm_expr_parse(equals ? equals + 1 : input.text, &expr);
	return bind_metrics(&(struct sm_metric_opts){ .definitions = { &input.text, 1 } });
}

static struct sm_error *parse_metric_file(void)
{
	const char *path = input.path, *name = input.size % 2 ? "m" : "g";
	struct sm_metric_opts opts = { .selected = { &name, 1 }, .paths = { &path, 1 } };
	SM_AUTO(sm_catalog) *catalog = NULL;

	sm_error_free(bind_metrics(&opts));
	SM_TRY(sm_catalog_new("GenuineIntel-6-8F-4", &opts.paths, &catalog));
	return sm_catalog_load(catalog, SM_CATALOG_METRICS | SM_CATALOG_EVENTS);
}

static struct sm_error *parse_events(void)
{
	static struct sm_pmus *pmus;
	SM_SCOPED(sm_event_list) list = { 0 };

	if (!pmus)
		SM_TRY(sm_pmus_load(sm_kernel_host(), &pmus));
	return sm_events_parse(pmus, NULL, input.text, &list);
}

static struct sm_error *parse_jitdump(void)
{
	SM_SCOPED(sm_jitdump) dump = { 0 };
	struct sm_error *error = sm_jitdump_read(input.path, &dump);

	sm_vec_each (code, &dump.codes) {
		uint64_t from = 0, to = UINT64_MAX;
		const struct sm_jit_code *found = sm_jitdump_find(&dump, code->symbol.start, code->time, &from, &to);

		require(from <= code->time && code->time <= to && (!found || strlen(found->symbol.name) < input.size),
			"generated code is found at its time");
		sm_eh_frame_generated_row(code->frames, code->symbol.size, code->symbol.size / 2, X86_RETURN_COLUMN,
					  &(struct sm_frame_row){ 0 });
	}
	return error;
}

static struct sm_error *deduce_everywhere(struct sm_deducer *deducer)
{
	enum { START = 0x1000, PLACES = 16 };
	SM_SCOPED(sm_mapped) code = { 0 };
	struct sm_deduction deduction;
	uint64_t target;

	SM_TRY(sm_file_map(input.path, &code));

	struct sm_text text = { code.bytes, START, code.size, .entry = START + code.size / 2 };
	SM_TRY(sm_decoder_new(deducer->store.architecture, &deducer->decoder));
	SM_TRY(sm_explorer_new(deducer->store.architecture, deducer->decoder, &deducer->explorer));
	for (uint64_t at = START; at < START + input.size; at += input.size / PLACES + 1) {
		struct sm_pc pc = { at, sm_decode_call_before(deducer->decoder, &text, at, &target) };

		text.function = text.function ? 0 : START;
		SM_TRY(sm_deduce(deducer, &text, pc, &deduction));
		require(!deduction.is_certain || deduction.rules[0], "a certain deduction has a rule");
	}
	return NULL;
}

static struct sm_error *parse_machine_code(void)
{
	const struct sm_architecture *architectures[] = { sm_architecture_find("x86_64", 0),
							  sm_architecture_find("arm64", 0),
							  sm_architecture_find_32("x86_64", 0) };
	struct sm_deducer deducer = { .store.architecture = architectures[input.size % SM_COUNT(architectures)] };
	struct sm_error *error = deduce_everywhere(&deducer);

	sm_explorer_free(deducer.explorer);
	sm_decoder_free(deducer.decoder);
	sm_rule_store_clear(&deducer.store);
	return error;
}

static struct sm_error *parse_symbol_list(void)
{
	SM_SCOPED(sm_perf_map) map = { 0 };
	SM_SCOPED(sm_kallsyms) kallsyms = { 0 };

	sm_error_free(sm_kallsyms_read(input.path, false, true, &kallsyms));
	SM_TRY(sm_perf_map_read(input.path, &map));
	sm_perf_map_find(&map, 0x1010);
	return NULL;
}

static struct sm_error *parse_gate(void)
{
	SM_SCOPED(sm_arena) arena = { 0 };
	struct sm_gate gate;

	SM_TRY(sm_gate_parse(input.text, &arena, &gate));
	require(*gate.name && (gate.direction == SM_HIGHER ? gate.threshold >= 0 : gate.threshold <= 0),
		"a gate has a name, and a threshold in its direction");
	return NULL;
}

static struct sm_error *look_into(struct sm_binary *binary, struct sm_dwarf *dwarf,
				  const struct sm_frame_index *eh_frame, uint64_t address)
{
	struct sm_location locations[SM_MAX_INLINE_DEPTH];
	Dwarf_Op ops[SM_EH_MOST_OPS];
	struct sm_frame_row row;
	struct sm_symbol symbol;
	struct sm_range range;
	size_t count = 0;

	if (sm_eh_frame_row(eh_frame, address, X86_RETURN_COLUMN, &row) == SM_EH_FOUND)
		sm_eh_frame_ops(row.cfa_expression, ops);
	SM_TRY(sm_binary_symbol(binary, address, &symbol));
	require(!symbol.name || symbol.start <= address, "a symbol starts before the addresses in it");
	if (sm_binary_unnamed_function(binary, address, &range))
		require(range.start <= address, "an unwind range starts before the addresses in it");
	sm_go_locate(&binary->go, address, true, true, locations);
	return dwarf ? sm_dwarf_locate(dwarf, address, locations, &count) : NULL;
}

/* @package, with ".dwp" added, may hold its split DWARF. */
static struct sm_error *look_through(const char *path, const char *package)
{
	enum { STEP = 7, LONGEST = 256 };
	SM_SCOPED(sm_binary) binary = { 0 };
	SM_AUTO(sm_dwarf) *dwarf = NULL;
	struct sm_frame_index eh_frame = { 0 };

	SM_TRY(sm_elf_open(path, &binary.code));
	sm_error_free(sm_binary_load(&binary, true));
	sm_frame_index_open(binary.code, &eh_frame);
	if (sm_elf_has_dwarf(binary.code))
		sm_error_free(sm_dwarf_open(binary.code, NULL,
					    (struct sm_dwarf_opts){ true, true, true, { .binary = package } }, &dwarf));
	sm_vec_each (section, &binary.code->sections) {
		uint64_t size = section->header.sh_flags & SHF_EXECINSTR ? SM_MIN(section->header.sh_size, LONGEST) : 0;

		for (uint64_t at = 0; at < size; at += STEP)
			sm_error_free(look_into(&binary, dwarf, &eh_frame, section->header.sh_addr + at));
	}
	return NULL;
}

/* The input also stands for a process's memory, with a binary at address 0. */
static struct sm_error *parse_binary(void)
{
	SM_AUTO_CLOSE int image = -1;

	SM_TRY(sm_loaded_image(input.fd, 0, &image));
	if (image >= 0)
		sm_error_free(look_through(sm_path_of_fd(image).text, NULL));
	return look_through(input.path, NULL);
}

static struct sm_error *parse_package(void)
{
	char binary[PATH_MAX], stem[PATH_MAX], link[PATH_MAX + 8];

	snprintf(binary, sizeof(binary), "%s/split", getenv("FUZZ_SYMFS"));
	snprintf(stem, sizeof(stem), "%s/input-%d", getenv("FUZZ_SYMFS"), getpid());
	snprintf(link, sizeof(link), "%s.dwp", stem);
	require(!symlink(input.path, link), "the input can be linked to");

	struct sm_error *error = look_through(binary, stem);
	unlink(link);
	return error;
}

static struct sm_error *parse_mangled(void)
{
	SM_SCOPED(sm_arena) arena = { 0 };
	const char *readable;

	SM_TRY(sm_demangle(&arena, input.text, &readable));
	return sm_demangle_ada(&arena, input.text, &readable);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const struct {
		const char *name;
		struct sm_error *(*parse)(void);
	} targets[] = {
		{ "perf_data", parse_profile },
		{ "trace", parse_profile },
		{ "memory", parse_accesses },
		{ "spe", parse_accesses },
		{ "text", parse_profile },
		{ "folded", parse_profile },
		{ "pprof", parse_profile },
		{ "self_profile", parse_profile },
		{ "formula", parse_formula },
		{ "events", parse_events },
		{ "metric_file", parse_metric_file },
		{ "jitdump", parse_jitdump },
		{ "machine_code", parse_machine_code },
		{ "symbol_list", parse_symbol_list },
		{ "gate", parse_gate },
		{ "binary", parse_binary },
		{ "package", parse_package },
		{ "mangled", parse_mangled },
	};
	const char *name = getenv("FUZZ_TARGET");

	(void)argc, (void)argv;
	setlocale(LC_CTYPE, "C.UTF-8");
	for (size_t i = 0; name && i < SM_COUNT(targets); i++)
		if (!strcmp(name, targets[i].name))
			input.parse = targets[i].parse;
	input.fd = memfd_create("input", MFD_CLOEXEC);
	require(input.parse && input.fd >= 0, "FUZZ_TARGET names a target");
	snprintf(input.path, sizeof(input.path), "/proc/self/fd/%d", input.fd);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	SM_AUTO_FREE char *text = strndup(size ? (const char *)bytes : "", size);

	require(text && !ftruncate(input.fd, (off_t)size) && pwrite(input.fd, bytes, size, 0) == (ssize_t)size,
		"the input is stored");
	input.text = text;
	input.size = size;
	input.hash = sm_hash_bytes(bytes, size);

	SM_AUTO(sm_error) *error = input.parse();
	require(!error || *sm_error_message(error), "an error says something");
	return 0;
}
