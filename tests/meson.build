test_includes = include_directories('.')
cmocka = dependency('cmocka')

# Each is unit/test_NAME.c, which test_units.py runs in an empty folder.
units = [
  'crew_threads',
]

foreach name : units
  executable(
    'test_' + name, 'unit' / 'test_' + name + '.c',
    dependencies: [core, cmocka],
    include_directories: test_includes,
  )
endforeach
