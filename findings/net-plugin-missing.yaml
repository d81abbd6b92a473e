id: net-plugin-missing
group: NCCL's settings
meaning: EFA or Slingshot needs a plugin that is not on the library path
shown_by: No plugin found, with signs of EFA or Slingshot
not_when: The fabric is InfiniBand or RoCE
advice: >-
  Install aws-ofi-nccl or the vendor's plugin, and put its folder on `LD_LIBRARY_PATH` on every node
run: fi_info -l
why: Run it where the job runs. It lists efa or cxi if the plugin has a fabric to use.

severity: suspect
undo: remove what you installed, and restore LD_LIBRARY_PATH

cases:
  logged:
    basis: log
    summary: this fabric needs a plugin, and NCCL found none
    fix: >-
      install aws-ofi-nccl or the vendor's plugin, and put its folder on LD_LIBRARY_PATH on every
      node; the log then says 'NET/OFI Selected Provider'
    next: run fi_info -l, which lists efa or cxi where there is such a fabric

  unloadable:
    basis: log
    summary: NCCL found its network plugin, which could not load {library}
    fix: install {library}, or put its folder on LD_LIBRARY_PATH, on every node
    next: run ldd on libnccl-net.so where the job runs
    unless: [one-node, rdma-used]
    messages:
      - match: 'NET/Plugin ?: .*?\b(?<library>lib(?!nccl)[\w+-]+\.so[.\d]*): cannot open shared object'
        sample: 'NET/Plugin : Plugin load (libnccl-net.so) returned 2 : libfabric.so.1: cannot open shared object file'
        not: 'NET/Plugin : Plugin load (libnccl-net.so) returned 2 : libnccl-net.so: cannot open shared object file'

  absent:
    basis: settings
    summary: NCCL needs a plugin for {fabric}, and none is on the library path
    fix: install aws-ofi-nccl, and put its folder on LD_LIBRARY_PATH
    next: look for 'NET/OFI Selected Provider' in a job's log

signs:
  - match: 'Error: network \S.* not found|Failed to initialize any NET plugin'
    event: no-such-network
    means: error
    sample: 'NCCL WARN Error: network AWS Libfabric not found.'
