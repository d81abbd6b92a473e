driver_placeholder = shared_library('cuda-real', 'placeholder.c')

shared_library(
  'cuda', 'shim.c',
  soversion: '1',
  dependencies: cc.find_library('dl', required: false),
  link_args: ['-Wl,--no-as-needed', '-Wl,--enable-new-dtags', driver_placeholder.full_path()],
  link_depends: driver_placeholder,
)
