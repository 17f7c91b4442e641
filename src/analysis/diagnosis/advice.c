#include "analysis/diagnosis/advice.h"

/* clang-format off */
static const char *const of_node[SM_TMA_COUNT] = {
	[SM_TMA_FRONTEND] = "The CPU cannot fetch and decode this code as fast as it could run it. Make the hot path "
		"smaller and straighter, as profile-guided optimization (-fprofile-use) does.",
	[SM_TMA_FETCH_LATENCY] = "The CPU often has no instruction to run, as the hot code is large or scattered and misses "
		"the instruction cache or TLB. Lay it out with profile-guided optimization (-fprofile-use), and move rare "
		"cases out of line.",
	[SM_TMA_FETCH_BANDWIDTH] = "The decoders deliver fewer instructions than the core could run. Unroll and inline less, "
		"so that the loop fits the cache of decoded instructions, and avoid many taken branches close together.",
	[SM_TMA_BAD_SPECULATION] = "The CPU runs ahead on a wrong guess and throws that work away, most often after a "
		"branch. Make the branches here predictable by grouping like cases, or replace them with arithmetic.",
	[SM_TMA_MISPREDICTS] = "A branch here depends on data that the CPU cannot predict. Sort or group the data so that "
		"like cases come together, or compute both sides and select without a branch.",
	[SM_TMA_CLEARS] = "The pipeline restarts, most often because another thread writes memory that this code is reading. "
		"Look for shared cache lines with 'stackmeter run --mem --by cacheline', and move that data apart.",
	[SM_TMA_BACKEND] = "Instructions wait for data or for execution units, and the samples do not say which. Try a "
		"smaller input: if each item gets faster, the cause is cache misses.",
	[SM_TMA_MEMORY] = "The code waits for data from the caches or from memory. Keep what it uses together and small, and "
		"visit it in order so that the CPU can fetch ahead.",
	[SM_TMA_CORE] = "Instructions wait for each other's results, or for a slow unit such as the divider. Break long chains "
		"with several accumulators, replace divisions with multiplications, and let the loop be vectorized.",
	[SM_TMA_HEAVY] = "Much of the work is microcode or instructions that expand into many operations. Look at the "
		"hottest line for gathers, short string instructions, locked operations and denormal numbers.",
	[SM_TMA_L1] = "Loads hit the first cache and still wait, for the load before them, for the TLB or for an earlier "
		"store. Follow fewer pointers in a row, read values at the size they were written, and try huge pages.",
	[SM_TMA_L2] = "The data is too large for the first cache. Work on it in blocks of a few tens of kilobytes, and keep "
		"the fields that are used together next to each other.",
	[SM_TMA_L3] = "The data comes from the shared cache or from other cores. Work on it in smaller blocks, and if several "
		"threads write it, look for false sharing with 'stackmeter run --mem --by cacheline'.",
	[SM_TMA_DRAM] = "Loads miss every cache and wait for memory. Store the data more compactly and visit it in order, or "
		"prefetch and work on several items at once so that the misses overlap.",
	[SM_TMA_STORES] = "Stores queue up, as the lines that they write are not in this core's cache. Write in order and to "
		"fewer places, and give each thread its own cache lines.",
};

static const struct activity {
	const char *name, *title, *advice;
} of_activity[] = {
	[SM_IN_KERNEL] = { "kernel", "time in the kernel", "The time goes to system calls. If they are many and small, batch "
		"or buffer them; if they are few and large, ask less of the kernel or find a cheaper call." },
	[SM_IN_ALLOCATOR] = { "allocator", "the allocator", "The time goes to allocating and freeing memory. Reuse objects "
		"and buffers, reserve room before filling a container, or allocate many small things from one arena." },
	[SM_IN_LOCKS] = { "lock_contention", "lock contention", "Threads wait for each other at this lock. Do less while "
		"holding it, split it by data, or let each thread work on its own copy and combine them later." },
	[SM_IN_FAULTS] = { "page_faults", "page faults", "The kernel has to find and clear a page each time this code first "
		"touches one. Keep and reuse the buffer in place of allocating a new one each time, or give it huge pages." },
	[SM_IN_WAIT] = { "waiting", "waiting", "The thread is blocked here and does no work. See who calls it with "
		"'stackmeter run --show off-cpu --tree', and give it other work to do meanwhile." },
	[SM_IN_QUEUE] = { "runqueue", "waiting for a CPU", "Threads are ready to run and find no free CPU. Use no more "
		"threads than CPUs, and check for other load and for a container's CPU limit." },
	[SM_IN_UNSAMPLED] = { "short_processes", "short processes and threads", "The time goes to many processes or threads "
		"that each live about a millisecond, and so is mostly their starting and ending. Start fewer, and give each "
		"more work." },
}, uncontended = { "locking", "locking", "Taking and releasing the lock is costly, though threads rarely wait for it. "
	"Take it once for a batch of work, or keep the data to one thread." },
   unseen_kernel = { "kernel", "time in the kernel", "The time goes to the kernel, which was not sampled. "
	"Run this again with sudo, and without --all-user, to see which functions and system calls cause it." };

