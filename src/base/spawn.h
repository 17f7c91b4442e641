/* Running another program for its effect or its exit status. */
#pragma once

/**
 * Runs @argv from PATH with no input or output, and ends it after @limit_ms. Its exit status; or -1 if it could not be
 * started, was ended, or was reaped by other code.
 */
int sm_spawn_quietly(const char *const *argv, const char *const *environment, unsigned limit_ms);
