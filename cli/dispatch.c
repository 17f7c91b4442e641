#include "dispatch.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>

#include "base/arena.h"
#include "base/text.h"
#include "help.h"
#include "ops/inputs.h"

enum { PLAIN_ARGUMENT = 1, LONG_HELP = 256, FIRST_LONG };

struct parser {
	const struct cli_command *command;
	cli_option_list options;
	SM_VEC(struct option) longs;
	struct sm_buf shorts;
	char *arguments;
	sm_names operands;
	cli_typed_options typed;
	struct sm_arena arena;
	bool wants_help;
};

static struct sm_error *split_list(struct sm_arena *arena, const char *text, sm_names *list)
{
	bool in_terms = false;
	int braces = 0;

	for (const char *at = text;; at++) {
		if (*at == '/')
			in_terms = !in_terms && strchr(at + 1, '/');
		braces += (*at == '{') - (*at == '}');
		if (*at && (*at != ',' || in_terms || braces > 0))
			continue;
		text += strspn(text, " ");
		if (at > text) {
			const char *item = sm_arena_copy(arena, text, (size_t)(at - text));

			SM_TRY_ALLOC(item);
			SM_TRY(sm_vec_push(list, item));
		}
		if (!*at)
			return NULL;
		text = at + 1;
	}
}

static void *field_of(const struct parser *parser, const struct cli_bound_option *bound)
{
	return parser->arguments + bound->group->offset + bound->option->offset;
}

static struct sm_error *store(struct parser *parser, const struct cli_bound_option *bound, const char *value)
{
	void *field = field_of(parser, bound);
	uint64_t number;

	switch (bound->option->kind) {
	case CLI_FLAG:
		*(bool *)field = true;
		break;
	case CLI_TEXT:
	case CLI_PATH:
		*(const char **)field = value;
		break;
	case CLI_REPEATED:
	case CLI_PATHS:
	case CLI_GREEDY:
		return sm_vec_push((sm_names *)field, value);
	case CLI_LIST:
		return split_list(&parser->arena, value, field);
	case CLI_IDS:
		return sm_filter_parse_ids(field, value);
	case CLI_UNSIGNED:
		SM_TRY(cli_parse_u64(value, &number));
		if (number > INT_MAX)
			return sm_error_new(SM_ERROR_USAGE, "%s is too large", value);
		*(unsigned *)field = (unsigned)number;
		break;
	case CLI_DOUBLE:
		return cli_parse_double(value, field);
	case CLI_CHOICE:
		return sm_text_choose(bound->option->choices, value, field);
	case CLI_CUSTOM:
		return bound->option->parse(field, value);
	}
	return NULL;
}

static struct sm_error *prepare_getopt(struct parser *parser)
{
	sm_buf_puts(&parser->shorts, parser->command->takes_workload ? "+:h" : "-:h");
	SM_TRY(sm_vec_push(&parser->longs, (struct option){ .name = "help", .val = LONG_HELP }));
	sm_vec_each (bound, &parser->options) {
		const struct cli_option *option = bound->option;
		int has_arg = !option->argument	 ? no_argument
			      : option->optional ? optional_argument
						 : required_argument;
		int code = FIRST_LONG + (int)(bound - parser->options.items);

		SM_TRY(sm_vec_push(&parser->longs,
				   (struct option){ .name = option->name, .has_arg = has_arg, .val = code }));
		if (bound->letter)
			sm_buf_printf(&parser->shorts, "%c%.*s", bound->letter, has_arg, "::");
	}
	SM_TRY(sm_vec_push(&parser->longs, (struct option){ 0 }));
	return sm_buf_check(&parser->shorts);
}

static const struct cli_bound_option *option_of_code(const struct parser *parser, int code)
{
	sm_vec_each (bound, &parser->options)
		if (code && (code == bound->letter || code == FIRST_LONG + (bound - parser->options.items)))
			return bound;
	return NULL;
}

static struct sm_error *refuse(struct parser *parser, const char *word)
{
	const struct cli_bound_option *bound = option_of_code(parser, optopt);
	SM_SCOPED(sm_buf) message = { 0 };
	SM_AUTO_FREE sm_names names = { 0 };

