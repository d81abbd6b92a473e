id: library-limit
group: RDMA libraries
meaning: The program asked NVSHMEM or DeepEP for more than they were set or built to give
shown_by: '`nvshmem malloc failed`; `No more teams available`; a failed check of DeepEP''s sizes'
advice: Raise the setting that the finding names, or ask for less

severity: fault
stops_job: true
undo: set it as it was

cases:
  heap:
    summary: NVSHMEM's symmetric heap is full
    fix: raise NVSHMEM_SYMMETRIC_SIZE on every rank, or allocate less
    explained_by: [gpu-out-of-memory, gpu-memory-registration, bar1-small]
    messages:
      - match: 'nvshmem malloc failed \(hint'
        means: error
        sample: 'mem_heap.cpp:nvshmem_malloc:1620: nvshmem malloc failed (hint: check if total allocation has exceeded'

  teams:
    summary: NVSHMEM has run out of teams
    fix: raise NVSHMEM_MAX_TEAMS on every rank, or destroy teams that are no longer used
    messages:
      - match: '(?:non-zero status: \d+ )?No more teams available'
        means: error
        sample: 'team_internal.cpp:1234: non-zero status: 2 No more teams available (max = 32)'

  tokens:
    summary: a batch has more tokens than DeepEP's buffer was made for
    fix: raise num_max_dispatch_tokens_per_rank, or use smaller batches
    messages:
      - match: '(?:\w+Error: (?:Failed: )?)?Assertion (?:error|exception) .*<= num_max_(?:dispatch_)?tokens_per_rank'
        means: error
        sample: 'RuntimeError: Failed: Assertion error deep_ep.cpp:1105 ''x.size(0) <= num_max_dispatch_tokens_per_rank'''

  buffer:
    summary: DeepEP's buffers are too small for these chunks and this number of ranks
    fix: >-
      raise num_nvl_bytes, num_rdma_bytes and the Config's receive sizes, or send smaller chunks
    messages:
      - match: '(?:\w+Error: (?:Failed: )?)?Assertion (?:error|exception) .*(?:_chunked_recv_tokens|<= num_(?:nvl|rdma)_bytes)'
        means: error
        sample: 'Assertion error internode.cu:1713 ''num_max_nvl_chunked_recv_tokens / num_rdma_ranks > 4'''
      - match: '(?:\w+Error: (?:Failed: )?)?Assertion (?:error|exception|failed:) .*<= num_(?:[cg]pu_)?buffer_bytes'
        means: error
        sample: 'Assertion exception (buffer.hpp:90): num_max_session_bytes <= num_buffer_bytes'

  shape:
    summary: DeepEP has no kernel for this hidden size or this number of ranks
    fix: use a size that DeepEP's launch.cuh lists, or add it there and build DeepEP again
    undo: ''
    messages:
      - match:
          - '(?:\w+Error: (?:Failed: )?)?Assertion (?:error|exception) .*"Unsupported (?:hidden|ranks|RDMA ranks)'
          - 'AssertionError: Unsupported number of EP ranks'
        means: error
        sample: 'RuntimeError: Failed: Assertion error internode_ll.cu:391 ''false and "Unsupported hidden"'''

  ranks:
    summary: DeepEP's kernels between nodes need 8 ranks on each node, and at least two nodes
    fix: start 8 ranks on each node, or use the low-latency kernels, which take any number
    undo: ''
    messages:
      - match: '(?:\w+Error: (?:Failed: )?)?Assertion (?:error|exception|failed:) .*num_ranks [%<>]=? \w*NUM_MAX_NVL_PEERS'
        means: error
        sample: 'RuntimeError: Failed: Assertion error deep_ep.cpp:32 ''num_ranks > NUM_MAX_NVL_PEERS or low_latency_mode'''

  constant:
    summary: the job exceeds {limit}, which was fixed when DeepEP was built
    fix: ask for less, or raise that constant in DeepEP's source and build it again
    messages:
      - match: '(?:\w+Error: (?:Failed: )?)?Assertion (?:error|exception|failed:) .*(?<!num_ranks) <= (?<limit>kNumMax\w+|\w*NUM_(?:MAX|WORKSPACE)_\w+)'
        means: error
        sample: 'RuntimeError: Failed: Assertion error internode_ll.cu:390 ''num_topk <= kNumMaxTopK'''

  blocks:
    summary: a kernel needs more blocks at once than this GPU has room for
    fix: >-
      ask for fewer SMs, or use a release that checks how many the GPU has; under MPS or MIG, give
      the process the whole GPU
    undo: ''
    messages:
      - match: '.*too many blocks in cooperative launch'
        means: error
        sample: 'RuntimeError: Failed: CUDA error internode_ll.cu:341 ''too many blocks in cooperative launch'''
sources:
  - https://github.com/NVIDIA/nvshmem
  - https://github.com/deepseek-ai/DeepEP
