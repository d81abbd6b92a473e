sources += files(
  'hwloc_xml.c',
  'nccl_xml.c',
  'xml.c',
)
