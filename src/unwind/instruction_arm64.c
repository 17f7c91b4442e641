/* The encodings: Arm Architecture Reference Manual, chapter "A64 Instruction Set Encoding". */
#include "unwind/instruction.h"

enum { SP = 31, NOP = 0xd503201f };

static unsigned field(uint32_t word, unsigned low, unsigned bits)
{
	return word >> low & ((1U << bits) - 1);
}

static int32_t signed_field(uint32_t word, unsigned low, unsigned bits)
{
	return (int32_t)(word << (32 - low - bits)) >> (32 - bits);
}

/* Where sp cannot be meant, its number stands for a register that is always zero. */
static unsigned data_register(uint32_t word, unsigned low)
{
	return field(word, low, 5) == SP ? SM_NO_REGISTER : field(word, low, 5);
}

static void clobber(struct sm_operation *out, unsigned reg)
{
	out->clobbered |= reg == SM_NO_REGISTER ? 0 : 1U << reg;
}

static void go(struct sm_operation *out, enum sm_flow flow, int32_t instructions)
{
	out->flow = (uint8_t)flow;
	out->is_direct = true;
	out->distance = 4 * instructions;
}

static void decode_control(uint32_t word, struct sm_operation *out)
{
	static const uint8_t by_register[4] = { SM_FLOW_JUMP, SM_FLOW_CALL, SM_FLOW_RETURN, SM_FLOW_TRAP };

	if ((word & 0x7c000000) == 0x14000000)
		go(out, word >> 31 ? SM_FLOW_CALL : SM_FLOW_JUMP, signed_field(word, 0, 26));
	else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54)
		go(out, SM_FLOW_BRANCH, signed_field(word, 5, 19));
	else if ((word & 0x7e000000) == 0x36000000)
		go(out, SM_FLOW_BRANCH, signed_field(word, 5, 14));
	else if ((word & 0xfe000000) == 0xd6000000)
		out->flow = by_register[field(word, 21, 2)];
	else if (word >> 24 == 0xd4 && field(word, 21, 3)) /* brk and hlt, but not svc */
		out->flow = SM_FLOW_TRAP;
	else if (word >> 21 == 0x6a9) /* mrs */
		clobber(out, data_register(word, 0));
	/* Stubs and veneers leave through x16 or x17. */
	out->is_linked = out->flow == SM_FLOW_JUMP && !out->is_direct && field(word, 6, 4) == 8;
}

static void transfer(uint32_t word, unsigned low, bool is_whole, bool loads, int32_t offset, struct sm_operation *out)
{
	if (field(word, 26, 1)) /* a vector register */
		return;
	if (is_whole)
		sm_operation_add(out, loads ? SM_EFFECT_LOAD : SM_EFFECT_STORE, data_register(word, low),
				 field(word, 5, 5), offset);
	else if (loads)
		clobber(out, data_register(word, low));
}

static void set_accessed(struct sm_operation *out, unsigned base, unsigned index, int32_t offset, unsigned size)
{
	out->accessed = (struct sm_register_sum){ true, (uint8_t)base, (uint8_t)index, 1, offset };
	out->accessed_size = (uint8_t)size;
}

static void decode_memory(uint32_t word, struct sm_operation *out)
{
	enum { POST_INDEXED = 1, PRE_INDEXED = 3 };
	unsigned size = word >> 30, base = field(word, 5, 5), indexing = 0;
	unsigned width = field(word, 26, 1) && field(word, 23, 1) ? 4 : size; /* of a single one, as a power of two */
	int32_t offset = 0;

	if (field(word, 27, 3) == 5) { /* a pair */
		indexing = field(word, 23, 2);
		offset = signed_field(word, 15, 7) * (4 << (field(word, 26, 1) ? size : size / 2));
		set_accessed(out, base, SM_NO_REGISTER, indexing == POST_INDEXED ? 0 : offset,
			     8U << (field(word, 26, 1) ? size : size / 2));
		for (unsigned i = 0; i < 2; i++)
			transfer(word, 10 * i, size == 2, field(word, 22, 1),
				 (indexing == POST_INDEXED ? 0 : offset) + 8 * (int32_t)i, out);
	} else if (field(word, 27, 3) == 7 && (field(word, 24, 1) || !field(word, 21, 1))) {
		indexing = field(word, 24, 1) ? 0 : field(word, 10, 2);
		offset = field(word, 24, 1) ? (int32_t)field(word, 10, 12) << width : signed_field(word, 12, 9);
		set_accessed(out, base, SM_NO_REGISTER, indexing == POST_INDEXED ? 0 : offset, 1U << width);
		transfer(word, 0, size == 3 && !field(word, 23, 1), field(word, 22, 2),
			 indexing == POST_INDEXED ? 0 : offset, out);
	} else {
		if (field(word, 27, 3) == 7) /* by a register's offset, or atomic */
			set_accessed(out, base, field(word, 10, 2) == 2 ? data_register(word, 16) : SM_NO_REGISTER, 0,
				     field(word, 10, 2) ? 1U << width : 1U << size);
		else if (field(word, 24, 6) == 8) /* exclusive or ordered */
			set_accessed(out, base, SM_NO_REGISTER, 0, 1U << size);
		if (field(word, 27, 3) == 7 && field(word, 10, 3) == 6)
			out->accessed.scale = 1 << width;
		transfer(word, 0, false, field(word, 22, 2) || field(word, 27, 3) == 3, 0, out);
	}
	if (indexing == POST_INDEXED || indexing == PRE_INDEXED)
		sm_operation_add(out, SM_EFFECT_SET, base, base, offset);
}

