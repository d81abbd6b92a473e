sources += files(
  'describe.c',
)
