sources += files(
  'check_path.c',
  'copy_figure.c',
  'fact.c',
  'from_json.c',
  'measurement.c',
  'pcie.c',
  'record.c',
  'to_json.c',
  'topology.c',
)