/* What goes into the destination, where that is how an address or an index is made. */
static struct sm_register_sum sum_of(uint32_t word)
{
	uint8_t from = (uint8_t)data_register(word, 5), other = (uint8_t)data_register(word, 16);
	unsigned rotation = field(word, 16, 6), bits = word >> 31 ? 64 : 32;

	if ((word & 0x1f000000) == 0x10000000) /* adr and adrp */
		return (struct sm_register_sum){ true, word >> 31 ? SM_OWN_PAGE : SM_OWN_ADDRESS, SM_NO_REGISTER, 0,
						 signed_field(word, 5, 19) * 4 + (int32_t)field(word, 29, 2) };
	if ((word & 0x3fc00000) == 0x0b000000 && from != SM_NO_REGISTER) { /* add or sub of a register */
		unsigned shift = field(word, 10, field(word, 21, 1) ? 3 : 6);

		return (struct sm_register_sum){ shift < 31, from, other,
						 (field(word, 30, 1) ? -1 : 1) * (1 << shift % 31) };
	}
	if ((word & 0x3f800000) == 0x13000000 && !rotation) /* a narrower number, widened */
		return (struct sm_register_sum){ field(word, 10, 6) == 31, from, SM_NO_REGISTER };
	if ((word & 0x3f800000) == 0x13000000 && field(word, 10, 6) < rotation &&
	    bits - rotation < 31) /* shifts left */
		return (struct sm_register_sum){ true, SM_NO_REGISTER, from, 1 << (bits - rotation) };
	if ((word & 0x7fe00000) == 0x52800000) /* movz */
		return (struct sm_register_sum){ true, SM_NO_REGISTER, SM_NO_REGISTER, 0, (int32_t)field(word, 5, 16) };
	if ((word & 0x7f408000) == 0x1b000000) /* madd, and its widening forms */
		return (struct sm_register_sum){ true, (uint8_t)data_register(word, 10), from, 1, 0, true, other };
	return (struct sm_register_sum){ 0 };
}

static void decode_arithmetic(uint32_t word, struct sm_operation *out)
{
	unsigned to = field(word, 0, 5), from = field(word, 5, 5);

	out->summed_into = (uint8_t)data_register(word, 0);
	out->sum = sum_of(word);
	if ((word & 0xbf800000) == 0x91000000) /* add or sub of a constant */
		sm_operation_add(out, SM_EFFECT_SET, to, from,
				 (field(word, 30, 1) ? -1 : 1) *
					 ((int64_t)field(word, 10, 12) << 12 * field(word, 22, 1)));
	else if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		sm_operation_add(out, SM_EFFECT_SET, data_register(word, 0), data_register(word, 16), 0);
	else if ((word & 0xbfe00000) == 0x8b200000 || word >> 23 == 0x124) /* add or sub of a register; and */
		sm_operation_add(out, SM_EFFECT_SHIFT, to, from, 0);
	else
		clobber(out, data_register(word, 0));
}

struct sm_operation sm_arm64_decode(const uint8_t *bytes, size_t size)
{
	uint32_t word = size < 4 ? 0 : le32toh(sm_load32(bytes));
	struct sm_operation out = { .size = 4, .through = SM_NO_REGISTER, .is_padding = !word || word == NOP };

	if (!(word >> 16))
		out.flow = SM_FLOW_TRAP;
	else if (field(word, 26, 3) == 5)
		decode_control(word, &out);
	else if (field(word, 27, 1) && !field(word, 25, 1))
		decode_memory(word, &out);
	else if (field(word, 26, 3) == 4 || field(word, 25, 3) == 5)
		decode_arithmetic(word, &out);
	return out;
}
