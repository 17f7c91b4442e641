#include "writers.h"

/* Appends @text inside single quotes, with a backslash before each of @special. */
static void add_quoted(struct sm_buf *out, const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			sm_buf_putc(out, '\\');
		if (*text == '\'' && !strchr(special, '\''))
			sm_buf_puts(out, "'\\''");
		else
			sm_buf_add(out, *text == '\n' ? " " : text, 1);
	}
}

static void add_choices(struct sm_buf *out, const struct cli_option *option)
{
	for (size_t i = 0; option->choices && option->choices[i]; i++)
		sm_buf_printf(out, "%s%s", i ? " " : "", option->choices[i]);
}

static void add_subcommands(struct sm_buf *out, const struct cli_command *parent)
{
	cli_each_subcommand (sub, parent)
		sm_buf_printf(out, " %s", cli_last_word(*sub));
}

static struct sm_error *for_each_command(struct sm_buf *out, const struct cli_command *parent,
					 void (*add)(struct sm_buf *out, const struct cli_command *command,
						     const cli_option_list *options))
{
	cli_each_subcommand (sub, parent) {
		SM_AUTO_FREE cli_option_list options = { 0 };

		SM_TRY(cli_shown_options(*sub, &options));
		add(out, *sub, &options);
		SM_TRY(for_each_command(out, *sub, add));
	}
	return NULL;
}

static void add_bash_command(struct sm_buf *out, const struct cli_command *command, const cli_option_list *options)
{
	sm_buf_printf(out, "\t'%s')\n\t\tworkload=%s subcommands='", command->name, command->takes_workload ? "1" : "");
	add_subcommands(out, command);
	sm_buf_puts(out, "' options='--help");
	sm_vec_each (bound, options)
		sm_buf_printf(out, " --%s", bound->option->name);
	sm_buf_puts(out, "'\n\t\tcase $previous in\n");
	sm_vec_each (bound, options) {
		if (!bound->option->argument || bound->option->optional)
			continue;
		sm_buf_printf(out, "\t\t--%s", bound->option->name);
		if (bound->letter)
			sm_buf_printf(out, "|-%c", bound->letter);
		sm_buf_printf(out, ") value=%s choices='", cli_takes_path(bound->option) ? "path" : "word");
		add_choices(out, bound->option);
		sm_buf_puts(out, "' ;;\n");
	}
	sm_buf_puts(out, "\t\tesac ;;\n");
}

struct sm_error *cli_write_bash(struct sm_buf *out, const struct cli_command *program)
{
	sm_buf_puts(out, "_stackmeter_describe() {\n\tcase $1 in\n\t'') options='--help --version' subcommands='");
	add_subcommands(out, program);
	sm_buf_puts(out, "' ;;\n");
	SM_TRY(for_each_command(out, program, add_bash_command));
	sm_buf_puts(out, "\t*) subcommands= ;;\n"
			 "\tesac\n"
			 "}\n\n"
			 "_stackmeter() {\n"
			 "\tlocal current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
			 "\tlocal options subcommands workload value choices command= at=1\n"
			 "\t[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
			 "\t[[ $current == = ]] && current=\n"
			 "\t_stackmeter_describe ''\n"
			 "\twhile [[ $subcommands ]] && ((at < COMP_CWORD)); do\n"
			 "\t\tcommand=${command:+$command }${COMP_WORDS[at++]}\n"
			 "\t\t_stackmeter_describe \"$command\"\n"
			 "\tdone\n"
			 "\tCOMPREPLY=()\n"
			 "\tif [[ $workload && $previous == -- && $current != */* ]]; then\n"
			 "\t\tmapfile -t COMPREPLY < <(compgen -c -- \"$current\")\n"
			 "\telif [[ $value == path || \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then\n"
			 "\t\treturn\n"
			 "\telif [[ $value ]]; then\n"
			 "\t\tcompopt +o default 2>/dev/null\n"
			 "\t\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$current\")\n"
			 "\telif [[ $current == -* ]]; then\n"
			 "\t\tmapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$current\")\n"
			 "\telse\n"
			 "\t\tmapfile -t COMPREPLY < <(compgen -W \"$subcommands\" -- \"$current\")\n"
			 "\tfi\n"
			 "}\n\n"
			 "complete -o default -F _stackmeter stackmeter\n");
	return NULL;
}

static void add_zsh_menu(struct sm_buf *out, const struct cli_command *parent)
{
	sm_buf_printf(out, "\t'%s')\n\t\tlocal -a subcommands=(\n", parent->name);
	cli_each_subcommand (sub, parent) {
		sm_buf_printf(out, "\t\t\t'%s:", cli_last_word(*sub));
		add_quoted(out, (*sub)->summary, "");
		sm_buf_puts(out, "'\n");
	}
	sm_buf_puts(out, "\t\t)\n\t\t_stackmeter_menu \"$1\" ;;\n");
}

