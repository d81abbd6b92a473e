sources += files(
  'loopback.c',
  'perftest.c',
  'perftest_messages.c',
  'resolve.c',
  'socket.c',
)
