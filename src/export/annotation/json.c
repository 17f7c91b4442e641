#include "export/json.h"

#include <stdio.h>

#include "export/annotation/writers.h"

static void write_self(struct sm_json *json, struct sm_report *report, sm_row_id row)
{
	if (row)
		sm_json_report_scope(json, "self", report, row, SM_TOTAL);
	else
		sm_json_raw(json, "self", "null");
}

static void write_place(struct sm_json *json, const struct sm_source_line *line)
{
	sm_json_string(json, "file", line->file);
	if (line->file)
		sm_json_unsigned(json, "line", line->number);
	else
		sm_json_raw(json, "line", "null");
}

static void write_blocks(struct sm_json *json, const struct sm_body *body)
{
	sm_json_begin_array(json, "blocks");
	sm_vec_each (block, &body->blocks) {
		sm_json_begin_line(json);
		sm_json_address(json, "start", sm_body_instruction(body, block->first)->address);
		sm_json_address(json, "end", sm_body_instruction(body, block->last)->address);
		sm_json_unsigned(json, "count", block->count);
		sm_json_if_known(json, "cycles", block->timed, block->cycles);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

static void write_body(struct sm_json *json, struct sm_report *report, const struct sm_body *body)
{
	sm_json_begin_line(json);
	sm_json_string(json, "name", body->name);
	sm_json_string(json, "inlined_into", body->host);
	sm_json_string(json, "module", body->module);
	write_self(json, report, body->row);
	sm_json_begin_array(json, "lines");
	sm_vec_each (line, &body->lines) {
		sm_json_begin_line(json);
		write_place(json, line);
		sm_json_string(json, "source", line->text);
		write_self(json, report, line->row);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
	sm_json_begin_array(json, "instructions");
	sm_vec_each (instruction, &body->instructions) {
		char address[24];

		snprintf(address, sizeof(address), "0x%llx", (unsigned long long)instruction->address);
		sm_json_begin_line(json);
		sm_json_string(json, "address", address);
		sm_json_string(json, "text", instruction->text);
		sm_json_string(json, "function", instruction->function);
		write_place(json, &body->lines.items[instruction->line]);
		sm_json_string(json, "data", instruction->data);
		if (instruction->branch.count) {
			sm_json_unsigned(json, "taken", instruction->branch.count);
			sm_json_if_known(json, "mispredicted", instruction->branch.judged,
					 instruction->branch.mispredicted);
		}
		write_self(json, report, instruction->row);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
	write_blocks(json, body);
	sm_json_end_object(json);
}

struct sm_error *sm_annotated_write_json(const struct sm_annotated *annotated, struct sm_output *output)
{
	struct sm_json json = { .out = &output->buf };

	sm_json_begin_object(&json, NULL);
	sm_json_report_head(&json, annotated->report);
	sm_json_string(&json, "skid", annotated->skid.data);
	sm_json_begin_array(&json, "functions");
	sm_vec_each (body, &annotated->annotation.bodies) {
		if (body->row)
			write_body(&json, annotated->report, body);
		SM_TRY(sm_output_drain(output));
	}
	sm_json_end_array(&json);
	sm_json_end_document(&json);
	return sm_buf_check(&output->buf);
}
