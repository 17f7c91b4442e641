#include "analysis/compare/run_sums.h"

#include <math.h>

/*
 * A few runs can have the same number of samples by chance, which would look like no noise. So a run's variance counts
 * as at least that of a Poisson count of its samples, up to this many.
 */
#define FLOOR_SAMPLES 3

/* How sampling blurs a value of one run. */
struct blur {
	double least_variance;
	double sampling_variance[2]; /* of each side's mean; NaN unless events were sampled on their own */
};

struct sm_input_sums {
	double sum[2];
	struct blur blur;
	bool is_sampled;
};

struct sm_error *sm_run_sums_init(struct sm_run_sums *sums, const struct sm_runs *runs, size_t most_inputs)
{
	sums->runs = runs;
	SM_TRY_ALLOC(sums->amounts = calloc(runs->profile->events.count * runs->list.count, sizeof(*sums->amounts)));
	SM_TRY_ALLOC(sums->present_end = sums->present = calloc(runs->list.count, sizeof(*sums->present)));
	SM_TRY_ALLOC(sums->is_present = calloc(runs->list.count, sizeof(*sums->is_present)));
	for (uint32_t run = (uint32_t)runs->list.count; run--;)
		sums->first_runs[runs->list.items[run].side] = run;
	SM_TRY_ALLOC(sums->values = calloc(runs->list.count, sizeof(*sums->values)));
	SM_TRY_ALLOC(sums->inputs = calloc(most_inputs + 1, sizeof(*sums->inputs)));
	SM_TRY_ALLOC(sums->input_sums = calloc(most_inputs + 1, sizeof(*sums->input_sums)));
	SM_TRY_ALLOC(sums->gaps = calloc(runs->profile->events.count, sizeof(*sums->gaps)));
	SM_TRY(sm_coverage_init(&sums->coverage, runs->profile, SM_POOL_BY_SLICE));
	for (uint32_t run = 0; run < runs->list.count && sums->coverage.pools.count; run++) {
		enum sm_side side = runs->list.items[run].side;

		for (uint32_t event = 0; event < runs->profile->events.count && !runs->list.items[run].is_absent;
		     event++) {
			struct sm_pool_coverage pool =
				sm_coverage_of(&sums->coverage, &(struct sm_cell){ .event = event, .slice = run });
			double factor = runs->list.items[run].factors.items[event] / runs->count[side];

			sums->gaps[event].sampled[side] += factor * (double)pool.sampled;
			sums->gaps[event].unsampled[side] += factor * (double)pool.unsampled;
		}
	}
	return NULL;
}

static void gather_gap(struct sm_run_sums *sums, const struct sm_cell *cell)
{
	const struct sm_run *run = &sums->runs->list.items[cell->slice];
	struct sm_event_gap *gap = &sums->gaps[cell->event];
	double factor = run->factors.items[cell->event] / sums->runs->count[run->side];

	gap->row_missing[run->side] += factor * (double)sm_coverage_missing(&sums->coverage, cell);
	if (sm_cell_is_unsampled(sums->runs->profile, cell)) {
		gap->row_unsampled[run->side] += (double)cell->value * run->factors.items[cell->event];
		sums->is_complete = true;
	}
}

static void forget_row(struct sm_run_sums *sums)
{
	each_present (each, sums) {
		sums->is_present[each->run] = false;
		for (size_t event = 0; event < sums->runs->profile->events.count; event++)
			sums->amounts[event * sums->runs->list.count + each->run] = (struct sm_amount){ 0 };
	}
	sums->present_end = sums->present;
}

static void note_run(struct sm_run_sums *sums, uint32_t run, double count)
{
	sums->is_present[run] = true;
	*sums->present_end++ = (struct sm_run_sample){ run, sums->runs->list.items[run].side, count };
}

static int earliest_first(const void *a, const void *b)
{
	return SM_COMPARE(((const struct sm_run_sample *)a)->run, ((const struct sm_run_sample *)b)->run);
}

static void note_absent_runs(struct sm_run_sums *sums)
{
	unsigned absent[2] = { sums->runs->count[SM_BASE], sums->runs->count[SM_NEW] };

	each_present (each, sums)
		absent[each->side]--;
	for (enum sm_side side = SM_BASE; side <= SM_NEW; side++) {
		uint32_t run = sums->first_runs[side];

		while (absent[side] && (sums->is_present[run] || sums->runs->list.items[run].side != side))
			run++;
		if (absent[side])
			note_run(sums, run, absent[side]);
	}
	for (const struct sm_run_sample *each = sums->present + 1; each < sums->present_end; each++) {
		if (each[-1].run > each->run) {
			qsort(sums->present, (size_t)(sums->present_end - sums->present), sizeof(*each),
			      earliest_first);
			break;
		}
	}
}

