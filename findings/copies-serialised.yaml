id: copies-serialised
group: Tests
meaning: Opposite copies take turns instead of overlapping
shown_by: Each upload starts only when a download ends, or the reverse; the GPU has one copy engine
not_when: A kernel ran between them
advice: >-
  Give uploads and downloads a stream each, with pinned memory, on a GPU that has two copy engines
run: gpupath copy --dir duplex
why: It measures uploads and downloads at the same time, and names the bottleneck.

severity: suspect
basis: test
next: run gpupath copy --dir duplex, to see what overlap would gain

cases:
  listed-engine:
    basis: log
    summary: the GPU has one copy engine, so uploads and downloads must take turns
    fix: use a GPU with two engines, or let a kernel copy one direction through mapped memory
    next: run gpupath copy --dir duplex

  one-engine:
    severity: harmless
    summary: >-
      duplex gains little because the GPU has one copy engine, on which opposite copies take turns
    fix: let a kernel copy at least one direction, as --engine sm does

  took-turns:
    summary: >-
      duplex gains little because opposite copies took turns, although the path can carry both
    next: >-
      unset CUDA_LAUNCH_BLOCKING and CUDA_DEVICE_MAX_CONNECTIONS, and run with no profiler and no
      other process on the GPU

  one-stream:
    summary: >-
      uploads and downloads took turns on one stream, although the link can carry both at once
    fix: &one-stream-fix >-
      give uploads and downloads a stream each, not the default one, with pinned memory and no
      synchronisation between them

  default-stream:
    summary: >-
      uploads and downloads took turns because of the default stream, although the link can carry
      both at once
    fix: *one-stream-fix

  synchronised:
    summary: >-
      uploads and downloads took turns because of a synchronisation between them, although the link
      can carry both at once
    fix: *one-stream-fix

  queued:
    summary: uploads and downloads took turns, although the link can carry both at once
    fix: *one-stream-fix
