id: library-version-issue
group: RDMA libraries
meaning: NVSHMEM, DeepEP, UCX, NIXL, GDRCopy or rdma-core does not match what it was built for
shown_by: A message about versions; a symbol, a library or a plugin that is missing
advice: >-
  Load the release that the program was built with, on every node, or build it again. Python
  packages often bring a second copy
run: LD_DEBUG=libs JOB 2>&1 | grep 'calling init'
why: It shows which copy of each library is loaded.

severity: fault
fix: >-
  load the release that the program was built with, on every node, or build it again; look for a
  second copy among Python's packages and in LD_LIBRARY_PATH
undo: install the former release again
next: run it with LD_DEBUG=libs, which shows each library that is loaded

cases:
  nvshmem:
    summary: the parts of NVSHMEM that were loaded are of different releases
    messages:
      - match:
          - NVSHMEM (?:device library )?version .*does not match with NVSHMEM host
          - \w+ bootstrap version \(\d+\) is not compatible
          - NVSHMEM provided an incompatible version
          - UID Bootstrap versions not compatible
        means: error
        sample: NVSHMEM device library version does not match with NVSHMEM host library version

  nccl:
    summary: the program was built for another NCCL than the one that was loaded
    messages:
      - match:
          - NCCL library is (?:too old|not backwards compatible)
          - 'Cannot [a-z ]+: nccl\w+_t argument must be initialized via'
          - Duplicate NCCL runtime found
          - 'Invalid NCCL versions: '
          - NCCL_VERSION_CODE == nccl_runtime_version
        means: error
        sample: 'AssertionError: Duplicate NCCL runtime found in the current system: a and b'

  symbol:
    summary: a library lacks a function that the program was built to use
    unless: [nccl-version-issue]
    messages:
      - match:
          - '(?:\w+Error|symbol lookup error): \S+ undefined symbol: _*(?:nvshmem|mlx5dv_|ibv_|efadv_|uc[pst]_|gdr_|doca_|nccl(?:DevComm|Gin|CommQuery|CommWindow|Team))'
          - '\w+Error: \S*(?:deep_ep|nvshmem|nixl|mooncake)\S*: undefined symbol'
        means: error
        sample: 'ImportError: /opt/deep_ep_cpp.so: undefined symbol: nvshmemi_init_thread'
      - match:
          - version .(?:MLX5|IBVERBS|EFA|FABRIC|NVSHMEM|RDMACM)[\w.]*' not found
          - version (?:MLX5|IBVERBS|EFA|FABRIC|NVSHMEM|RDMACM)[\w.]* not defined in file
        means: error
        sample: "/lib/libmlx5.so.1: version `MLX5_1.24' not found (required by a.so)"

  not-found:
    stops_job: true
    summary: a library or a plugin of the release that the program was built with was not found
    messages:
      - match:
          - '(?:libnvshmem|nvshmem_bootstrap|nvshmem_transport|libdoca|libnixl)\S*: cannot open shared object file'
          - Bootstrap unable to load '
          - Unable to open the \S+ transport
        means: error
        sample: 'ImportError: libnvshmem_host.so.3: cannot open shared object file: No such file or directory'
      - match: '(?:\w+Error|error while loading shared libraries): lib(?:nccl|mpi|cudart|uc[pst]|fabric|gdrapi|mlx5)\.so\S*: cannot open shared object file'
        means: error
        sample: './all_reduce_perf: error while loading shared libraries: libmpi.so.40: cannot open shared object file'

  no-backend:
    stops_job: true
    summary: the program asked for a back end that this build of its library lacks, or cannot load
    fix: install a build that has it; for NIXL, check NIXL_PLUGIN_DIR, and run ldd on the plugin
    messages:
      - match:
          - 'createBackend: unsupported backend '''
          - '[\w.]*Error: Distributed package doesn''t have (?:NCCL|MPI) built in'
        means: error
        sample:
          - 'E0312 10:21:07.120345 2210 nixl_agent.cpp:76] createBackend: unsupported backend ''UCX'''
          - 'RuntimeError: Distributed package doesn''t have NCCL built in'

  no-nvshmem:
    summary: DeepEP was built without NVSHMEM, which its kernels for several nodes need
    fix: install NVSHMEM, and build DeepEP again with NVSHMEM_DIR set
    undo: ''
    messages:
      - match: Assertion (?:error|exception) .*NVSHMEM is disabled? during compilation
        means: error
        sample: "RuntimeError: Failed: Assertion error deep_ep.cpp:1 'false and \"NVSHMEM is disabled during compilation\"'"

  architecture:
    summary: DeepEP was not built for this GPU
    fix: build it again, with this GPU's compute capability in TORCH_CUDA_ARCH_LIST
    undo: ''
    messages:
      - match: 'CUDA error \S*(?i:deep_?ep|csrc/kernels)\S* ''(?:named symbol not found|no kernel image)'
        means: error
        sample: "RuntimeError: Failed: CUDA error DeepEP/csrc/kernels/layout.cu:128 'named symbol not found'"

  no-code:
    stops_job: true
    summary: the program, or a library of it, was not built for this GPU
    fix: >-
      install a build for this GPU's compute capability, or build it with that in TORCH_CUDA_ARCH_LIST
    unless: [nccl-version-issue]
    messages:
      - match:
          - '^(?!.*(?:Cuda failure|(?i:deep_?ep)|csrc/kernels)).*(?:[Ee]rror|failed).* no kernel image is available'
          - 'cudaErrorNoKernelImageForDevice'
          - 'CUDA_ERROR_NO_BINARY_FOR_GPU'
        means: error
        sample: 'RuntimeError: CUDA error: no kernel image is available for execution on the device'
        not: 'NCCL WARN Cuda failure 209 ''no kernel image is available'''

  no-kernels:
    severity: suspect
    summary: NVSHMEM cannot reach its own symbols on the GPU, as happens when it was not built for this GPU
    fix: install or build an NVSHMEM for this GPU's compute capability and this version of CUDA
    explains: [job-failed]
    messages:
      - match: Unable to access (?:ibgda )?device state
        sample: 'init_device.cu:nvshmemi_get_mem_handle:120: Unable to access device state. 13'

  gdrcopy:
    summary: GDRCopy's library and its kernel module are of different releases
    fix: install the same release of libgdrapi and gdrdrv, also in a container
    messages:
      - match:
          - The minimum required gdrdrv driver version
          - gdrdrv driver requires libgdrapi version
        means: error
        sample: 'ERR: The minimum required gdrdrv driver version is 2.0 but the current gdrdrv version is 1.3'

  ucx:
    severity: suspect
    summary: UCX, or a plugin, is of another release than the program was built for
    cleared_by: [went-on]
    messages:
      - match:
          - UCP (?:API )?version is incompatible
          - Plugin API version mismatch
          - UCX version is \S+ which is less than
          - \S* ?unsupported address version
          - '[Ff]ailed to unpack (?:remote )?address, invalid'
        sample: 'ucp_context.c:1849 UCX WARN UCP API version is incompatible: required >= 1.17, actual 1.15.0'

  new-link:
    summary: this UCX is older than the port's link speed, and does not know it
    fix: install a newer UCX, also where MPI brings its own
    stops_job: true
    messages:
      - match: 'Invalid active_(?:speed|width) on \S+ \d+'
        means: error
        sample: 'ib_iface.c:206 UCX ERROR Invalid active_speed on mlx5_0:1: 128'

  kernel:
    severity: suspect
    summary: rdma-core made a call that the kernel's driver does not know
    fix: use the rdma-core that belongs to the host's driver, also in a container
    events: [call-unknown]

  address-handle:
    severity: suspect
    summary: IBGDA could not make an address handle; NVSHMEM 3.4.5 leaves a part of its request unset
    fix: try another release of NVSHMEM, and build against it
    messages:
      - match: '\S*ibgda\.cpp:2234: NULL value'
        sample: 'ibgda/ibgda.cpp:2234: NULL value Unable to create ah.'

  alignment:
    severity: suspect
    summary: this driver pins only whole GPU pages, and an older GDRCopy asks for parts
    fix: install a recent GDRCopy
    replaces: [gpu-lacks-gpudirect/not-pinned]
    messages:
      - match: Invalid argument in nv_p2p_get_pages, ?address or length are not aligned
        sample: 'NVRM: Invalid argument in nv_p2p_get_pages,address or length are not aligned address=0x1000'

  queues:
    severity: suspect
    summary: >-
      DeepEP does not find the queue pairs that it asked NVSHMEM for, as happens when their releases
      do not match or IBGDA did not start
    fix: >-
      build DeepEP against the NVSHMEM that it loads, in a release that its README names; set
      num_qps_per_rank to the number of local experts or more
    unless: [ibgda-failed]
    messages:
      - match: 'Assertion failed: \S+ condition: ibgda_get_state\(\)->num_rc_per_pe'
        means: fatal
        sample: 'Assertion failed: internode_ll.cu:131, condition: ibgda_get_state()->num_rc_per_pe >= num_local_experts'