static const struct {
	const char *title, *advice;
} of_cause[SM_WAIT_CAUSE_COUNT] = {
	[SM_WAIT_CONDITION] = { "waiting for another thread", "The thread waits for another one's signal, so that one sets "
		"the pace. Speed up the other thread, or hand over work in larger batches." },
	[SM_WAIT_DISK] = { "waiting for the disk", "The thread waits for the disk to read, write or sync. Sync less often, "
		"read and write in larger pieces, or move that work to another thread." },
	[SM_WAIT_NETWORK] = { "waiting for the network", "The thread waits for the other end of a socket. Send several "
		"requests before waiting for an answer, or profile the other side." },
	[SM_WAIT_PIPE] = { "waiting for a pipe", "Whatever is at the other end of the pipe sets the pace. If that is a "
		"child, 'stackmeter run --by process' shows its time; starting fewer of them often helps most." },
	[SM_WAIT_POLL] = { "waiting for events", "The thread has nothing to do until a socket, a pipe or a timer is ready. If "
		"it should be busy, the limit is in whatever sends it work." },
	[SM_WAIT_SLEEP] = { "sleeping", "The code sleeps for a set time. Wait for the event itself in place of checking "
		"between sleeps, or sleep less." },
	[SM_WAIT_CHILD] = { "waiting for a child", "It waits for a process or a thread that was not seen at work. Record "
		"that one too, or start several at once." },
	[SM_WAIT_TERMINAL] = { "waiting for the terminal", "The thread waits to read from the terminal or to write to it. "
		"Redirect its input and output to files, or print less." },
};
/* clang-format on */

static const struct activity *activity_of(const struct sm_suspect *suspect)
{
	return suspect->activity == SM_IN_LOCKS && !suspect->is_contended  ? &uncontended
	       : suspect->activity == SM_IN_KERNEL && suspect->is_inferred ? &unseen_kernel
									   : &of_activity[suspect->activity];
}

size_t sm_suspect_bottleneck(const struct sm_suspect *suspect, const char *names[SM_BOTTLENECK_NAMES])
{
	for (size_t level = 0; level < suspect->depth; level++)
		names[level] = sm_topdown_nodes[suspect->path[level]].name;
	if (suspect->activity == SM_IN_CODE)
		return suspect->depth;
	names[0] = activity_of(suspect)->name;
	names[1] = sm_wait_cause_name(suspect->cause);
	return 1 + (suspect->cause != SM_WAIT_OTHER);
}

void sm_topdown_title(enum sm_topdown node, struct sm_buf *out)
{
	sm_buf_add(out, sm_topdown_nodes[node].verdict, strcspn(sm_topdown_nodes[node].verdict, ":"));
}

void sm_suspect_title(const struct sm_suspect *suspect, struct sm_buf *out)
{
	if (suspect->activity != SM_IN_CODE) {
		sm_buf_puts(out, of_cause[suspect->cause].title ?: activity_of(suspect)->title);
		return;
	}
	sm_topdown_title(suspect->path[suspect->depth > 1], out);
	if (suspect->depth < SM_TOPDOWN_DEPTH)
		return;
	sm_buf_puts(out, " on ");
	sm_topdown_title(suspect->path[SM_TOPDOWN_DEPTH - 1], out);
}

const char *sm_suspect_advice(const struct sm_suspect *suspect)
{
	if (suspect->activity == SM_IN_CODE)
		return of_node[suspect->path[suspect->depth - 1]];
	return of_cause[suspect->cause].advice ?: activity_of(suspect)->advice;
}
