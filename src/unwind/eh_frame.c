/* The format: DWARF 5 section 6.4, with the additions of the Linux Standard Base, chapter "Exception Frames". */
#include "unwind/eh_frame.h"

#include <dwarf.h>

enum {
	NEAR_RELATIVE = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
	DEEPEST_REMEMBERED = 4,
	LARGEST_FACTOR = 1024,
	OPERAND_BITS = 0x3f,
};

struct program {
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t location, wanted;
	struct sm_frame_row row, initial, remembered[DEEPEST_REMEMBERED];
	size_t depth;
};

static bool read_augmentation(const char *letters, struct sm_cursor data)
{
	bool is_near = false;

	for (; *letters; letters++) {
		uint8_t encoding = sm_cursor_u8(&data);

		if (*letters == 'R')
			is_near = encoding == NEAR_RELATIVE;
		else if (*letters == 'P' && (encoding & 7) == DW_EH_PE_udata4)
			sm_cursor_u32(&data);
		else if (*letters != 'L')
			return false;
	}
	return is_near && !data.failed;
}

/* Leaves @cie at its instructions. */
static bool read_common(struct sm_cursor *cie, unsigned link, struct program *program)
{
	uint32_t id = sm_cursor_u32(cie);
	uint8_t version = sm_cursor_u8(cie);
	const char *letters = sm_cursor_string(cie);

	program->code_factor = (uint64_t)sm_cursor_leb(cie, false);
	program->data_factor = sm_cursor_leb(cie, true);
	if (id || (version != 1 && version != 3) || *letters != 'z' || sm_cursor_u8(cie) != link ||
	    program->code_factor > LARGEST_FACTOR || llabs(program->data_factor) > LARGEST_FACTOR)
		return false;
	return read_augmentation(letters + 1, sm_cursor_split(cie, (uint64_t)sm_cursor_leb(cie, false))) &&
	       !cie->failed;
}

static bool describe(struct sm_frame_row *row, uint64_t number, bool saved, bool undefined, int64_t offset)
{
	if (number >= SM_REGISTER_COUNT)
		return true;
	row->saved = (row->saved & ~(1ULL << number)) | (uint64_t)saved << number;
	row->undefined = (row->undefined & ~(1ULL << number)) | (uint64_t)undefined << number;
	row->offsets[number] = (int32_t)offset;
	return offset == (int32_t)offset;
}

static bool restore(struct program *program, uint64_t number)
{
	const struct sm_frame_row *initial = &program->initial;

	return number >= SM_REGISTER_COUNT || describe(&program->row, number, initial->saved >> number & 1,
						       initial->undefined >> number & 1, initial->offsets[number]);
}

static bool run_instruction(struct program *program, struct sm_cursor *cur)
{
	struct sm_frame_row *row = &program->row;
	uint8_t byte = sm_cursor_u8(cur), code = byte > OPERAND_BITS ? byte & ~OPERAND_BITS : byte;
	uint64_t operand = byte & OPERAND_BITS;

	switch (code) {
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		operand = code == DW_CFA_advance_loc1	? sm_cursor_u8(cur)
			  : code == DW_CFA_advance_loc2 ? sm_cursor_u16(cur)
							: sm_cursor_u32(cur);
		/* fall through */
	case DW_CFA_advance_loc:
		program->location += operand * program->code_factor;
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		operand = (uint64_t)sm_cursor_leb(cur, false);
		/* fall through */
	case DW_CFA_offset:
		return describe(row, operand, true, false,
				sm_cursor_leb(cur, code == DW_CFA_offset_extended_sf) * program->data_factor);
	case DW_CFA_restore_extended:
		return restore(program, (uint64_t)sm_cursor_leb(cur, false));
	case DW_CFA_restore:
		return restore(program, operand);
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		return describe(row, (uint64_t)sm_cursor_leb(cur, false), false, code == DW_CFA_undefined, 0);
	case DW_CFA_def_cfa_expression:
		row->cfa_expression = sm_cursor_split(cur, (uint64_t)sm_cursor_leb(cur, false));
		return true;
	case DW_CFA_def_cfa:
		row->cfa_expression = (struct sm_cursor){ 0 };
		row->cfa_register = (uint64_t)sm_cursor_leb(cur, false);
		/* fall through */
	case DW_CFA_def_cfa_offset:
		row->cfa_offset = sm_cursor_leb(cur, false);
		return true;
	case DW_CFA_def_cfa_register:
		row->cfa_register = (uint64_t)sm_cursor_leb(cur, false);
		return !row->cfa_expression.at;
	case DW_CFA_remember_state:
		if (program->depth == DEEPEST_REMEMBERED)
			return false;
		program->remembered[program->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!program->depth)
			return false;
		*row = program->remembered[--program->depth];
		return true;
	case DW_CFA_GNU_args_size:
		sm_cursor_leb(cur, false);
		return true;
	default:
		return code == DW_CFA_nop ||
		       code == DW_CFA_AARCH64_negate_ra_state; /* signatures are always stripped */
	}
}

