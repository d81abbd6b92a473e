sources += files(
  'buffer.c',
  'device.c',
  'driver.c',
  'kernel.c',
)

subdir('kernels')
