#include "ops/top.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>

#include "base/parallel.h"
#include "import/perf/live.h"

/* What is known of processes and binaries only grows, so now and then the recording starts afresh. */
#define LONGEST_ROUND_NS 300000000000ULL
enum { MOST_CHANGES = 100000, MOST_UNREAD_BYTES = 16 << 20 };

/* How long after its time a sample has surely come, and a wait that still lasts has been counted. */
enum { SAMPLES_LAG_NS = 150000000, WAITS_LAG_NS = 650000000, FIRST_WINDOW_NS = 300000000 };
enum { READ_EVERY_NS = 140000000, MOST_READINGS = 512 };

struct reading {
	uint64_t at, cpu_ns;
};

/* One recording. Its thread makes and frees the session. */
struct round {
	struct sm_supervisor supervisor; /* first, so that its callback finds the rest */
	struct sm_record_job job;
	struct sm_record_session session;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; /* for the next group */
	pthread_cond_t changed;
	bool is_open, may_go_on, has_ended, has_overflowed;
	struct sm_buf unread;
	uint64_t wait_grain;
	SM_VEC(struct reading) readings;
	struct sm_error *error;

	uint64_t began, ended; /* by the recording's clock */
	struct sm_warnings notes;
	struct sm_live live;
};

struct sm_top {
	const struct sm_top_job *job;
	struct round *round;
};

static bool wants_stop(struct sm_supervisor *supervisor, int *signal)
{
	eventfd_t requests;

	*signal = 0;
	return !eventfd_read(supervisor->fd, &requests);
}

static struct sm_error *read_cpu_time(struct round *round)
{
	uint64_t now = sm_recorder_now(round->session.recorder);

	if (!round->readings.count || now < sm_vec_last(&round->readings).at + READ_EVERY_NS)
		return NULL;
	if (round->readings.count == MOST_READINGS)
		memmove(round->readings.items, round->readings.items + 1,
			--round->readings.count * sizeof(*round->readings.items));
	return sm_vec_push(&round->readings, (struct reading){ now, sm_recorder_cpu_ns(round->session.recorder) });
}

static struct sm_error *take_records(void *context, const void *records, size_t size)
{
	struct round *round = context;
	SM_LOCK(&round->lock);

	round->wait_grain = round->is_open ? sm_recorder_wait_grain(round->session.recorder) : 0;
	if (round->may_go_on)
		SM_TRY(read_cpu_time(round));
	round->has_overflowed |= round->unread.size > MOST_UNREAD_BYTES;
	if (!round->has_overflowed && size)
		sm_buf_add(&round->unread, records, size);
	return sm_buf_check(&round->unread);
}

static void set(struct round *round, bool *flag)
{
	SM_LOCK(&round->lock);

	*flag = true;
	pthread_cond_broadcast(&round->changed);
}

static void await(struct round *round, const bool *flag)
{
	SM_LOCK(&round->lock);

	while (!*flag)
		pthread_cond_wait(&round->changed, &round->lock);
}

static void *record(void *context)
{
	struct round *round = context;
	SM_SCOPED(sm_warnings) unused = { 0 };
	struct sm_workload_result result;

	round->error = sm_record_open(&round->job, &round->supervisor, &round->session);
	set(round, &round->is_open);
	await(round, &round->may_go_on);
	if (round->live.stream) {
		round->error = sm_record_run(&round->session, &(sig_atomic_t){ 0 }, &result, &unused);
		round->ended = sm_recorder_now(round->session.recorder);
	}
	set(round, &round->has_ended);
	return NULL;
}

static void round_free(struct round *round)
{
	if (!round)
		return;
	if (round->has_thread) {
		eventfd_write(round->supervisor.fd, 1);
		set(round, &round->may_go_on);
		pthread_join(round->thread, NULL);
	}
	sm_live_clear(&round->live);
	sm_record_session_clear(&round->session);
	sm_close_at(&round->supervisor.fd);
	sm_error_free(round->error);
	sm_buf_clear(&round->unread);
	sm_warnings_clear(&round->notes);
	sm_vec_clear(&round->readings);
	free(round);
}
SM_DEFINE_AUTO(round)

static struct sm_error *open_live(struct round *round, const struct sm_top_job *job)
{
	const struct sm_record_session *session = &round->session;
	struct utsname system;

	uname(&system);
	sm_vec_each (note, &session->notes.texts)
		SM_TRY(sm_warn(&round->notes, "%s", *note));
	round->began = sm_recorder_now(session->recorder);
	return sm_live_open(&round->live, sm_recorder_header(session->recorder), &job->load,
			    (struct sm_origin){ system.nodename, system.release, system.machine,
						.target = sm_buf_text(&session->target),
						.system_wide = session->request.target->kind == SM_TARGET_CPUS });
}

