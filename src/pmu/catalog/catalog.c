#include "pmu/catalog/catalog.h"

#include "expr/expr.h"

enum { LONGEST_GROUPS = 4096, MOST_OF_ONE_NAME = 64 };

struct sm_catalog_entry {
	const struct sm_metric_def *metric;
	const struct sm_event_def *event;
	unsigned metric_count, event_count;
};

char *sm_fold_name(const char *name, char folded[SM_FOLDED_SIZE])
{
	size_t length = 0;

	for (; name[length] && length <= SM_LONGEST_NAME; length++)
		folded[length] = name[length] >= 'A' && name[length] <= 'Z' ? name[length] - 'A' + 'a' : name[length];
	folded[length] = '\0';
	return folded;
}

static struct sm_catalog_entry find_entry(const struct sm_catalog *catalog, const char *name)
{
	char folded[SM_FOLDED_SIZE];
	uint32_t id = sm_intern_find(&catalog->names, folded, strlen(sm_fold_name(name, folded)));

	return id < catalog->entries.count ? catalog->entries.items[id] : (struct sm_catalog_entry){ 0 };
}

static struct sm_error *add_entry(struct sm_catalog *catalog, const char *name, uint32_t *id)
{
	char folded[SM_FOLDED_SIZE];
	size_t length = strlen(sm_fold_name(name, folded));

	if (length > SM_LONGEST_NAME)
		return sm_error_new(SM_ERROR_LIMIT, "the name '%.40s...' is longer than %d bytes", name,
				    SM_LONGEST_NAME);
	SM_TRY(sm_intern(&catalog->names, folded, length, id));
	return sm_vec_resize(&catalog->entries, sm_intern_count(&catalog->names));
}

bool sm_same_pmu(const char *a, const char *b)
{
	return a && b ? !strcasecmp(a, b) : a == b;
}

/* `perf list -j` repeats a metric for each of its groups. */
static struct sm_error *add_groups(struct sm_catalog *catalog, struct sm_metric_def *metric, const char *groups)
{
	if (!groups || !strcmp(metric->groups, groups) || sm_groups_contain(metric->groups, groups))
		return NULL;
	if (strlen(metric->groups) > LONGEST_GROUPS)
		return sm_error_new(SM_ERROR_LIMIT, "metric '%s' is in too many groups", metric->name);

	const char *both =
		sm_arena_printf(&catalog->arena, "%s%s%s", metric->groups, *metric->groups ? ";" : "", groups);
	SM_TRY_ALLOC(both);
	metric->groups = both;
	return NULL;
}

static struct sm_error *check_room(const char *name, size_t of_that_name, size_t count, size_t most)
{
	if (of_that_name >= MOST_OF_ONE_NAME)
		return sm_error_new(SM_ERROR_LIMIT, "'%s' has more than %d definitions", name, MOST_OF_ONE_NAME);
	return count < most ? NULL
			    : sm_error_new(SM_ERROR_LIMIT, "'%s' is past the limit of %zu definitions", name, most);
}

struct sm_error *sm_catalog_add_metric(struct sm_catalog *catalog, struct sm_metric_def metric)
{
	uint32_t id = 0;
	SM_TRY(add_entry(catalog, metric.name, &id));

	struct sm_catalog_entry *entry = &catalog->entries.items[id];
	const struct sm_metric_def **link = &entry->metric;
	for (; *link && (*link)->rank <= metric.rank; link = (const struct sm_metric_def **)&(*link)->next)
		if (metric.file && (*link)->rank == metric.rank && sm_same_pmu((*link)->pmu, metric.pmu) &&
		    !strcmp((*link)->expr, metric.expr))
			return add_groups(catalog, (struct sm_metric_def *)*link, metric.groups);
	SM_TRY(check_room(metric.name, entry->metric_count++, catalog->metrics.count, SM_CATALOG_MAX_METRICS));

	struct sm_metric_def *copy = sm_arena_alloc(&catalog->arena, sizeof(*copy));
	SM_TRY_ALLOC(copy);
	*copy = metric;
	copy->description = metric.description ?: "";
	copy->unit = metric.unit ?: "";
	copy->groups = metric.groups ?: "";
	copy->ungrouped_in = metric.ungrouped_in ?: "";
	copy->scale = metric.scale == 0 ? 1 : metric.scale;
	copy->next = *link;
	*link = copy;
	return sm_vec_push(&catalog->metrics, copy);
}

