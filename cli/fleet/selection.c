#include "selection.h"

#include <stdio.h>

const struct cli_option cli_where_options[] = {
	{ "where", 0, CLI_REPEATED, offsetof(struct cli_selection, where), "CONDITION",
	  "keep recordings by a label: KEY=VALUE, KEY=A,B, or with != < <= > >= or ~ (a pattern). All must hold" },
	{ 0 },
};

void cli_fleet_side_clear(struct cli_fleet_side *side)
{
	while (side->count)
		close(side->fds[--side->count]);
	sm_vec_clear(&side->paths);
}

static struct sm_error *open_side(struct cli_fleet_side *side, struct sm_json *json)
{
	sm_json_begin_array(json, NULL);
	for (; side && side->count < side->wanted; side->count++) {
		SM_TRY(cli_fleet_shared_file(&side->fds[side->count]));
		sm_json_signed(json, NULL, side->fds[side->count]);
	}
	sm_json_end_array(json);
	return NULL;
}

static struct sm_error *list_filled(struct cli_fleet_side *side)
{
	for (size_t i = 0; side && i < side->count && lseek(side->fds[i], 0, SEEK_END) > 0; i++) {
		snprintf(side->names[i], sizeof(side->names[i]), "/proc/self/fd/%d", side->fds[i]);
		SM_TRY(sm_vec_push(&side->paths, side->names[i]));
	}
	return NULL;
}

struct sm_error *cli_fleet_add_up(const struct cli_selection *selection, const sm_names *operands,
				  struct cli_fleet_side *first, struct cli_fleet_side *second, int *status)
{
	SM_SCOPED(sm_buf) request = { 0 };
	struct sm_json json = { .out = &request };

	if (operands->count != 1)
		return sm_error_new(SM_ERROR_USAGE, "name one dataset, as made by 'stackmeter fleet ingest'");
	cli_fleet_begin_request(&json, second ? "diff" : "report", &selection->cluster);
	cli_fleet_add_list(&json, "where", &selection->where);
	cli_fleet_add_list(&json, "base", &selection->base);
	cli_fleet_add_list(&json, "new", &selection->new);
	cli_fleet_add_list(&json, "group_by", &selection->group_by);
	sm_json_string(&json, "by", selection->by);
	sm_json_begin_array(&json, "outputs");
	SM_TRY(open_side(first, &json));
	SM_TRY(open_side(second, &json));
	sm_json_end_array(&json);
	SM_TRY(cli_fleet_serve(&json, operands, status));
	SM_TRY(list_filled(first));
	return list_filled(second);
}
