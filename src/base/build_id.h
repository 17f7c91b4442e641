/* The id that a linker gives a binary. */
#pragma once

#include "base/scope.h"

#define SM_BUILD_ID_MAX 20

struct sm_build_id {
	uint8_t bytes[SM_BUILD_ID_MAX]; /* zero past `size` */
	uint8_t size;			/* 0: unknown. Old recordings pad a shorter id with zeros and say 20. */
};
