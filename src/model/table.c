#include "model/table.h"

struct sm_error *sm_table_row(struct sm_table *table, const char *name, int64_t **values)
{
	uint32_t row;

	SM_TRY(sm_intern(&table->rows, name, strlen(name), &row));
	SM_TRY(sm_vec_resize(&table->values, sm_intern_count(&table->rows) * table->columns.count));
	*values = &table->values.items[row * table->columns.count];
	return NULL;
}

const int64_t *sm_table_find(const struct sm_table *table, const char *name)
{
	uint32_t row = sm_intern_find(&table->rows, name, strlen(name));

	return row == SM_NONE ? NULL : &table->values.items[row * table->columns.count];
}

struct sm_error *sm_table_merge(struct sm_table *into, const struct sm_table *from)
{
	for (size_t column = 0; into->columns.count && column < from->columns.count; column++)
		if (into->columns.count != from->columns.count ||
		    strcmp(into->columns.items[column].name, from->columns.items[column].name) != 0)
			return sm_error_new(SM_ERROR_FORMAT,
					    "its table has other columns than those of the inputs before it");
	for (size_t column = into->columns.count; column < from->columns.count; column++)
		SM_TRY(sm_vec_push(&into->columns, from->columns.items[column]));
	for (uint32_t row = 0; row < sm_intern_count(&from->rows); row++) {
		int64_t *values;

		SM_TRY(sm_table_row(into, sm_intern_get(&from->rows, row), &values));
		for (size_t column = 0; column < from->columns.count; column++)
			if (__builtin_add_overflow(values[column],
						   from->values.items[row * from->columns.count + column],
						   &values[column]))
				return sm_error_new(SM_ERROR_LIMIT, "the values add up to more than 64 bits");
	}
	return NULL;
}

void sm_table_clear(struct sm_table *table)
{
	sm_vec_clear(&table->columns);
	sm_intern_clear(&table->rows);
	sm_vec_clear(&table->values);
}
