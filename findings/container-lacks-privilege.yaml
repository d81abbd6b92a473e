id: container-lacks-privilege
group: Containers and limits
meaning: The process lacks a capability or a device file that RDMA needs
shown_by: '`Operation not permitted` or `Permission denied` from verbs or DevX'
advice: >-
  Give the container `--device /dev/infiniband`, `--cap-add IPC_LOCK` and `--ulimit memlock=-1`. Raw
  Ethernet queues need `NET_RAW` too
run: gpupath doctor
why: Run it where the job runs. It shows which NICs this process can open.

severity: suspect
undo: start the container without them

cases:
  verbs:
    summary: the kernel did not allow this process an RDMA call
    fix: >-
      give the container --device /dev/infiniband, --cap-add IPC_LOCK and --ulimit memlock=-1, and
      for raw Ethernet queues --cap-add NET_RAW; outside a container, check who may use /dev/infiniband
    next: run it once as root on the host, or in a privileged container
    events: [call-not-permitted, open-not-permitted]
    messages:
      - match:
          - Device /dev/infiniband/\S+ is not accessible
          - DOCA exception \[DOCA_ERROR_NOT_PERMITTED\]
        sample: 'topology.cpp:70] Device /dev/infiniband/uverbs0 is not accessible for read/write'

  devx:
    summary: DevX gave no doorbell page, as happens in a container that may not use it
    fix: give the container all of /dev/infiniband and --cap-add IPC_LOCK, and if that fails --privileged
    next: run it once in a privileged container
    events: [no-uar]

  other-process:
    summary: the kernel did not let one rank read another's memory
    fix: >-
      give the container --cap-add SYS_PTRACE, and put a node's ranks in one container; or set
      UCX_TLS=^cma and UCX_POSIX_USE_PROC_LINK=n
    undo: start the container as before, or unset the variables
    next: run it with those variables
    messages:
      - match:
          - (?:\S+:\d+ )?process_vm_(?:read|write)v.*Operation not permitted
          - open\(file_name=/proc/\d+/fd/.*Permission denied
          - shmget\(.*Operation not permitted
        means: error
        sample: 'cma_ep.c:81 UCX ERROR process_vm_readv(pid=41 length=8) returned -1: Operation not permitted'
      - match: '(?:\w+Error: (?:Failed: )?)?Assertion .*`pidfd_getfd` failed'
        means: error
        sample: 'RuntimeError: Assertion exception (a.hpp:12): local_fd >= 0 and "`pidfd_getfd` failed"'
