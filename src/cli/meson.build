sources += files(
  'command.c',
  'foreign_flags.c',
  'help.c',
  'option.c',
  'option_values.c',
  'output.c',
  'rdma.c',
  'sampling_options.c',
  'terminal.c',
)

main = files('main.c')
