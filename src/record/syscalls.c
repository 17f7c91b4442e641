#include "record/syscalls.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/proc.h"

#define BY_DESCRIPTOR SM_WAIT_CAUSE_COUNT /* in its first argument */

static const struct {
	long number;
	enum sm_wait_cause cause;
} causes[] = {
	{ SYS_futex, SM_WAIT_FUTEX },
	{ SYS_read, BY_DESCRIPTOR },
	{ SYS_write, BY_DESCRIPTOR },
	{ SYS_readv, BY_DESCRIPTOR },
	{ SYS_writev, BY_DESCRIPTOR },
	{ SYS_pread64, BY_DESCRIPTOR },
	{ SYS_pwrite64, BY_DESCRIPTOR },
	{ SYS_preadv, BY_DESCRIPTOR },
	{ SYS_pwritev, BY_DESCRIPTOR },
	{ SYS_fsync, SM_WAIT_DISK },
	{ SYS_fdatasync, SM_WAIT_DISK },
	{ SYS_msync, SM_WAIT_DISK },
	{ SYS_sync, SM_WAIT_DISK },
	{ SYS_syncfs, SM_WAIT_DISK },
	{ SYS_sync_file_range, SM_WAIT_DISK },
	{ SYS_io_getevents, SM_WAIT_DISK },
	{ SYS_recvfrom, SM_WAIT_NETWORK },
	{ SYS_recvmsg, SM_WAIT_NETWORK },
	{ SYS_recvmmsg, SM_WAIT_NETWORK },
	{ SYS_sendto, SM_WAIT_NETWORK },
	{ SYS_sendmsg, SM_WAIT_NETWORK },
	{ SYS_sendmmsg, SM_WAIT_NETWORK },
	{ SYS_accept, SM_WAIT_NETWORK },
	{ SYS_accept4, SM_WAIT_NETWORK },
	{ SYS_connect, SM_WAIT_NETWORK },
	{ SYS_epoll_pwait, SM_WAIT_POLL },
	{ SYS_epoll_pwait2, SM_WAIT_POLL },
	{ SYS_ppoll, SM_WAIT_POLL },
	{ SYS_pselect6, SM_WAIT_POLL },
	{ SYS_io_uring_enter, SM_WAIT_POLL },
	{ SYS_nanosleep, SM_WAIT_SLEEP },
	{ SYS_clock_nanosleep, SM_WAIT_SLEEP },
	{ SYS_wait4, SM_WAIT_CHILD },
	{ SYS_waitid, SM_WAIT_CHILD },
	{ SYS_clone, SM_WAIT_CHILD },
	{ SYS_clone3, SM_WAIT_CHILD },
	{ SYS_flock, SM_WAIT_LOCK },
	{ SYS_fcntl, SM_WAIT_LOCK },
	{ SYS_semop, SM_WAIT_LOCK },
	{ SYS_semtimedop, SM_WAIT_LOCK },
	/* They take the lock of the address space. */
	{ SYS_mmap, SM_WAIT_LOCK },
	{ SYS_munmap, SM_WAIT_LOCK },
	{ SYS_mprotect, SM_WAIT_LOCK },
	{ SYS_madvise, SM_WAIT_LOCK },
	{ SYS_brk, SM_WAIT_LOCK },
	{ SYS_rt_sigsuspend, SM_WAIT_SIGNAL },
	{ SYS_rt_sigtimedwait, SM_WAIT_SIGNAL },
#ifdef __x86_64__
	{ SYS_epoll_wait, SM_WAIT_POLL },
	{ SYS_poll, SM_WAIT_POLL },
	{ SYS_select, SM_WAIT_POLL },
	{ SYS_vfork, SM_WAIT_CHILD },
	{ SYS_pause, SM_WAIT_SIGNAL },
#endif
};

bool sm_syscall_parse(const char *text, struct sm_syscall *call)
{
	uint64_t words[SM_COUNT(call->arguments) + 2] = { 0 };
	size_t count = 0;
	char *end;

	*call = (struct sm_syscall){ strtol(text, &end, 10) };
	while (*end == ' ' && count < SM_COUNT(words))
		words[count++] = strtoull(end + 1, &end, 16);
	if (count < 2)
		return false;
	memcpy(call->arguments, words, (count - 2) * sizeof(*words));
	call->sp = words[count - 2];
	call->pc = words[count - 1];
	return call->sp && call->pc;
}

static enum sm_wait_cause cause_of_descriptor(int shown, int fd)
{
	struct stat status;
	char path[48], name[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", shown, fd);
	if (stat(path, &status))
		return SM_WAIT_OTHER;
	if (S_ISSOCK(status.st_mode) || S_ISFIFO(status.st_mode))
		return S_ISSOCK(status.st_mode) ? SM_WAIT_NETWORK : SM_WAIT_PIPE;
	(void)!readlink(path, name, sizeof(name) - 1);
	if (strstr(name, "anon_inode:"))
		return strstr(name, "timerfd")	  ? SM_WAIT_SLEEP
		       : strstr(name, "eventfd")  ? SM_WAIT_CONDITION
		       : strstr(name, "signalfd") ? SM_WAIT_SIGNAL
						  : SM_WAIT_OTHER;
	if (S_ISCHR(status.st_mode))
		return strstr(name, "/pt") || strstr(name, "/tty") || strstr(name, "/console") ? SM_WAIT_TERMINAL
											       : SM_WAIT_OTHER;
	return SM_WAIT_DISK;
}

static bool names_a_file(long number)
{
	static const long numbers[] = {
		SYS_openat,    SYS_close,      SYS_newfstatat, SYS_statx,	    SYS_getdents64,
		SYS_unlinkat,  SYS_renameat,   SYS_renameat2,  SYS_mkdirat,	    SYS_ftruncate,
		SYS_fallocate, SYS_readlinkat, SYS_faccessat,  SYS_copy_file_range, SYS_sendfile,
#ifdef __x86_64__
		SYS_open,      SYS_stat,       SYS_lstat,      SYS_unlink,	    SYS_rename,
		SYS_mkdir,     SYS_rmdir,      SYS_access,     SYS_readlink,
#endif
	};

	for (size_t i = 0; i < SM_COUNT(numbers); i++)
		if (numbers[i] == number)
			return true;
	return false;
}

enum sm_wait_cause sm_syscall_cause(const struct sm_syscall *call, int shown)
{
	for (size_t i = 0; i < SM_COUNT(causes); i++)
		if (causes[i].number == call->number)
			return causes[i].cause == BY_DESCRIPTOR ? cause_of_descriptor(shown, (int)call->arguments[0])
								: causes[i].cause;
	return names_a_file(call->number) && sm_proc_state(shown) == 'D' ? SM_WAIT_DISK : SM_WAIT_OTHER;
}

int sm_syscall_joined_thread(uint64_t operation, uint64_t value)
{
	/* It waits for the kernel to clear the id, so unlike its locks it does not use a private futex. */
	return (uint32_t)operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) && value <= INT32_MAX ? (int)value : 0;
}
