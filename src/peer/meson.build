sources += files(
  'loopback.c',
  'resolve.c',
  'socket.c',
)