void sm_run_sums_gather(struct sm_run_sums *sums, const struct sm_view *view, const struct sm_span *leaves,
			size_t count)
{
	size_t runs = sums->runs->list.count;

	forget_row(sums);
	sums->is_complete = false;
	for (struct sm_event_gap *gap = sums->gaps; gap < sums->gaps + sums->runs->profile->events.count; gap++)
		gap->row_missing[SM_BASE] = gap->row_missing[SM_NEW] = gap->row_unsampled[SM_BASE] =
			gap->row_unsampled[SM_NEW] = 0;
	for (size_t i = 0; i < count; i++) {
		struct sm_span cells = sm_view_cells(view, leaves[i]);

		for (uint32_t at = cells.first; at < cells.end; at++) {
			const struct sm_cell *cell = &view->cells.items[at];
			struct sm_amount *amount = &sums->amounts[cell->event * runs + cell->slice];

			if (!sums->is_present[cell->slice])
				note_run(sums, cell->slice, 1);
			amount->value += cell->value;
			amount->samples += cell->samples;
			if (sums->coverage.pools.count)
				gather_gap(sums, cell);
		}
	}
	note_absent_runs(sums);
}

/* In one run, in the event's unit. */
static double value_of(const struct sm_run_sums *sums, uint32_t event, size_t run)
{
	uint64_t stored = sums->amounts[event * sums->runs->list.count + run].value;

	return stored ? (double)stored * sums->runs->list.items[run].factors.items[event] : 0;
}

static struct blur blur_of_event(const struct sm_run_sums *sums, uint32_t event)
{
	const struct sm_runs *runs = sums->runs;
	enum sm_weight weight = runs->profile->events.items[event].weight;
	bool is_counted = weight == SM_WEIGHT_SUMMED || weight == SM_WEIGHT_EXACT;
	struct blur blur = { .sampling_variance = { NAN, NAN } };
	double value[2] = { 0 }, samples[2] = { 0 };

	each_present (each, sums) {
		const struct sm_amount *amount = &sums->amounts[event * runs->list.count + each->run];

		value[each->side] += value_of(sums, event, each->run);
		samples[each->side] += is_counted ? (double)amount->value / (double)runs->quanta.items[event]
						  : (double)amount->samples;
	}

	for (int side = SM_BASE; side <= SM_NEW; side++) /* that part was counted, and has no sampling error */
		value[side] = fmax(value[side] - sums->gaps[event].row_unsampled[side], 0);

	double all = samples[SM_BASE] + samples[SM_NEW], period = all > 0 ? (value[SM_BASE] + value[SM_NEW]) / all : 0;
	if (runs->profile->events.items[event].waiting) {
		/* A stack stands for a grain at most; the rest of a wait was timed. */
		period = fmin(period, (double)runs->profile->events.items[event].wait_grain);
		blur.least_variance = period * period * fmin(all / (double)runs->list.count, FLOOR_SAMPLES);
		return blur;
	}
	blur.least_variance = period * period * fmin(all / (double)runs->list.count, FLOOR_SAMPLES);
	for (int side = SM_BASE; side <= SM_NEW && weight == SM_WEIGHT_PERIOD && all > 0; side++)
		blur.sampling_variance[side] =
			(samples[side] > 0 ? value[side] * value[side] / samples[side] : period * period) /
			runs->count[side] / runs->count[side];
	return blur;
}

static void spread_of_values(const struct sm_run_sums *sums, struct sm_spread sides[2])
{
	double origin[2] = { 0 }, sum[2] = { 0 }, squares[2] = { 0 };
	unsigned seen[2] = { 0 };

	/* Measured from a side's first value, so that equal values give no variance at all. */
	each_present (each, sums) {
		if (!seen[each->side])
			origin[each->side] = sums->values[each->run];

		double distance = sums->values[each->run] - origin[each->side];
		seen[each->side] += (unsigned)each->count;
		sum[each->side] += each->count * distance;
		squares[each->side] += each->count * distance * distance;
	}
	for (int side = SM_BASE; side <= SM_NEW; side++) {
		double count = seen[side], variance = (squares[side] - sum[side] * sum[side] / count) / (count - 1);

		sides[side] =
			(struct sm_spread){ seen[side], origin[side] + sum[side] / count, count > 1 ? variance : 0 };
	}
}

