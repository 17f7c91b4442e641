/* Runs a fuzz target without libFuzzer: on each file, on its cuts, and on seeded damage to it. replay TURNS FILE... */
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "targets.h"

static unsigned long try_variants(struct sm_buf *content, size_t turns)
{
	uint8_t *bytes = (uint8_t *)content->data;
	unsigned long tried = 1;

	LLVMFuzzerTestOneInput(bytes, content->size);
	for (size_t turn = 0; turn < turns && content->size; turn++, tried++) {
		uint64_t chance = sm_hash_pair(content->size, turn);
		size_t at = chance % content->size;
		uint8_t kept = bytes[at];

		bytes[at] = chance >> 62 ? (uint8_t)(chance >> 32) : 0xff;
		LLVMFuzzerTestOneInput(bytes, content->size);
		bytes[at] = kept;
	}
	/* At every byte if there are turns enough; else at an odd step, so that cuts fall everywhere within words. */
	for (size_t size = 0; turns && size < content->size; size += content->size / turns | 1, tried++)
		LLVMFuzzerTestOneInput(bytes, size);
	return tried;
}

int main(int argc, char **argv)
{
	unsigned long tried = 0;

	LLVMFuzzerInitialize(&argc, &argv);
	for (int i = 2; i < argc; i++) {
		SM_SCOPED(sm_buf) content = { 0 };
		SM_AUTO(sm_error) *error = sm_file_read(argv[i], &content);

		if (error) {
			fprintf(stderr, "%s\n", sm_error_message(error));
			return 1;
		}
		tried += try_variants(&content, strtoul(argv[1], NULL, 10));
	}
	printf("%lu\n", tried);
	return 0;
}