struct sm_error *sm_catalog_add_event(struct sm_catalog *catalog, struct sm_event_def event)
{
	uint32_t id = 0;
	SM_TRY(add_entry(catalog, event.name, &id));

	struct sm_catalog_entry *entry = &catalog->entries.items[id];
	const struct sm_event_def **link = &entry->event;
	for (; *link && (*link)->rank <= event.rank; link = (const struct sm_event_def **)&(*link)->next)
		if (sm_same_pmu((*link)->pmu, event.pmu))
			return NULL;
	SM_TRY(check_room(event.name, entry->event_count++, catalog->events.count, SM_CATALOG_MAX_EVENTS));

	struct sm_event_def *copy = sm_arena_alloc(&catalog->arena, sizeof(*copy));
	SM_TRY_ALLOC(copy);
	*copy = event;
	copy->description = event.description ?: "";
	copy->next = *link;
	*link = copy;
	return sm_vec_push(&catalog->events, copy);
}

static char *copy_trimmed(struct sm_arena *arena, const char *start, const char *end)
{
	while (start < end && *start == ' ')
		start++;
	while (start < end && end[-1] == ' ')
		end--;
	return sm_arena_copy(arena, start, (size_t)(end - start));
}

struct sm_error *sm_catalog_define(struct sm_catalog *catalog, const char *definition)
{
	const char *equals = strchr(definition, '=');
	SM_SCOPED(sm_expr) expr = { 0 };

	if (!equals || equals == definition + strspn(definition, " ") || strchr("\\<>", equals[-1]))
		return sm_error_new(SM_ERROR_USAGE,
				    "'%s' is not NAME=FORMULA, such as -m 'ipc=instructions / cycles'; "
				    "-M selects a known metric",
				    definition);

	struct sm_metric_def metric = {
		.name = copy_trimmed(&catalog->arena, definition, equals),
		.expr = copy_trimmed(&catalog->arena, equals + 1, equals + strlen(equals)),
		.rank = SM_RANK_USER,
	};
	SM_TRY_ALLOC(metric.name && metric.expr);

	const struct sm_metric_def *earlier = sm_catalog_metric(catalog, metric.name);
	if (earlier && earlier->rank == SM_RANK_USER)
		return sm_error_new(SM_ERROR_USAGE, "metric '%s' is defined twice", metric.name);
	SM_TRY(sm_error_prefix(sm_expr_parse(metric.expr, &expr), "metric '%s'", metric.name));
	return sm_catalog_add_metric(catalog, metric);
}

const struct sm_metric_def *sm_catalog_metric(const struct sm_catalog *catalog, const char *name)
{
	return find_entry(catalog, name).metric;
}

const struct sm_event_def *sm_catalog_loaded_event(const struct sm_catalog *catalog, const char *name)
{
	return find_entry(catalog, name).event;
}

bool sm_catalog_leads(const struct sm_catalog *catalog, const struct sm_metric_def *metric)
{
	for (const struct sm_metric_def *other = sm_catalog_metric(catalog, metric->name); other != metric;
	     other = other->next)
		if (sm_same_pmu(other->pmu, metric->pmu) || other->rank == SM_RANK_USER)
			return false;
	return true;
}

bool sm_groups_contain(const char *groups, const char *name)
{
	while (*groups) {
		size_t length = strcspn(groups, ";");

		if (length && length == strlen(name) && !strncasecmp(groups, name, length))
			return true;
		groups += length + strspn(groups + length, "; ");
	}
	return false;
}

void sm_catalog_free(struct sm_catalog *catalog)
{
	if (!catalog)
		return;
	sm_vec_clear(&catalog->metrics);
	sm_vec_clear(&catalog->events);
	sm_vec_clear(&catalog->paths);
	sm_vec_clear(&catalog->entries);
	sm_warnings_clear(&catalog->notes);
	sm_intern_clear(&catalog->names);
	sm_arena_clear(&catalog->arena);
	free(catalog);
}
