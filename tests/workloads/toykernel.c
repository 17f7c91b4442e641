/*
 * Stand-in kernel text. It is stepped in user mode from each entry point up to the sysretq or iretq, and its
 * addresses are then moved to the kernel's. With PATCHED, one no-op is a call, as after a text poke.
 */
#define FN __attribute__((noipa, used)) static

#ifdef PATCHED
#define SITE "call tracepoint\n"
#else
#define SITE ".byte 0x0f, 0x1f, 0x44, 0, 0\n"
#endif

#define ENTRY(name) ".globl " name "\n.type " name ",@function\n" name ": "

__asm__(".text\n" ENTRY("entry_syscall") SITE "call do_syscall\n sysretq\n");
__asm__(ENTRY("entry_nmi") "call do_nmi\n iretq\n");
__asm__(ENTRY("entry_timer") "call schedule\n iretq\n");

static volatile unsigned state;

FN void tracepoint(void)
{
	state++;
}
FN void lookup(unsigned n)
{
	if (n % 3)
		state += n;
}
FN void walk(unsigned n)
{
	for (unsigned i = 0; i < n; i++)
		lookup(i);
	state++;
}
FN void do_syscall(void)
{
	walk(9);
	walk(14);
	state++;
}

FN void poke(unsigned n)
{
	if (n & 1)
		state ^= n;
}
FN void read_clock(void)
{
	state++;
} /* a record's time is taken here */
FN void write_record(void)
{
	read_clock();
	for (unsigned i = 0; i < 50; i++)
		poke(i);
}

FN void do_nmi(void)
{
	for (unsigned i = 0; i < 40; i++)
		poke(i);
	write_record();
	state++;
}

FN void __switch_to(void)
{
	state++;
}
FN void schedule(void)
{
	write_record();
	__switch_to();
	write_record();
	state++;
}
