/* Spends its time away from main's frames: switching thread|signal|siginfo|altstack|context|planted|trampoline|borrowed
 * ... */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define KEEP __attribute__((noinline, noclone, used))
#define WORKER(name, parameters)         \
	KEEP static void name parameters \
	{                                \
		spin();                  \
		sink = __LINE__;         \
	}

enum { STACK = 1 << 16 };

static volatile long sink;

KEEP static void spin(void)
{
	for (long i = 0; i < 50000000; i++)
		sink = i;
}

WORKER(on_signal, (int number))
WORKER(on_siginfo, (int number, siginfo_t *info, void *context))
WORKER(on_altstack, (int number))
WORKER(in_context, (void))
WORKER(in_planted, (void))
WORKER(in_trampoline, (void))
WORKER(in_borrowed, (void))

KEEP static void *in_thread(void *unused)
{
	spin();
	sink++;
	return unused;
}

KEEP static void interrupted(struct sigaction action)
{
	sigaltstack(&(stack_t){ .ss_sp = malloc(STACK), .ss_size = STACK }, NULL);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	sink++;
}

#if defined __x86_64__ && defined __GLIBC__
#define FUNCTION(name, code)                      \
	void name(void *top, void (*work)(void)); \
	__asm__(".text; .type " #name ", @function; " #name ": " code "; .size " #name ", .-" #name)

/* As Boost does: the coroutine "returns" to an address that was put on its new stack. */
FUNCTION(plant, "push %rbx; mov %rsp, %rbx; mov %rdi, %rsp; lea finish(%rip), %rax; push %rax; jmp *%rsi");
FUNCTION(finish, "mov %rbx, %rsp; pop %rbx; ret");
FUNCTION(launch, "mov %rdi, %rsp; jmp trampoline");
FUNCTION(trampoline, "call *%rsi; xor %edi, %edi; call exit@PLT; ud2");
/* As Go does for a call of C. */
FUNCTION(borrow, "push %rbx; mov %rsp, %rbx; mov %rdi, %rsp; call *%rsi; mov %rbx, %rsp; pop %rbx; ret");

static void switch_stacks(const char *what)
{
	char *stack = calloc(2, STACK);
	ucontext_t here, there;

	if (!strcmp(what, "context")) {
		getcontext(&there);
		there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK };
		there.uc_link = &here;
		makecontext(&there, in_context, 0);
		swapcontext(&here, &there);
	} else if (!strcmp(what, "planted")) {
		plant(stack + STACK, in_planted);
	} else if (!strcmp(what, "borrowed")) {
		borrow(stack + STACK, in_borrowed);
	} else {
		launch(stack + STACK, in_trampoline);
	}
}
#else
#define switch_stacks(what) abort()
#endif

int main(int argc, char **argv)
{
	pthread_t thread;

	for (char **what = argv + 1; what < argv + argc; what++) {
		if (!strcmp(*what, "thread") && !pthread_create(&thread, NULL, in_thread, NULL))
			pthread_join(thread, NULL);
		else if (!strcmp(*what, "signal"))
			interrupted((struct sigaction){ .sa_handler = on_signal });
		else if (!strcmp(*what, "siginfo"))
			interrupted((struct sigaction){ .sa_sigaction = on_siginfo, .sa_flags = SA_SIGINFO });
		else if (!strcmp(*what, "altstack"))
			interrupted((struct sigaction){ .sa_handler = on_altstack, .sa_flags = SA_ONSTACK });
		else
			switch_stacks(*what);
	}
	return 0;
}
