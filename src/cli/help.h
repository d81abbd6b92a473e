/* Help, made from the command and option tables. */
#pragma once

#include "cli/command.h"

/* `commands` ends in NULL. */
void help_for_program(const struct command *const *commands);
void help_for_command(const struct command *command, const struct option_group *groups);
