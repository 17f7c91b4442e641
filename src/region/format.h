/*
 * The .mm_profdata format of measureme, rustc's self-profiler. All numbers are little-endian.
 *
 * After a header, a file is pages (u8 stream, u32 length, payload). The payloads of one stream, joined, start with a
 * header of their own. A header is four letters and a u32 version. String ids have 4 bytes in version 8, and 8 in 9.
 */
#pragma once

#include "base/scope.h"

#define SM_MM_MAGIC "MMPD"
#define SM_MM_HEADER_SIZE 8
#define SM_MM_PAGE_HEADER_SIZE 5
#define SM_MM_MAX_PAGE 262144

enum sm_mm_stream_tag { SM_MM_EVENTS, SM_MM_STRINGS, SM_MM_INDEX, SM_MM_STREAMS };
#define SM_MM_STREAM_MAGICS            \
	{                              \
		"MMES", "MMSD", "MMSI" \
	}

/* Ids up to this one are virtual: the index says where their text is. From SM_MM_FIRST_STRING on they are offsets. */
#define SM_MM_METADATA 100000001
#define SM_MM_FIRST_STRING 100000003

enum { SM_MM_SEPARATOR = 0x1e, SM_MM_REFERENCE = 0xfe, SM_MM_TERMINATOR = 0xff };

/* An event holds two 48-bit values. The second is the end of an interval, or one of these marks. */
#define SM_MM_INSTANT ((UINT64_C(1) << 48) - 1)
#define SM_MM_INTEGER (SM_MM_INSTANT - 1)

/** An event as version 9 stores it. */
struct sm_mm_record {
	uint64_t kind, label;
	uint32_t thread, first_low, second_low, high_halves;
};

/** Whether a label or argument may hold @byte. */
static inline bool sm_mm_is_label_byte(uint8_t byte)
{
	return byte >= ' ' ? byte != 0x7f : byte == '\t' || byte == '\n' || byte == '\f' || byte == '\r';
}

/*
 * What the region API adds, in ways that measureme's tools pass over.
 *
 * The metadata has an object SM_MM_EXTENSION, with the instrumentation's `overhead` a region and whether it was
 * `subtracted`. In such a file an interval's kind is a virtual id equal to its depth, from 1: values alone cannot show
 * the nesting of regions in which a counter stood still. Integer events of the kinds below are notes.
 */
#define SM_MM_EXTENSION "stackmeter"
#define SM_MM_THREAD_NAME "ThreadName" /* the label names the thread */
#define SM_MM_WARNING "Warning"	       /* the label is a sentence for the user */
#define SM_MM_FINISHED "Finished"      /* the process wrote everything */
