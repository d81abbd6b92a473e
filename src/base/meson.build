sources += files(
  'crew.c',
  'error.c',
  'file.c',
  'host_memory.c',
  'interrupt.c',
  'json.c',
  'library.c',
  'number_set.c',
  'pattern.c',
  'stats.c',
  'text.c',
  'units.c',
)
