#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "fleet.h"
#include "terminal.h"

enum { STATUS_BAD_INPUT = 2, STATUS_SIGNALLED = 128 };

const struct cli_option cli_cluster_options[] = {
	{ "scheduler", 0, CLI_TEXT, offsetof(struct cli_cluster, scheduler), "ADDRESS",
	  "use this Dask scheduler, such as tcp://host:8786, and start no local cluster" },
	{ "workers", 0, CLI_UNSIGNED, offsetof(struct cli_cluster, workers), "N",
	  "processes in the local cluster (default: one for each CPU)" },
	{ 0 },
};

void cli_fleet_begin_request(struct sm_json *json, const char *job, const struct cli_cluster *cluster)
{
	sm_json_begin_object(json, NULL);
	sm_json_string(json, "job", job);
	sm_json_string(json, "scheduler", cluster->scheduler);
	sm_json_unsigned(json, "workers", cluster->workers);
}

void cli_fleet_add_list(struct sm_json *json, const char *key, const sm_names *names)
{
	sm_json_strings(json, key, names);
}

struct sm_error *cli_fleet_shared_file(int *fd)
{
	SM_TRY(sm_file_temporary(fd));
	return fcntl(*fd, F_SETFD, 0) ? sm_error_system(errno, "cannot share a temporary file") : NULL;
}

/* Whether @path, now set to something beside this program, exists. */
static bool find_beside(const char *folder, const char *name, struct sm_buf *path)
{
	sm_buf_truncate(path, 0);
	sm_buf_printf(path, "%s/%s", folder, name);
	return !access(sm_buf_text(path), F_OK);
}

/* A build folder or an installation has its own copy of the package; with pip, it lies in the Python next to us. */
static struct sm_error *find_python(struct sm_buf *python, struct sm_buf *module_path)
{
	SM_AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);
	const char *chosen = getenv("STACKMETER_PYTHON"), *others = getenv("PYTHONPATH");

	if (!folder)
		return sm_error_system(errno, "cannot find where this program lies");
	*strrchr(folder, '/') = '\0';

	bool is_private = find_beside(folder, "python/stackmeter", module_path) ||
			  find_beside(folder, "../lib/stackmeter/python/stackmeter", module_path);
	sm_buf_truncate(module_path, is_private ? module_path->size - strlen("/stackmeter") : 0);
	if (is_private && others && *others)
		sm_buf_printf(module_path, ":%s", others);
	if ((chosen && *chosen) || is_private || !find_beside(folder, "python3", python)) {
		sm_buf_truncate(python, 0);
		sm_buf_puts(python, chosen && *chosen ? chosen : "python3");
	}
	return sm_buf_check(python) ?: sm_buf_check(module_path);
}

static _Noreturn void become_python(const sm_names *argv, const struct sm_buf *module_path)
{
	prctl(PR_SET_PDEATHSIG, SIGINT);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	setenv("PYTHONSAFEPATH", "1", 1); /* no modules from the current folder */
	if (module_path->size)
		setenv("PYTHONPATH", module_path->data, 1);
	execvp(argv->items[0], (char *const *)argv->items);
	cli_say(NULL,
		"fleet needs Python 3.11 or later, and cannot run %s: %s\nset STACKMETER_PYTHON to the one to use",
		argv->items[0], strerror(errno));
	_exit(STATUS_BAD_INPUT);
}

static struct sm_error *run_python(const sm_names *argv, const struct sm_buf *module_path, int *status)
{
	pid_t child = fork();
	int result;

	if (child < 0)
		return sm_error_system(errno, "cannot start Python");
	if (!child)
		become_python(argv, module_path);
	while (waitpid(child, &result, 0) < 0)
		if (errno != EINTR)
			return sm_error_system(errno, "cannot wait for Python");
	if (WIFSIGNALED(result))
		return sm_error_new(SM_ERROR_SYSTEM, "%s was ended: %s", argv->items[0], strsignal(WTERMSIG(result)));
	*status = WEXITSTATUS(result);
	if (*status && *status < STATUS_SIGNALLED) /* Python's own 1 would read as a failed gate */
		*status = STATUS_BAD_INPUT;
	return NULL;
}

struct sm_error *cli_fleet_serve(struct sm_json *json, const sm_names *operands, int *status)
{
	SM_SCOPED(sm_buf) python = { 0 };
	SM_SCOPED(sm_buf) module_path = { 0 };
	SM_AUTO_FREE sm_names argv = { 0 };
	SM_AUTO_CLOSE int request = -1;
	char number[16];

	sm_json_end_object(json);
	SM_TRY(sm_buf_check(json->out));
	SM_TRY(cli_fleet_shared_file(&request));
	SM_TRY(sm_file_write_all(request, "a temporary file", json->out->data, json->out->size));
	lseek(request, 0, SEEK_SET);
	snprintf(number, sizeof(number), "%d", request);
	SM_TRY(find_python(&python, &module_path));

	const char *start[] = { python.data, "-m", "stackmeter.fleet", number };
	for (size_t i = 0; i < SM_COUNT(start); i++)
		SM_TRY(sm_vec_push(&argv, start[i]));
	sm_vec_each (operand, operands)
		SM_TRY(sm_vec_push(&argv, *operand));
	SM_TRY(sm_vec_push(&argv, NULL));
	return run_python(&argv, &module_path, status);
}
