/* Spends its time in or below x86-64 assembly with missing or wrong unwind rules: ruleless NAME */
#include <string.h>

#define FUNCTION(name, code)                       \
	void name(long turns, void (*work)(long)); \
	__asm__(".text; .type " #name ", @function; " #name ": " code "; .size " #name ", .-" #name)
#define LOOP "1: dec %rdi; jnz 1b;"

FUNCTION(pushes, "push %rbx; push %r12;" LOOP "pop %r12; pop %rbx; ret");
FUNCTION(scratch, "push %rbp; sub $48, %rsp; xor %ebp, %ebp; call *%rsi; add $48, %rsp; pop %rbp; ret");
/* As OpenSSL does: the old sp is kept in the aligned frame. */
FUNCTION(realigns, "mov %rsp, %rax; push %rbp; sub $200, %rsp; and $-64, %rsp; mov %rax, 16(%rsp); mov $1, %ebp;"
		   "call *%rsi; mov 16(%rsp), %rsi; mov -8(%rsi), %rbp; lea (%rsi), %rsp; ret");
/* As GMP does: a computed jump into an unrolled loop. */
FUNCTION(computed, "push %rbx; lea 2f(%rip), %rbx; 1: jmp *%rbx; 2: dec %rdi; jnz 1b; pop %rbx; ret");
FUNCTION(leaves, "push %rbx;" LOOP "pop %rbx; mov $1, %edi; jmp *%rsi");
FUNCTION(exits, "push %rbx; sub $16, %rsp; call *%rsi; xor %edi, %edi; call exit@PLT");
FUNCTION(misdescribed, ".cfi_startproc; push %rbx; push $0;" LOOP "pop %rax; pop %rbx; ret; .cfi_endproc");
/* As OpenSSL's SHA-2 does: the rules look for the old sp below the current one. */
FUNCTION(red_zone,
	 ".cfi_startproc; mov %rsp, %rax; sub $64, %rsp; and $-64, %rsp; mov %rax, 8(%rsp); mov %rax, -8(%rsp);"
	 ".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8;" LOOP "mov -8(%rsp), %rsp; .cfi_def_cfa %rsp, 8;"
	 "ret; .cfi_endproc");
/* Its frame holds a stale return address, which a scan of the stack would take for its own. */
FUNCTION(stale, "push $0; push $0; push (%rbp); push 8(%rbp);" LOOP "add $32, %rsp; ret");

static volatile long sink;

__attribute__((noinline)) static void spin(long turns)
{
	for (long i = 0; i < turns; i++)
		sink = i;
}

/* The variable frame makes it need its frame pointer back. */
__attribute__((noinline, noclone)) static void driver(const char *name)
{
	volatile unsigned char *room = __builtin_alloca(strlen(name));

	*room = 0;
#define RUN(function)                 \
	if (!strcmp(name, #function)) \
	function(60000000, spin)
	RUN(pushes);
	RUN(scratch);
	RUN(realigns);
	RUN(computed);
	RUN(leaves);
	RUN(exits);
	RUN(misdescribed);
	RUN(stale);
	RUN(red_zone);
	sink = *room;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		driver(argv[i]);
	return 0;
}
