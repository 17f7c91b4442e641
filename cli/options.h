/* Option tables. Parsing, help, man pages and completions all come from them. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

/** How a value is stored in its field. */
enum cli_kind {
	CLI_FLAG,     /* bool */
	CLI_TEXT,     /* const char * */
	CLI_PATH,     /* const char *; completes as a file name */
	CLI_REPEATED, /* sm_names: one for each use */
	CLI_PATHS,    /* sm_names: likewise, and completes as a file name */
	CLI_GREEDY,   /* sm_names: this value and all the plain arguments that follow it */
	CLI_LIST,     /* sm_names: split at commas that are outside pmu/.../ and {...} */
	CLI_IDS,      /* sm_id_ranges: as in 1,4-7 */
	CLI_UNSIGNED, /* unsigned */
	CLI_DOUBLE,   /* double */
	CLI_CHOICE,   /* an enum or int: the value's place in `choices` */
	CLI_CUSTOM,   /* whatever `parse` does */
};

struct cli_option {
	const char *name; /* without dashes; NULL ends a table */
	char letter;	  /* or 0 */
	enum cli_kind kind;
	size_t offset;		    /* of the field in the group's struct */
	const char *argument;	    /* its name in help, such as "FILE"; NULL if it takes none */
	const char *help;	    /* NULL hides a second spelling */
	const char *const *choices; /* NULL-terminated; with other kinds than CLI_CHOICE only for help and completion */
	bool optional;		    /* the value may be left out, and needs "=" otherwise */
	/** The error gets the option's name put before it. @value outlives the command. */
	struct sm_error *(*parse)(void *field, const char *value);
};

/** A table, and where its struct lies in the command's arguments. The first table to use a name or letter keeps it. */
struct cli_group {
	const char *title; /* NULL ends a list */
	const struct cli_option *options;
	size_t offset;
};

struct cli_typed_option {
	const struct cli_option *option;
	const char *value; /* or NULL */
};
typedef SM_VEC(struct cli_typed_option) cli_typed_options;

struct cli_command {
	const char *name;	 /* as it is typed: "report", "fleet diff", or "" for the program itself */
	const char *summary;	 /* one line */
	const char *usage;	 /* what follows the name */
	const char *description; /* paragraphs, with empty lines between them */
	const char *examples;	 /* one command a line, or NULL */
	const struct cli_group *groups;
	const struct cli_command *const *subcommands; /* NULL, or a list that ends with NULL */
	size_t arguments_size;
	bool takes_workload; /* options end at the first plain argument */
	bool takes_formula;  /* an argument that starts with a minus sign is plain, unless it is an option */
	/** Optional: gets the options as they were typed, before `run`, and for as long. */
	void (*take_typed)(void *arguments, cli_typed_options typed);
	/** Optional: sets defaults in the zeroed arguments. */
	void (*init)(void *arguments);
	/**
	 * @operands is followed by a NULL. An error is printed and gives status 2; otherwise *@status, at first 0, is
	 * the exit status.
	 */
	struct sm_error *(*run)(void *arguments, const sm_names *operands, int *status);
};

#define cli_each_subcommand(sub, command) \
	for (const struct cli_command *const *sub = (command)->subcommands; sub && *sub; sub++)

/** An option as one command has it. */
struct cli_bound_option {
	const struct cli_option *option;
	const struct cli_group *group;
	char letter; /* 0 if an earlier option took it */
};
typedef SM_VEC(struct cli_bound_option) cli_option_list;

/** The options that @command really has, hidden ones included, in the order of its tables. */
struct sm_error *cli_list_options(const struct cli_command *command, cli_option_list *options);
/** The same without the hidden ones. */
struct sm_error *cli_shown_options(const struct cli_command *command, cli_option_list *options);

struct sm_error *cli_parse_u64(const char *text, uint64_t *value);
struct sm_error *cli_parse_double(const char *text, double *value);
