/*
 * Waits for one thing after another, and prints how long each function took by its own clock, less its CPU time.
 *
 *   waiting ROUNDS MICROSECONDS [IDLE_WORKERS]
 *   waiting pingpong COUNT
 *   waiting contend THREADS ROUNDS
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int orders[2], answers[2], sockets[2];
static useconds_t unit;
static volatile unsigned long sink;

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void put(int fd, char byte)
{
	if (write(fd, &byte, 1) != 1)
		exit(1);
}

static inline __attribute__((always_inline)) char get(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		exit(0);
	return byte;
}

/* Another process, so that it is left out with --no-inherit. */
static void serve(void)
{
	close(orders[1]);
	for (;;) {
		char order = get(orders[0]);

		if (order != '!')
			usleep((order == 'p' ? 2 : 3) * unit);
		put(order == 'n' ? sockets[1] : answers[1], order);
	}
}

KEPT static void in_sleep(void)
{
	usleep(unit);
	sink++;
}

KEPT static void in_pipe(void)
{
	put(orders[1], 'p');
	sink += (unsigned long)get(answers[0]);
}

KEPT static void in_network(void)
{
	put(orders[1], 'n');
	sink += (unsigned long)get(sockets[0]);
}

KEPT static void in_child(void)
{
	if (!fork()) {
		usleep(unit);
		_exit(0);
	}
	sink += (unsigned long)wait(NULL);
}

static int hold_orders[2], held[2];

static void *hold(void *unused)
{
	while (get(hold_orders[0])) {
		pthread_mutex_lock(&lock);
		put(held[1], 1);
		usleep(4 * unit);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

KEPT static void in_lock(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	sink++;
}

KEPT static void compute(long long nanoseconds)
{
	for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + nanoseconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 20000; i++)
			sink++;
}

KEPT static void *idle_worker(void *unused)
{
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&own);
	while (!pthread_cond_wait(&never, &own))
		sink++;
	return unused;
}

KEPT static void update_table(void)
{
	pthread_mutex_lock(&lock);
	for (int i = 0; i < 100000; i++)
		sink++;
	pthread_mutex_unlock(&lock);
	sink++;
}

static void *contend(void *rounds)
{
	for (long i = 0; i < *(const long *)rounds; i++)
		update_table();
	return NULL;
}

static int run_contending(long count, long rounds)
{
	pthread_t threads[64];

	for (long i = 0; i < count && i < 64; i++)
		pthread_create(&threads[i], NULL, contend, &rounds);
	for (long i = 0; i < count && i < 64; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

KEPT static void ping(void)
{
	put(orders[1], '!');
	sink += (unsigned long)get(answers[0]);
}

static long long off_cpu_now(void)
{
	return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID);
}

static int run_phases(long rounds, long idle_workers)
{
	static struct {
		const char *name;
		void (*run)(void);
		long long took;
	} phases[] = { { "in_sleep", in_sleep, 0 },
		       { "in_pipe", in_pipe, 0 },
		       { "in_network", in_network, 0 },
		       { "in_child", in_child, 0 },
		       { "in_lock", in_lock, 0 } };
	pthread_t thread;

	if (pipe(hold_orders) || pipe(held) || pthread_create(&thread, NULL, hold, NULL))
		return 1;
	while (idle_workers--)
		pthread_create(&thread, NULL, idle_worker, NULL);
	while (rounds--) {
		compute(unit * 1000LL);
		for (size_t i = 0; i < sizeof(phases) / sizeof(*phases); i++) {
			if (phases[i].run == in_lock) {
				put(hold_orders[1], 1);
				get(held[0]);
			}
			phases[i].took -= off_cpu_now();
			phases[i].run();
			phases[i].took += off_cpu_now();
		}
	}
	for (size_t i = 0; i < sizeof(phases) / sizeof(*phases); i++)
		fprintf(stderr, "took %s %lld\n", phases[i].name, phases[i].took);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 3 || pipe(orders) || pipe(answers) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		return 2;
	if (!strcmp(argv[1], "contend"))
		return argc < 4 ? 2 : run_contending(atol(argv[2]), atol(argv[3]));
	unit = (useconds_t)atol(argv[2]);

	pid_t server = fork();
	if (!server)
		serve();

	int status = 0;
	if (!strcmp(argv[1], "pingpong"))
		for (long i = atol(argv[2]); i--;)
			ping();
	else
		status = run_phases(atol(argv[1]), argc > 3 ? atol(argv[3]) : 0);
	close(orders[1]);
	waitpid(server, NULL, 0);
	return status;
}