static struct sm_change judge(struct sm_run_sums *sums, const struct sm_spread sides[2], struct blur blur,
			      bool is_exact, double level)
{
	double base = sides[SM_BASE].mean, new = sides[SM_NEW].mean;

	if (is_exact && sides[SM_BASE].variance == 0 && sides[SM_NEW].variance == 0)
		return sm_change_exact(base, new);
	if (sm_runs_show_noise(sums->runs))
		return sm_change_test(&sums->tester, sides, blur.least_variance, level);

	double variance = blur.sampling_variance[SM_BASE] + blur.sampling_variance[SM_NEW];
	struct sm_change change = sm_change_untested(base, new, variance);
	change.base_part = variance > 0 ? blur.sampling_variance[SM_BASE] / variance : 0;
	return change;
}

struct sm_change sm_run_sums_test_values(struct sm_run_sums *sums, bool is_exact, double level)
{
	struct sm_spread sides[2];

	/* Each run stands for itself, which suits the row in hand too. */
	sums->present_end = sums->present;
	for (uint32_t run = 0; run < sums->runs->list.count; run++)
		note_run(sums, run, 1);
	spread_of_values(sums, sides);
	return judge(sums, sides, (struct blur){ .sampling_variance = { NAN, NAN } }, is_exact, level);
}

static double input_value(const struct sm_run_sums *sums, const struct sm_metric_input *input, size_t run)
{
	double value = 0;

	for (size_t i = 0; i < input->event_count; i++)
		value += value_of(sums, input->events[i], run);
	return value;
}

static void sum_inputs(struct sm_run_sums *sums, const struct sm_metric *metric)
{
	for (size_t i = 0; i < metric->input_count; i++) {
		const struct sm_metric_input *input = &metric->inputs[i];
		struct sm_input_sums *into = &sums->input_sums[i];

		*into = (struct sm_input_sums){ 0 };
		each_present (each, sums)
			into->sum[each->side] += input_value(sums, input, each->run);
		for (size_t event = 0; event < input->event_count; event++) {
			struct blur blur = blur_of_event(sums, input->events[event]);

			into->is_sampled |=
				sums->runs->profile->events.items[input->events[event]].weight == SM_WEIGHT_PERIOD &&
				!sums->runs->profile->events.items[input->events[event]].waiting;
			into->blur.least_variance += blur.least_variance;
			into->blur.sampling_variance[SM_BASE] += blur.sampling_variance[SM_BASE];
			into->blur.sampling_variance[SM_NEW] += blur.sampling_variance[SM_NEW];
		}
	}
}

/* Carries the blur of each input through the formula, at the mean inputs of @side. Returns the value there. */
static double blur_metric(struct sm_run_sums *sums, const struct sm_metric *metric, enum sm_side side,
			  struct blur *blur)
{
	for (size_t i = 0; i < metric->input_count; i++)
		sums->inputs[i] = sums->input_sums[i].sum[side] / sums->runs->count[side];

	double value = sm_metric_evaluate(metric, sums->inputs);
	for (size_t i = 0; i < metric->input_count; i++) {
		const struct blur *input = &sums->input_sums[i].blur;
		double mean = sums->inputs[i], step = mean > 0 ? mean * 1e-6 : 1;

		sums->inputs[i] += step;

		double slope = (sm_metric_evaluate(metric, sums->inputs) - value) / step;
		sums->inputs[i] = mean;
		blur->least_variance += slope * slope * input->least_variance / 2;
		blur->sampling_variance[side] += slope * slope * input->sampling_variance[side];
	}
	return value;
}

/* A metric is that of the mean counts, never a mean of ratios. Leaving out one run at a time gives its variance. */
static struct sm_change test_metric(struct sm_run_sums *sums, const struct sm_column *column, double level)
{
	const struct sm_runs *runs = sums->runs;
	const struct sm_metric *metric = column->metric;
	struct sm_spread sides[2];
	struct blur blur = { 0 };

