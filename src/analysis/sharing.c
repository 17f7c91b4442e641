#include "analysis/sharing.h"

#include "analysis/overview/roles.h"
#include "base/hash.h"
#include "base/text.h"

#define NEARLY_ALL 0.8
#define FEWEST_WRITES 3 /* to judge by */

static const struct sm_frame *frame_at(const struct sm_profile *profile, sm_node_id node)
{
	return sm_profile_frame(profile, sm_tree_frame(profile->tree, node));
}

/* The line in <atomic> or in the C library is the same for every counter and every lock. */
static const struct sm_frame *own_place(const struct sm_profile *profile, sm_node_id leaf)
{
	for (sm_node_id at = leaf; at && !(frame_at(profile, at)->flags & SM_FRAME_THREAD);
	     at = sm_tree_parent(profile->tree, at)) {
		const struct sm_frame *frame = frame_at(profile, at);

		if (!sm_is_library_function(sm_profile_string(profile, frame->module),
					    sm_profile_string(profile, frame->name)) &&
		    !(frame->flags & SM_FRAME_CUT) && !sm_frame_is_no_function(frame))
			return frame;
	}
	return leaf && !(frame_at(profile, leaf)->flags & SM_FRAME_THREAD) ? frame_at(profile, leaf) : NULL;
}

static int compare_text(const struct sm_profile *profile, sm_string_id a, sm_string_id b)
{
	return a == b ? 0 : strcmp(sm_profile_string(profile, a), sm_profile_string(profile, b));
}

static int by_bytes(const void *a, const void *b, void *profile)
{
	static const struct sm_frame nowhere;
	const struct sm_line_user *x = a, *y = b;
	const struct sm_frame *here = x->place ?: &nowhere, *there = y->place ?: &nowhere;
	int order = compare_text(profile, x->line, y->line) ?: SM_COMPARE(x->offset, y->offset);

	order = order ?: SM_COMPARE(x->size, y->size) ?: compare_text(profile, x->data, y->data);
	order = order ?: compare_text(profile, here->name, there->name) ?: compare_text(profile, here->file, there->file);
	return order ?: SM_COMPARE(here->line, there->line) ?: SM_COMPARE(x->task->tid, y->task->tid);
}

static struct sm_error *list_users(const struct sm_profile *profile, struct sm_sharing *sharing)
{
	SM_SCOPED(sm_map) places = { 0 }; /* by node and task, counted from 1 */
	size_t kept = 0;
	uint64_t *place;

	sm_vec_each (cell, &profile->cells) {
		const struct sm_frame *frame = cell->node ? frame_at(profile, cell->node) : NULL;

		if (!frame || !(frame->flags & SM_FRAME_BYTES) || !profile->events.items[cell->event].has_accesses)
			continue;

		union sm_touched_bytes bytes = { frame->line };
		sm_node_id line = sm_tree_parent(profile->tree, cell->node);
		SM_TRY(sm_map_slot(&places, sm_key(cell->node, cell->task), &place));
		if (!*place) {
			SM_TRY(sm_vec_push(
				&sharing->users,
				(struct sm_line_user){ frame_at(profile, line)->name, frame->name, bytes.offset,
						       bytes.size, sm_profile_task(profile, cell->task),
						       own_place(profile, sm_tree_parent(profile->tree, line)),
						       .writes = bytes.writes }));
			*place = sharing->users.count;
		}

		struct sm_line_user *user = &sharing->users.items[*place - 1];
		*(bytes.kind == SM_ACCESS_STORE ? &user->stores : &user->loads) += cell->samples;
		user->contended += bytes.is_from_peer ? cell->samples : 0;
	}
	sm_vec_sort_with(&sharing->users, by_bytes, (void *)profile);
	sm_vec_each (user, &sharing->users) {
		struct sm_line_user *last = kept ? &sharing->users.items[kept - 1] : NULL;

		if (!last || by_bytes(last, user, (void *)profile)) {
			sharing->users.items[kept++] = *user;
			continue;
		}
		last->loads += user->loads;
		last->stores += user->stores;
		last->contended += user->contended;
		last->writes |= user->writes;
	}
	sharing->users.count = kept;
	return NULL;
}

static uint64_t mask_of(const struct sm_line_user *user)
{
	return (UINT64_MAX >> (SM_CACHE_LINE - user->size)) << user->offset;
}

/* The samples on a line, and on each of its bytes. */
struct traffic {
	double all, at[SM_CACHE_LINE];
};

struct thread_traffic {
	struct traffic writes, accesses;
};

static void add_traffic(struct traffic *traffic, const struct sm_line_user *user, uint64_t samples)
{
	traffic->all += (double)samples;
	for (unsigned byte = user->offset; byte < user->offset + user->size; byte++)
		traffic->at[byte] += (double)samples;
}

static void add_user(struct thread_traffic *thread, const struct sm_line_user *user)
{
	add_traffic(&thread->writes, user, user->stores ?: user->writes ? user->loads : 0);
	add_traffic(&thread->accesses, user, user->loads + user->stores);
}

/* The share of the other threads' writes that fell on @user's bytes; of their loads, if too few writes were sampled. */
static double overlap(const struct thread_traffic *line, const struct thread_traffic *own,
		      const struct sm_line_user *user)
{
	bool has_writes = line->writes.all - own->writes.all >= FEWEST_WRITES;
	const struct traffic *all = has_writes ? &line->writes : &line->accesses;
	const struct traffic *mine = has_writes ? &own->writes : &own->accesses;
	double most = 0;

	for (unsigned byte = user->offset; byte < user->offset + user->size; byte++)
		most = SM_MAX(most, all->at[byte] - mine->at[byte]);
	return most / (all->all - mine->all);
}

