/* Names cache lines, by their address and by all that was touched on them, and adds their samples to the tree. */
#pragma once

#include "stream/tree_sink.h"

/**
 * Takes the touches that @sinks hold. With @most, only so many lines of the highest cost, and as many of the most
 * hitm, get a frame of their own.
 */
struct sm_error *sm_lines_add(struct sm_tree_sink *sinks, size_t count, size_t most);
