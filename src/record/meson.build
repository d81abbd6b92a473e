sources += files(
  'check_path.c',
  'copy_figure.c',
  'copy_tally.c',
  'events.c',
  'fact.c',
  'from_json.c',
  'measurement.c',
  'pcie.c',
  'record.c',
  'series.c',
  'to_json.c',
  'topology.c',
)
