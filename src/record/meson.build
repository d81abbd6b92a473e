sources += files(
  'fact.c',
  'measurement.c',
  'record.c',
  'to_json.c',
)