	sum_inputs(sums, metric);
	for (const struct sm_input_sums *input = sums->input_sums; input < sums->input_sums + metric->input_count;
	     input++)
		if (input->is_sampled && input->sum[SM_BASE] + input->sum[SM_NEW] == 0)
			return sm_change_untested(NAN, NAN, NAN);
	each_present (each, sums) {
		enum sm_side side = each->side;
		uint32_t run = each->run;
		double others = runs->count[side] - 1;

		for (size_t i = 0; i < metric->input_count; i++)
			sums->inputs[i] =
				(sums->input_sums[i].sum[side] - input_value(sums, &metric->inputs[i], run)) / others;
		sums->values[run] = others > 0 ? others * sm_metric_evaluate(metric, sums->inputs) : 0;
	}
	spread_of_values(sums, sides);
	sides[SM_BASE].mean = blur_metric(sums, metric, SM_BASE, &blur);
	sides[SM_NEW].mean = blur_metric(sums, metric, SM_NEW, &blur);

	/* Rounding alone must not pass for a change. */
	if (fabs(sides[SM_NEW].mean - sides[SM_BASE].mean) < 1e-14 * fabs(sides[SM_BASE].mean))
		sides[SM_NEW].mean = sides[SM_BASE].mean;
	return judge(sums, sides, blur, column->is_exact, level);
}

static double mean_of(const struct sm_run_sums *sums, uint32_t event, enum sm_side side)
{
	double sum = 0;

	each_present (each, sums)
		sum += each->side == side ? value_of(sums, event, each->run) : 0;
	return sum / sums->runs->count[side];
}

static bool is_partial(const struct sm_run_sums *sums, uint32_t event, enum sm_side side)
{
	const struct sm_event_gap *gap = &sums->gaps[event];

	return gap->unsampled[side] > SM_MOST_MISSING * gap->sampled[side] ||
	       gap->row_missing[side] > SM_MOST_MISSING * mean_of(sums, event, side);
}

/* Whether what the lower side counted and did not sample could be what the row lacks there. */
static bool may_be_unsampled(const struct sm_run_sums *sums, uint32_t event, double change)
{
	const struct sm_event_gap *gap = &sums->gaps[event];
	enum sm_side lower = change < 0 ? SM_NEW : SM_BASE;

	return gap->unsampled[lower] - gap->unsampled[!lower] > fabs(change) / 2 ||
	       (fmax(gap->unsampled[lower], gap->row_missing[lower]) > fabs(change) / 2 &&
		is_partial(sums, event, lower));
}

static bool is_unsafe(const struct sm_run_sums *sums, const struct sm_column *column, double change)
{
	const struct sm_metric *metric = column->metric;

	if (!sums->coverage.pools.count)
		return false;
	if (!metric && sums->is_complete)
		return sums->runs->unequal.items[column->event].lacks_unsampled &&
		       may_be_unsampled(sums, column->event, -change); /* the higher side may just know more */
	if (!metric)
		return may_be_unsampled(sums, column->event, change);
	for (const struct sm_metric_input *input = metric->inputs; input < metric->inputs + metric->input_count;
	     input++)
		for (const uint32_t *event = input->events; event < input->events + input->event_count; event++)
			if ((!sums->is_complete || sums->runs->unequal.items[*event].lacks_unsampled) &&
			    (is_partial(sums, *event, SM_BASE) || is_partial(sums, *event, SM_NEW)))
				return true;
	return false;
}

static struct sm_change test_event(struct sm_run_sums *sums, const struct sm_column *column, double level)
{
	struct sm_spread sides[2];

	each_present (each, sums)
		sums->values[each->run] = value_of(sums, column->event, each->run);
	spread_of_values(sums, sides);
	return judge(sums, sides, blur_of_event(sums, column->event), column->is_exact, level);
}

struct sm_change sm_run_sums_test(struct sm_run_sums *sums, const struct sm_column *column, double level)
{
	struct sm_change change = column->metric ? test_metric(sums, column, level) : test_event(sums, column, level);

	change.is_partial = is_unsafe(sums, column, change.change);
	if (change.is_partial) {
		change.verdict = SM_UNCLEAR;
		change.low = change.high = change.deviation = NAN;
	}
	return change;
}

void sm_run_sums_clear(struct sm_run_sums *sums)
{
	sm_coverage_clear(&sums->coverage);
	free(sums->gaps);
	free(sums->amounts);
	free(sums->present);
	free(sums->is_present);
	free(sums->values);
	free(sums->inputs);
	free(sums->input_sums);
}
