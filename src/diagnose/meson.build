sources += files(
  'diagnose.c',
  'rules/direct_route.c',
  'rules/failed_transfers.c',
  'rules/shared_gpu.c',
  'rules/socket_fallback.c',
)
