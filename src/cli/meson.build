sources += files(
  'command.c',
  'copy.c',
  'doctor.c',
  'foreign_flags.c',
  'help.c',
  'key.c',
  'machine_source.c',
  'nic_options.c',
  'option.c',
  'option_values.c',
  'output.c',
  'peer_options.c',
  'preflight.c',
  'rdma.c',
  'sampling_options.c',
  'serve.c',
  'serve_perftest.c',
  'snapshot.c',
  'terminal.c',
  'topo.c',
)

main = files('main.c')