	if (bound && bound->option->argument)
		return sm_error_new(SM_ERROR_USAGE, "--%s needs a value: %s", bound->option->name,
				    bound->option->argument);
	if (bound || optopt == LONG_HELP)
		return sm_error_new(SM_ERROR_USAGE, "--%s takes no value", bound ? bound->option->name : "help");
	if (optopt) {
		sm_buf_printf(&message, "-%c", optopt);
	} else {
		const char *name = sm_arena_copy(&parser->arena, word + 2, strcspn(word + 2, "="));

		SM_TRY_ALLOC(name);
		sm_vec_each (known, &parser->options)
			SM_TRY(sm_vec_push(&names, known->option->name));
		sm_buf_printf(&message, "--%s", name);
		sm_text_suggest(&message, name, names.items, names.count);
	}
	return sm_error_new(SM_ERROR_USAGE, "unknown option %s\n'stackmeter %s --help' lists the options",
			    sm_buf_text(&message), parser->command->name);
}

static bool is_signed_formula(const struct parser *parser, const char *word)
{
	if (word[0] != '-' || !word[1] || !strcmp(word, "-h"))
		return false;
	if (word[1] == '-')
		return word[2] && !isalpha((uint8_t)word[2]);
	return word[2] || !option_of_code(parser, word[1]);
}

/* Takes them out of @argv, where getopt would read them as options. */
static struct sm_error *take_signed_formulas(struct parser *parser, int *argc, char **argv)
{
	int kept = 1;

	for (int i = 1; i < *argc; i++) {
		if (is_signed_formula(parser, argv[i]))
			SM_TRY(sm_vec_push(&parser->operands, argv[i]));
		else
			argv[kept++] = argv[i];
	}
	argv[kept] = NULL;
	*argc = kept;
	return NULL;
}

static struct sm_error *parse(struct parser *parser, int argc, char **argv)
{
	sm_names *plain = &parser->operands;

	SM_TRY(prepare_getopt(parser));
	if (parser->command->takes_formula)
		SM_TRY(take_signed_formulas(parser, &argc, argv));
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, parser->shorts.data, parser->longs.items, NULL)) != -1;) {
		const struct cli_bound_option *bound = option_of_code(parser, code);

		if (code == PLAIN_ARGUMENT) {
			SM_TRY(sm_vec_push(plain, optarg));
		} else if (code == 'h' || code == LONG_HELP) {
			parser->wants_help = true;
			return NULL;
		} else if (!bound) {
			return refuse(parser, argv[optind - 1]);
		} else {
			SM_TRY(sm_error_prefix(store(parser, bound, optarg ? optarg : ""), "--%s",
					       bound->option->name));
			SM_TRY(sm_vec_push(&parser->typed, (struct cli_typed_option){ bound->option, optarg }));
			plain = bound->option->kind == CLI_GREEDY ? field_of(parser, bound) : &parser->operands;
		}
	}
	for (; optind <= argc; optind++)
		SM_TRY(sm_vec_push(&parser->operands, argv[optind]));
	parser->operands.count--; /* argv's final NULL stays behind them */
	return NULL;
}

static void parser_clear(struct parser *parser)
{
	sm_vec_each (bound, &parser->options)
		if (parser->arguments && bound->option->kind >= CLI_REPEATED && bound->option->kind <= CLI_LIST)
			sm_vec_clear((sm_names *)field_of(parser, bound));
		else if (parser->arguments && bound->option->kind == CLI_IDS)
			sm_vec_clear((sm_id_ranges *)field_of(parser, bound));
	free(parser->arguments);
	sm_vec_clear(&parser->options);
	sm_vec_clear(&parser->longs);
	sm_vec_clear(&parser->operands);
	sm_vec_clear(&parser->typed);
	sm_buf_clear(&parser->shorts);
	sm_arena_clear(&parser->arena);
}

struct sm_error *cli_dispatch(const struct cli_command *command, int argc, char **argv, int *status)
{
	SM_SCOPED(parser) parser = { .command = command, .arguments = calloc(1, command->arguments_size + 1) };

	SM_TRY_ALLOC(parser.arguments);
	if (command->init)
		command->init(parser.arguments);
	SM_TRY(cli_list_options(command, &parser.options));
	SM_TRY(parse(&parser, argc, argv));
	if (command->take_typed)
		command->take_typed(parser.arguments, parser.typed);
	return parser.wants_help ? cli_print_help(command) : command->run(parser.arguments, &parser.operands, status);
}
