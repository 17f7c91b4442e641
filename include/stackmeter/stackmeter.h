/* All of the stackmeter library. Build with `pkg-config --cflags --libs stackmeter`. */
#ifndef STACKMETER_STACKMETER_H
#define STACKMETER_STACKMETER_H

#include <stackmeter/analysis.h>
#include <stackmeter/annotate.h>
#include <stackmeter/diff.h>
#include <stackmeter/error.h>
#include <stackmeter/meter.h>
#include <stackmeter/record.h>
#include <stackmeter/region.h>
#include <stackmeter/samples.h>
#include <stackmeter/sum.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The version of the library in use, such as "0.1.0". */
SM_API const char *sm_version(void);

#ifdef __cplusplus
}
#endif
#endif
