sources += files(
  'diagnose.c',
  'rules/failed_transfers.c',
)
