sources += files(
  'buffer.c',
  'device.c',
  'driver.c',
  'kernel.c',
  'mapping.c',
)

subdir('kernels')
