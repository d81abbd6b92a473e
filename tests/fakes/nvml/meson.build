# In a folder of its own, which machines.py puts on LD_LIBRARY_PATH.
shared_library(
  'nvidia-ml', 'nvml.c',
  soversion: '1',
  dependencies: dependency('jansson'),
  include_directories: includes,
)
