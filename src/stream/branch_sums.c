#include "stream/branch_sums.h"

#include "model/sample.h"

struct key {
	struct sm_code_site last;
	uint64_t first, is_block;
};

static struct sm_error *find(struct sm_branch_summer *summer, struct key key, struct sm_branch_sum **sum)
{
	uint32_t id;

	SM_TRY(sm_vec_reserve(&summer->sums, summer->sums.count + 1));
	SM_TRY(sm_intern(&summer->keys, &key, sizeof(key), &id));
	if (id == summer->sums.count)
		SM_TRY(sm_vec_push(&summer->sums,
				   (struct sm_branch_sum){ 0, key.is_block, key.first, key.last.address }));
	*sum = &summer->sums.items[id];
	(*sum)->count++;
	return NULL;
}

struct sm_error *sm_branch_summer_add(struct sm_branch_summer *summer, const struct sm_worker *worker,
				      const struct perf_event_attr *attr, const struct sm_perf_sample *raw)
{
	struct sm_branch_sum *sum;

	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return NULL;
	for (size_t i = 0; i < raw->branches.count; i += 3) {
		struct sm_code_site from = sm_worker_site(worker, sm_word(&raw->branches, i)), start;
		uint64_t flags = sm_word(&raw->branches, i + 2), cycles = flags >> 4 & 0xffff;

		if (!from.module)
			continue;
		SM_TRY(find(summer, (struct key){ from, from.address }, &sum));
		sum->judged += !!(flags & (SM_BRANCH_MISPREDICTED | SM_BRANCH_PREDICTED));
		sum->mispredicted += flags & SM_BRANCH_MISPREDICTED;

		/* The code ran straight from the older record's target to here, unless a filter left branches out. */
		if (i + 3 == raw->branches.count || !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY))
			continue;
		start = sm_worker_site(worker, sm_word(&raw->branches, i + 4));
		if (start.module != from.module || start.address > from.address)
			continue;
		SM_TRY(find(summer, (struct key){ from, start.address, true }, &sum));
		sum->timed += cycles > 0;
		sum->cycles += cycles;
	}
	return NULL;
}

struct sm_error *sm_branch_summer_finish(const struct sm_branch_summer *summer, struct sm_profile *profile)
{
	for (uint32_t id = 0; id < summer->sums.count; id++) {
		const char *path = sm_module_path(((const struct key *)sm_intern_get(&summer->keys, id))->last.module);

		SM_TRY(sm_vec_push(&profile->branch_sums, summer->sums.items[id]));
		SM_TRY(sm_profile_intern(profile, path, strlen(path), &sm_vec_last(&profile->branch_sums).module));
	}
	return NULL;
}

void sm_branch_summer_clear(struct sm_branch_summer *summer)
{
	sm_intern_clear(&summer->keys);
	sm_vec_clear(&summer->sums);
}
