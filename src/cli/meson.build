sources += files(
  'command.c',
  'copy.c',
  'foreign_flags.c',
  'help.c',
  'key.c',
  'nic_options.c',
  'option.c',
  'option_values.c',
  'output.c',
  'peer_options.c',
  'rdma.c',
  'sampling_options.c',
  'serve.c',
  'serve_perftest.c',
  'terminal.c',
)

main = files('main.c')
