sources += files(
  'csv.c',
  'limit_cells.c',
  'markdown.c',
  'not_checked.c',
  'page.c',
  'path_name.c',
  'posters.c',
  'printable.c',
  'report.c',
  'section.c',
  'table.c',
  'text.c',
)
