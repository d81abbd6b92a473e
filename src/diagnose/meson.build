sources += files(
  'diagnose.c',
  'rules/copy_duplex.c',
  'rules/copy_host.c',
  'rules/copy_peers.c',
  'rules/copy_verdict.c',
  'rules/direct_route.c',
  'rules/failed_transfers.c',
  'rules/shared_gpu.c',
  'rules/socket_fallback.c',
)
