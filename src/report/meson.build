sources += files(
  'csv.c',
  'markdown.c',
  'page.c',
  'path_name.c',
  'printable.c',
  'report.c',
  'section.c',
  'table.c',
  'text.c',
)