static struct sm_error *start_round(struct sm_top *top)
{
	SM_AUTO(round) *round = malloc(sizeof(*round));
	const struct sm_target_opts *target = &top->job->record.workload.target;

	SM_TRY_ALLOC(round);
	*round = (struct round){ { eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), wants_stop },
				 top->job->record,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	round->job.path = "/dev/null";
	round->job.listener = (struct sm_record_listener){ take_records, round };
	round->job.opts.sampling = SM_SAMPLING_INDEPENDENT;
	round->job.opts.is_light = round->job.opts.no_cache = round->job.opts.is_reported = true;
	if (!round->job.opts.off_cpu && !target->pids.count && !target->tids.count)
		round->job.opts.off_cpu = SM_OFF_CPU_OFF;

	int failure = round->supervisor.fd < 0 ? errno : sm_thread_start(&round->thread, record, round);
	if (failure)
		return sm_error_system(failure, "cannot start a thread to record");
	round->has_thread = true;
	await(round, &round->is_open);
	SM_TRY(SM_TAKE(round->error));
	SM_TRY(open_live(round, top->job));
	SM_TRY(sm_vec_push(&round->readings, (struct reading){ round->began }));
	set(round, &round->may_go_on);
	top->round = SM_TAKE(round);
	return NULL;
}

struct sm_error *sm_top_start(const struct sm_top_job *job, struct sm_top **out)
{
	SM_AUTO(sm_top) *top = calloc(1, sizeof(*top));

	SM_TRY_ALLOC(top);
	top->job = job;
	SM_TRY(start_round(top));
	*out = SM_TAKE(top);
	return NULL;
}

static uint64_t lag_of(const struct round *round)
{
	return sm_profile_find_event(round->live.profile, SM_OFF_CPU_NAME) == SM_NONE ? SAMPLES_LAG_NS : WAITS_LAG_NS;
}

static double cpu_time_at(const struct round *round, uint64_t time)
{
	const struct reading *after = round->readings.items, *last = &sm_vec_last(&round->readings);

	while (after < last && after->at < time)
		after++;
	if (after == round->readings.items || after->at <= time)
		return (double)after->cpu_ns;
	return (double)after->cpu_ns - ((double)after->cpu_ns - (double)after[-1].cpu_ns) * (double)(after->at - time) /
					       (double)(after->at - after[-1].at);
}

/* Without privilege the kernel has no samples, and its time is what the whole has beyond the user's. */
static void set_cpu_time(struct round *round, uint64_t start, uint64_t end)
{
	SM_LOCK(&round->lock);

	round->live.profile->cpu_time.total_ns =
		(uint64_t)SM_MAX(cpu_time_at(round, end) - cpu_time_at(round, start), 0.0);
}

static bool is_spent(struct round *round)
{
	SM_LOCK(&round->lock);

	return round->has_overflowed ||
	       (!round->has_ended && (round->live.changes > MOST_CHANGES ||
				      sm_recorder_now(round->session.recorder) - round->began > LONGEST_ROUND_NS));
}

static void take_unread(struct round *round, struct sm_buf *records, bool *has_ended)
{
	SM_LOCK(&round->lock);

	*records = round->unread;
	round->unread = (struct sm_buf){ 0 };
	*has_ended = round->has_ended;
	sm_vec_each (event, &round->live.profile->events)
		event->wait_grain = event->waiting == SM_BLOCKED ? round->wait_grain : 0;
}

struct sm_error *sm_top_look(struct sm_top *top, struct sm_profile **profile, bool *has_ended)
{
	SM_SCOPED(sm_buf) records = { 0 };

	if (is_spent(top->round)) {
		round_free(SM_TAKE(top->round));
		SM_TRY(start_round(top));
	}

	struct round *round = top->round;
	uint64_t now = sm_recorder_now(round->session.recorder), ready = round->began + lag_of(round) + FIRST_WINDOW_NS;
	if (now < ready) {
		nanosleep(&(struct timespec){ .tv_nsec = (long)(ready - now) }, NULL);
		now = ready;
	}
	take_unread(round, &records, has_ended);
	if (*has_ended)
		SM_TRY(SM_TAKE(round->error));

	uint64_t end = *has_ended ? round->ended : now - lag_of(round);
	uint64_t start = SM_MAX(round->began, end - SM_MIN(end, top->job->window_ns));
	SM_TRY(sm_live_add(&round->live, sm_cursor_of(records.data, records.size, false)));
	set_cpu_time(round, start, end);
	SM_TRY(sm_live_show(&round->live, start, end));
	*profile = round->live.profile;
	sm_vec_each (note, &round->notes.texts)
		SM_TRY(sm_warn(&(*profile)->warnings, "%s", *note));
	return NULL;
}

void sm_top_free(struct sm_top *top)
{
	if (top)
		round_free(top->round);
	free(top);
}
