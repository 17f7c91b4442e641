/* Reading vendors' files of metrics and events into a catalogue. */
#pragma once

#include <json-c/json.h>

#include "base/buf.h"
#include "pmu/catalog/catalog.h"

/** One vendor file may hold this much, once decompressed. */
#define SM_VENDOR_MAX_BYTES (64 << 20)

struct sm_vendor_file {
	const char *path;
	const char *pmu;    /* the core type that it is for, or NULL */
	const char *shared; /* the folder of the architecture-wide files, for ArchStdEvent; or NULL */
	unsigned parts;	    /* enum sm_catalog_part: what it may hold */
	uint32_t rank;
	bool named; /* by the user, so it must hold something */
};
typedef SM_VEC(struct sm_vendor_file) sm_vendor_files;

/** Appends the files under @path that are for the catalogue's CPU. */
struct sm_error *sm_vendor_find(struct sm_catalog *catalog, const char *path, uint32_t rank, sm_vendor_files *files);

/** Appends the paths of a folder's JSON files, compressed ones too, in order. */
struct sm_error *sm_vendor_list(struct sm_arena *arena, const char *folder, sm_names *paths);

/** Appends a whole file, decompressed and without a byte order mark. */
struct sm_error *sm_vendor_slurp(const char *path, struct sm_buf *content);

struct sm_vendor_reader {
	struct sm_catalog *catalog;
	const struct sm_vendor_file *file;
	json_object *standard; /* the entries of `standard_folder`, by lower-case name */
	const char *standard_folder;
	bool out_of_memory;
};

/** Reads `file`. The reader may then be used for another. */
struct sm_error *sm_vendor_read(struct sm_vendor_reader *reader);
void sm_vendor_reader_clear(struct sm_vendor_reader *reader);

/** A field's text, which lasts as long as @entry; NULL if it is absent or empty. */
const char *sm_vendor_field(json_object *entry, const char *key);

/** A copy that lasts as long as the catalogue. NULL stays NULL, and a failure is noted in @reader. */
const char *sm_vendor_keep(struct sm_vendor_reader *reader, const char *text);

struct sm_error *sm_vendor_add_event(struct sm_vendor_reader *reader, json_object *entry);

/** Adds the "Metrics" of Intel's own schema, translated into perf's language. */
struct sm_error *sm_vendor_add_intel_metrics(struct sm_vendor_reader *reader, json_object *entries);
