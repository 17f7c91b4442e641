/* Shows a text that may be longer than the screen: the help, the warnings, an annotation. */
#pragma once

#include "base/error.h"

/** Returns when the user leaves. */
struct sm_error *cli_page(const char *title, const char *text);
