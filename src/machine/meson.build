sources += files(
  'describe.c',
  'numa.c',
  'nvml.c',
)
