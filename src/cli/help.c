#include "cli/help.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define HELP_COLUMN 28
#define LINE_WIDTH 80
#define LONGEST_CHOICES 60

const char help_usual_statuses[] =
    "0 no fault found; 1 a fault, such as wrong bytes; 2 bad command "
    "line or unreadable input; 3 could not run; 130 interrupted.";

/* The cursor is at `column`, and no word begins before `indent`. */
static void print_wrapped(const char *text, int column, int indent)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", MAX(indent - column, column > 0), "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *text)
{
    int column = printf("  %s", term);

    if (column > HELP_COLUMN - 2) {
        putchar('\n');
        column = 0;
    }
    print_wrapped(text, column, HELP_COLUMN);
}

static void print_statuses(const char *statuses)
{
    putchar('\n');
    print_wrapped(statuses ? statuses : help_usual_statuses, printf("Exit status:"), 0);
}

const char *help_of_option(const struct command *command, const struct option *option)
{
    for (const struct wording *each = command->wording; each && each->option; each++)
        if (strcmp(each->option, option->name) == 0)
            return each->help;
    return option->help;
}

struct option_term help_option_term(const struct option *option)
{
    struct option_term term = {""};
    g_autoptr(GString) choices = g_string_new(NULL);

    if (option->letter)
        TEXT_SET(term.text, "-%c, ", option->letter);
    TEXT_APPEND(term.text, "--%s", option->name);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        g_string_append_printf(choices, "%s%s", i ? "|" : "", option->choices[i]);
    if (option->argument)
        TEXT_APPEND(term.text, " %s",
                    choices->len && choices->len <= LONGEST_CHOICES ? choices->str
                                                                    : option->argument);
    return term;
}

static void print_option(const struct command *command, const struct option *option)
{
    const char *help = help_of_option(command, option);

    if (!help)
        return;
    g_autofree char *term =
        g_strdup_printf("%s%s", option->letter ? "" : "    ", help_option_term(option).text);
    print_entry(term, help);
}

static bool has_help(const struct command *command, const struct option *options)
{
    while (options->name && !help_of_option(command, options))
        options++;
    return options->name;
}

void help_for_command(const struct command *command, const struct option_group *groups)
{
    printf("Usage: gpupath %s [OPTION]...%s%s\n\n", command->name, *command->operands ? " " : "",
           command->operands);
    print_wrapped(command->description, 0, 0);
    for (; groups->options; groups++) {
        if (groups->title && has_help(command, groups->options))
            printf("\n%s:\n", groups->title);
        for (const struct option *option = groups->options; option->name; option++)
            print_option(command, option);
    }
    printf("\nExamples:\n%s", command->examples);
    print_statuses(command->statuses);
}

void help_for_program(const struct command *const *commands)
{
    printf("Usage: gpupath [COMMAND] [OPTION]...\n\n"
           "Measures the paths that data takes to and from a GPU. With no command, it runs\n"
           "%s.\n\nCommands:\n",
           commands[0]->name);
    for (; *commands; commands++)
        print_entry((*commands)->name, (*commands)->summary);
    printf("\n'gpupath COMMAND --help' lists a command's options, and 'gpupath --version' says\n"
           "what this build contains.\n");
    print_statuses(NULL);
}
