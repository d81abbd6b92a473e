sources += files(
  'crew.c',
  'error.c',
  'file.c',
  'host_memory.c',
  'interrupt.c',
  'json.c',
  'library.c',
  'pattern.c',
  'stats.c',
  'text.c',
  'units.c',
)
