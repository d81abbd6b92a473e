# In a folder of their own, for LD_LIBRARY_PATH and LD_PRELOAD.
shared_library('nvidia-ml', 'nvml.c', soversion: '1', include_directories: test_includes)
shared_library('fake-numa', 'numa.c', dependencies: dependency('hwloc'), include_directories: test_includes)
