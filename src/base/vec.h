/* Growable arrays. A zeroed vector is empty. The macros take its address and may evaluate it more than once. */
#pragma once

#include "base/error.h"

#define SM_VEC(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

struct sm_error *sm_vec_grow(void *items_at, size_t *capacity, size_t wanted, size_t item_size);
struct sm_error *sm_vec_set_count(void *items_at, size_t *count, size_t *capacity, size_t wanted, size_t item_size);

/** Makes room for @wanted items in all. */
#define sm_vec_reserve(vec, wanted)          \
	((size_t)(wanted) <= (vec)->capacity \
		 ? NULL                      \
		 : sm_vec_grow(&(vec)->items, &(vec)->capacity, (wanted), sizeof(__typeof__(*(vec)->items))))

/** Sets the count; new items are zero. */
#define sm_vec_resize(vec, wanted) \
	sm_vec_set_count(&(vec)->items, &(vec)->count, &(vec)->capacity, (wanted), sizeof(__typeof__(*(vec)->items)))

#define sm_vec_push(vec, ...)                                                    \
	({                                                                       \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);               \
		struct sm_error *grown_ = sm_vec_reserve(vec, (vec)->count + 1); \
		if (!grown_)                                                     \
			(vec)->items[(vec)->count++] = pushed_;                  \
		grown_;                                                          \
	})

#define sm_vec_last(vec) ((vec)->items[(vec)->count - 1])

/** Declares @item as a pointer to each element in turn. */
#define sm_vec_each(item, vec) \
	for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

static inline int sm_compare_u64(const void *a, const void *b)
{
	return SM_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

#define sm_vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare) : (void)0)

#define sm_vec_sort_with(vec, compare, context)                                                                  \
	((vec)->count ? qsort_r((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare, context) \
		      : (void)0)

#define sm_vec_clear(vec) (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = 0, (vec)->capacity = 0)

/** Borrowed strings, such as the values of a repeated option. */
typedef SM_VEC(const char *) sm_names;
