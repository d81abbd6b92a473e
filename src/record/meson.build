sources += files(
  'fact.c',
  'from_json.c',
  'measurement.c',
  'record.c',
  'to_json.c',
)
