/* Whole numbers by name that are not counters of the tree, such as a query's cache hits or an artifact's size. */
#pragma once

#include "base/intern.h"

struct sm_table_column {
	const char *name; /* outlives the table */
	bool is_counter;  /* in the unit of the profile's first event, and not a plain number */
};

/** A zeroed table is empty. Set the columns before adding rows. */
struct sm_table {
	SM_VEC(struct sm_table_column) columns;
	struct sm_intern rows; /* names */
	SM_VEC(int64_t) values;
};

/** Lends the values of the row @name, added as zeros if absent, until the next addition. */
struct sm_error *sm_table_row(struct sm_table *table, const char *name, int64_t **values);

/** NULL if there is no such row. */
const int64_t *sm_table_find(const struct sm_table *table, const char *name);

/** Adds the rows of @from to those of @into, which must have the same columns or none. */
struct sm_error *sm_table_merge(struct sm_table *into, const struct sm_table *from);

void sm_table_clear(struct sm_table *table);
