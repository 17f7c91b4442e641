#include "pt/x86.h"

#ifdef SM_HAVE_LIBIPT
#include <intel-pt.h>

#include "base/cursor.h"

/*
 * libipt decodes instructions only while it follows a trace. So each mode has a trace of a few bytes that starts at
 * ORIGIN, and the code in question is presented there.
 */
enum { ORIGIN = 0x1000, MODES = 3 };

struct sm_pt_x86 {
	uint8_t traces[MODES][32];
	struct pt_insn_decoder *decoders[MODES];
	const uint8_t *code;
	size_t size;
};

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t ip, void *context)
{
	const struct sm_pt_x86 *x86 = context;
	uint64_t offset = ip - ORIGIN;

	(void)asid;
	if (offset >= x86->size)
		return -pte_nomap;
	size = SM_MIN(size, x86->size - offset);
	memcpy(buffer, x86->code + offset, size);
	return (int)size;
}

static struct pt_insn_decoder *new_decoder(uint8_t *trace, size_t size, enum pt_exec_mode mode)
{
	const struct pt_packet packets[] = {
		{ .type = ppt_psb },
		{ .type = ppt_mode, .payload.mode = { .leaf = pt_mol_exec, .bits.exec = pt_set_exec_mode(mode) } },
		{ .type = ppt_fup, .payload.ip = { .ipc = pt_ipc_sext_48, .ip = ORIGIN } },
		{ .type = ppt_psbend },
		{ .type = ppt_tnt_8, .payload.tnt = { .bit_size = 1 } },
	};
	struct pt_config config = { .size = sizeof(config), .begin = trace, .end = trace + size };
	struct pt_encoder *encoder = pt_alloc_encoder(&config);

	if (!encoder)
		return NULL;
	for (size_t i = 0; i < SM_COUNT(packets); i++)
		pt_enc_next(encoder, &packets[i]);
	pt_free_encoder(encoder);
	return pt_insn_alloc_decoder(&config);
}

struct sm_error *sm_pt_x86_new(struct sm_pt_x86 **out)
{
	static const enum pt_exec_mode modes[MODES] = { ptem_16bit, ptem_32bit, ptem_64bit };
	struct sm_pt_x86 *x86 = calloc(1, sizeof(*x86));

	SM_TRY_ALLOC(x86);
	for (size_t i = 0; i < MODES; i++) {
		x86->decoders[i] = new_decoder(x86->traces[i], sizeof(x86->traces[i]), modes[i]);
		if (!x86->decoders[i]) {
			sm_pt_x86_free(x86);
			return sm_error_no_memory();
		}
		pt_image_set_callback(pt_insn_get_image(x86->decoders[i]), read_code, x86);
	}
	*out = x86;
	return NULL;
}

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

/* A near jump or call is either opcode 0xff, which is indirect, or an opcode followed by only the displacement. */
static void read_target(const struct pt_insn *insn, struct sm_pt_block *block)
{
	const uint8_t *at = insn->raw, *end = at + insn->size;

	while (at < end - 1 && is_prefix(*at))
		at++;
	if (*at == 0xff)
		return;
	at += *at == 0x0f ? 2 : 1;
	block->exit = block->kind == SM_PT_CONDITIONAL ? SM_PT_BY_OUTCOME : SM_PT_DIRECT;
	block->displacement = end - at == 4   ? (int32_t)sm_load32(at)
			      : end - at == 2 ? (int16_t)sm_load16(at)
					      : (int8_t)end[-1];
}

static bool read_branch(const struct pt_insn *insn, struct sm_pt_block *block)
{
	static const uint8_t kinds[] = {
		[ptic_call] = SM_PT_CALL,	  [ptic_return] = SM_PT_RETURN,
		[ptic_jump] = SM_PT_JUMP,	  [ptic_cond_jump] = SM_PT_CONDITIONAL,
		[ptic_far_call] = SM_PT_FAR_CALL, [ptic_far_return] = SM_PT_FAR_RETURN,
		[ptic_far_jump] = SM_PT_FAR_JUMP,
	};

	if (insn->iclass < ptic_call || insn->iclass > ptic_far_jump)
		return false;
	block->kind = kinds[insn->iclass];
	block->exit = SM_PT_INDIRECT;
	if (block->kind < SM_PT_RETURN)
		read_target(insn, block);
	return true;
}

void sm_pt_x86_scan(struct sm_pt_x86 *x86, const uint8_t *code, size_t size, unsigned bits, struct sm_pt_block *block)
{
	struct pt_insn_decoder *decoder = x86->decoders[bits / 32];
	struct pt_event event;

	x86->code = code;
	x86->size = size;
	for (int status = pt_insn_sync_set(decoder, 0); status >= 0 && block->count < SM_PT_BLOCK_MAX;) {
		struct pt_insn insn = { 0 };

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		/* A branch that our trace does not explain is an error, but is still described. */
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (insn.iclass == ptic_error)
			return;
		block->sizes[block->count++] = block->last_size = insn.size;
		block->size += insn.size;
		if (read_branch(&insn, block))
			return;
	}
}

void sm_pt_x86_free(struct sm_pt_x86 *x86)
{
	for (size_t i = 0; x86 && i < MODES; i++)
		pt_insn_free_decoder(x86->decoders[i]);
	free(x86);
}
#endif