static void add_zsh_option(struct sm_buf *out, const struct cli_bound_option *bound)
{
	const struct cli_option *option = bound->option;

	sm_buf_puts(out, " \\\n\t\t\t'*'");
	if (bound->letter)
		sm_buf_printf(out, "{-%c%s,", bound->letter, !option->argument ? "" : option->optional ? "-" : "+");
	sm_buf_printf(out, "--%s%s%s'[", option->name,
		      !option->argument	 ? ""
		      : option->optional ? "=-"
					 : "=",
		      bound->letter ? "}" : "");
	add_quoted(out, option->help, "[]\\");
	sm_buf_putc(out, ']');
	if (option->argument) {
		sm_buf_puts(out, option->optional ? "::" : ":");
		add_quoted(out, option->argument, ":\\");
		sm_buf_puts(out, cli_takes_path(option) ? ":_files" : option->choices ? ":(" : ": ");
		if (!cli_takes_path(option) && option->choices) {
			add_choices(out, option);
			sm_buf_putc(out, ')');
		}
	}
	sm_buf_putc(out, '\'');
}

static void add_zsh_command(struct sm_buf *out, const struct cli_command *command, const cli_option_list *options)
{
	if (command->subcommands) {
		add_zsh_menu(out, command);
		return;
	}
	sm_buf_printf(out, "\t'%s')\n\t\t_arguments -S '--help[Describe the command]'", command->name);
	sm_vec_each (bound, options)
		add_zsh_option(out, bound);
	sm_buf_printf(out, " \\\n\t\t\t'%s' ;;\n", command->takes_workload ? "*:::command:_normal" : "*:file:_files");
}

struct sm_error *cli_write_zsh(struct sm_buf *out, const struct cli_command *program)
{
	sm_buf_puts(out, "#compdef stackmeter\n\n"
			 "_stackmeter_menu() {\n"
			 "\tif ((CURRENT == 2)); then\n"
			 "\t\t_describe command subcommands\n"
			 "\telse\n"
			 "\t\tshift words\n"
			 "\t\t((CURRENT--))\n"
			 "\t\t_stackmeter_command \"${1:+$1 }$words[1]\"\n"
			 "\tfi\n"
			 "}\n\n"
			 "_stackmeter_command() {\n\tcase $1 in\n");
	add_zsh_menu(out, program);
	SM_TRY(for_each_command(out, program, add_zsh_command));
	sm_buf_puts(out, "\tesac\n}\n\n_stackmeter_command ''\n");
	return NULL;
}

static void add_fish_option(struct sm_buf *out, const struct cli_command *command, const struct cli_bound_option *bound)
{
	const struct cli_option *option = bound->option;

	sm_buf_printf(out, "complete -c stackmeter -n '__stackmeter_in %s' -l %s", command->name, option->name);
	if (bound->letter)
		sm_buf_printf(out, " -s %c", bound->letter);
	if (option->argument && !option->optional)
		sm_buf_puts(out, cli_takes_path(option) ? " -r" : " -x");
	if (option->choices) {
		sm_buf_puts(out, " -a '");
		add_choices(out, option);
		sm_buf_putc(out, '\'');
	}
	sm_buf_puts(out, " -d '");
	add_quoted(out, option->help, "'\\");
	sm_buf_puts(out, "'\n");
}

static void add_fish_command(struct sm_buf *out, const struct cli_command *command, const cli_option_list *options)
{
	const char *word = strchr(command->name, ' ');

	sm_buf_printf(out, "complete -c stackmeter -n '__stackmeter_after %.*s' -f -a %s -d '",
		      word ? (int)(word - command->name) : 0, command->name, cli_last_word(command));
	add_quoted(out, command->summary, "'\\");
	sm_buf_puts(out, "'\n");
	sm_vec_each (bound, options)
		add_fish_option(out, command, bound);
}

struct sm_error *cli_write_fish(struct sm_buf *out, const struct cli_command *program)
{
	sm_buf_puts(out, "function __stackmeter_after\n"
			 "    set -l words (commandline -opc)\n"
			 "    test \"$words[2..]\" = \"$argv\"\n"
			 "end\n\n"
			 "function __stackmeter_in\n"
			 "    set -l words (commandline -opc)\n"
			 "    string match -q -- \"$argv *\" \"$words[2..] \"; and not contains -- -- $words\n"
			 "end\n\n");
	return for_each_command(out, program, add_fish_command);
}