static bool run(struct program *program, struct sm_cursor instructions)
{
	while (sm_cursor_left(&instructions) && program->location <= program->wanted)
		if (!run_instruction(program, &instructions))
			return false;
	return !instructions.failed;
}

size_t sm_eh_frame_ops(struct sm_cursor expression, Dwarf_Op ops[static SM_EH_MOST_OPS])
{
	size_t count = 0;

	for (; sm_cursor_left(&expression) && count < SM_EH_MOST_OPS; count++) {
		uint8_t atom = sm_cursor_u8(&expression);

		ops[count] = (Dwarf_Op){ .atom = atom };
		if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
			ops[count].number = (uint64_t)sm_cursor_leb(&expression, true);
		else if ((atom < DW_OP_lit0 || atom > DW_OP_lit31) && atom != DW_OP_and && atom != DW_OP_ge &&
			 atom != DW_OP_shl && atom != DW_OP_plus)
			return 0;
	}
	return sm_cursor_left(&expression) || expression.failed ? 0 : count;
}

/* The row for the address that lies @into the code of the entry at @offset. */
static enum sm_eh_answer row_of_entry(const struct sm_frame_index *eh_frame, uint64_t offset, uint64_t into,
				      unsigned link, struct sm_frame_row *row)
{
	struct sm_cursor fde = sm_frame_index_entry(eh_frame, offset);
	struct sm_cursor cie = sm_frame_index_entry(eh_frame, offset + 4 - sm_cursor_u32(&fde));
	struct program program;

	sm_cursor_u32(&fde);
	if (!read_common(&cie, link, &program))
		return SM_EH_DECLINED;
	if (into >= sm_cursor_u32(&fde))
		return SM_EH_NO_ENTRY;
	sm_cursor_take(&fde, (uint64_t)sm_cursor_leb(&fde, false));
	program.location = program.depth = 0;
	program.wanted = into;
	program.row = program.initial = (struct sm_frame_row){ .cfa_register = SM_REGISTER_COUNT };
	if (!run(&program, cie))
		return SM_EH_DECLINED;
	program.initial = program.row;
	if (!run(&program, fde))
		return SM_EH_DECLINED;
	*row = program.row;
	return row->cfa_register < SM_REGISTER_COUNT && row->cfa_offset <= INT32_MAX ? SM_EH_FOUND : SM_EH_DECLINED;
}

static uint64_t start_of_entry(const struct sm_frame_index *eh_frame, uint64_t offset)
{
	struct sm_cursor fde = sm_frame_index_entry(eh_frame, offset);

	sm_cursor_u32(&fde);
	return eh_frame->frames_address + offset + 8 + (uint64_t)(int32_t)sm_cursor_u32(&fde);
}

enum sm_eh_answer sm_eh_frame_row(const struct sm_frame_index *eh_frame, uint64_t address, unsigned link,
				  struct sm_frame_row *row)
{
	size_t entry = 0;

	if (!sm_frame_index_find(eh_frame, address, &entry))
		return eh_frame->table ? SM_EH_NO_ENTRY : SM_EH_DECLINED;

	uint64_t offset = sm_frame_index_offset(eh_frame, entry);
	return row_of_entry(eh_frame, offset, address - start_of_entry(eh_frame, offset), link, row);
}

bool sm_eh_frame_generated_row(struct sm_cursor frames, uint64_t code_size, uint64_t into, unsigned link,
			       struct sm_frame_row *row)
{
	struct sm_frame_index eh_frame = { .frames = frames, .frames_address = (code_size + 7) & ~7ULL };
	uint64_t last = 0, count = 0;

	for (uint64_t offset = 0, size;; offset += 4 + size) {
		struct sm_cursor entry = sm_frame_index_entry(&eh_frame, offset);

		if (!(size = sm_cursor_left(&entry)))
			break;
		if (!sm_cursor_u32(&entry))
			continue;
		if (row_of_entry(&eh_frame, offset, into - start_of_entry(&eh_frame, offset), link, row) == SM_EH_FOUND)
			return true;
		last = offset;
		count++;
	}
	/* Runtimes pad their code in different ways, but a lone entry can only start where the code does. */
	return count == 1 && row_of_entry(&eh_frame, last, into, link, row) == SM_EH_FOUND;
}