/*
 * A sample found the line in another core's cache because some other thread wrote to it. It counts as true sharing as
 * far as the others write the same bytes, so that a few stray accesses change nothing.
 */
static struct sm_error *judge(struct sm_contended_line *line)
{
	const struct sm_line_user *end = line->users + line->user_count;
	SM_SCOPED(sm_map) places = { 0 }; /* in `threads`, by thread and counted from 1 */
	SM_AUTO_FREE SM_VEC(struct thread_traffic) threads = { 0 };
	struct thread_traffic whole = { 0 };
	double truly = 0;
	uint64_t *place;

	for (const struct sm_line_user *user = line->users; user < end; user++) {
		SM_TRY(sm_map_slot(&places, (uint32_t)user->task->tid, &place));
		if (!*place)
			SM_TRY(sm_vec_resize(&threads, *place = threads.count + 1));
		add_user(&threads.items[*place - 1], user);
		add_user(&whole, user);
	}
	if (threads.count < 2)
		return NULL;
	for (const struct sm_line_user *user = line->users; user < end; user++)
		truly += (double)user->contended *
			 overlap(&whole, &threads.items[sm_map_get(&places, (uint32_t)user->task->tid, 0) - 1], user);
	truly /= (double)line->contended;
	/* With no write among the samples, bytes that several threads touched may only have been read. */
	bool knows_writes = whole.writes.all >= FEWEST_WRITES;
	line->kind = truly <= 1 - NEARLY_ALL ? SM_SHARING_FALSE
		     : truly >= NEARLY_ALL   ? (knows_writes ? SM_SHARING_TRUE : SM_SHARING_PROBABLY_TRUE)
		     : knows_writes	     ? SM_SHARING_BOTH
					     : SM_SHARING_UNCLEAR;
	return NULL;
}

struct sm_error *sm_sharing_find(const struct sm_profile *profile, struct sm_sharing *sharing)
{
	bool is_one_run = true;

	sm_vec_each (event, &profile->events)
		is_one_run &= event->inputs < 2;
	SM_TRY(list_users(profile, sharing));
	sm_vec_each (user, &sharing->users) {
		if (user == sharing->users.items || user->line != user[-1].line)
			SM_TRY(sm_vec_push(
				&sharing->lines,
				(struct sm_contended_line){ sm_profile_string(profile, user->line), .users = user }));
		sm_vec_last(&sharing->lines).user_count++;
		sm_vec_last(&sharing->lines).contended += user->contended;
		sharing->contended += user->contended;
	}
	/* The threads of different runs never met. */
	sm_vec_each (line, &sharing->lines)
		SM_TRY(is_one_run && line->contended ? judge(line) : NULL);
	return NULL;
}

static int by_name(const void *name, const void *line)
{
	return strcmp(name, ((const struct sm_contended_line *)line)->name);
}

const struct sm_contended_line *sm_sharing_line(const struct sm_sharing *sharing, const char *name)
{
	return sharing->lines.count ? bsearch(name, sharing->lines.items, sharing->lines.count,
					      sizeof(*sharing->lines.items), by_name)
				    : NULL;
}

const char *sm_sharing_name(enum sm_sharing_kind kind)
{
	static const char *const names[] = { "unclear", "false", "true", "both", "probably true" };

	return names[kind];
}

static uint64_t weight_of(const struct sm_line_user *user)
{
	return user->contended + user->stores;
}

/* The heaviest user that is on other bytes than @apart, and of another thread; with NULL, the heaviest of all. */
static const struct sm_line_user *heaviest(const struct sm_contended_line *line, const struct sm_line_user *apart)
{
	const struct sm_line_user *best = NULL;

	for (const struct sm_line_user *user = line->users; user < line->users + line->user_count; user++)
		if ((!apart || (!(mask_of(user) & mask_of(apart)) && user->task->tid != apart->task->tid)) &&
		    (!best || weight_of(user) > weight_of(best)))
			best = user;
	return best;
}

void sm_sharing_advise(const struct sm_profile *profile, const struct sm_contended_line *line, struct sm_buf *out)
{
	const struct sm_line_user *first = heaviest(line, NULL), *second = heaviest(line, first);
	const char *name = sm_profile_string(profile, first->data);

	if (line->kind == SM_SHARING_UNCLEAR) {
		sm_buf_puts(out, "The samples do not show which other thread writes here. Record one longer run, with "
				 "every process that shares this memory.");
		return;
	}
	if (line->kind == SM_SHARING_PROBABLY_TRUE) {
		sm_buf_printf(
			out,
			"Too few stores were sampled to be sure. If these threads write %s, give each its own copy. "
			"If they only read it, another writes beside it: put it on a line of its own, with "
			"alignas(%d).",
			name, SM_CACHE_LINE);
		return;
	}
	if (line->kind != SM_SHARING_TRUE && second && second->data != first->data)
		sm_buf_printf(out, "Put %s and %s on different cache lines, with alignas(%d) on each.", name,
			      sm_profile_string(profile, second->data), SM_CACHE_LINE);
	else if (line->kind != SM_SHARING_TRUE)
		sm_buf_printf(
			out,
			"Give each thread's part of %s a cache line of its own, with alignas(%d) on its type, or work "
			"on a local copy and store it once.",
			name, SM_CACHE_LINE);
	if (line->kind == SM_SHARING_BOTH)
		sm_buf_puts(out, " For the bytes that threads do share, update them less often.");
	if (line->kind == SM_SHARING_TRUE)
		sm_buf_printf(out,
			      "Threads want the same bytes of %s, so padding will not help. Give each its own copy and "
			      "combine them later, or update it less often.",
			      name);
}

void sm_sharing_clear(struct sm_sharing *sharing)
{
	sm_vec_clear(&sharing->users);
	sm_vec_clear(&sharing->lines);
}
