id: below-healthy-range
group: Tests
meaning: The path itself is the bottleneck, at over 10% below what healthy machines reach
shown_by: A large size, or nvbandwidth's best, at under 60% of what healthy machines reach
not_when: The files do not show the links, and the rate is normal for some PCIe slot
advice: Fix any other finding first. If there is none, check the slot and the cable
run: gpupath check
why: It measures the machine's paths at large sizes, and names the bottleneck of each.

severity: suspect
basis: guess
explained_by: [socket-fallback, ib-disabled-by-env, spark-one-half, gdr-unavailable,
               p2p-disabled-by-env, p2p-unsupported, topo-file-wrong, acs-redirect,
               numa-remote-memory, roce-congestion, gpu-nic-far, relaxed-ordering-off,
               forced-tuning]

cases:
  hop:
    basis: test
    summary: the path is slower than on healthy machines, whatever the test's settings
    fix: >-
      fix any other finding on this path first; if there is none, try another slot or cable (power
      off; plan a maintenance window)
    next: compare with a machine of the same type, and run gpupath doctor as root at both ends
    explained_by: [roce-congestion, retransmits, link-errors, other-traffic, pcie-replays, gpu-busy,
                   gpu-clocks-limited, numa-remote-memory, acs-redirect, iommu-translation]

  table:
    summary: &table-summary >-
      the best result is {rate}, where healthy machines reach {healthy} or more
    fix: &table-fix >-
      fix any other finding first; if there is none, check the slot and the cable (power off; plan
      a maintenance window)
    next: run gpupath doctor as root on each host

  collective:
    summary: *table-summary
    fix: >-
      fix any other finding first; if there is none, look in NCCL's log for the transport that it
      took
    next: rerun with NCCL_DEBUG=INFO
    platforms:
      own-job:
        next: &doctor run gpupath doctor as root on each host
      info-log:
        next: *doctor

  any-gpu:
    summary: the best copy to or from the host is {rate}, which is slow for any GPU
    fix: *table-fix
    next: run nvidia-smi -q during a copy, which shows the link

  any-nic:
    summary: DeepEP reaches {rate} over RDMA, which is slow for a GPU with a NIC of its own
    fix: >-
      give each GPU the NIC beside it, with NVSHMEM_ENABLE_NIC_PE_MAPPING=1 and NVSHMEM_HCA_LIST; on
      RoCE, set NVSHMEM_IB_TRAFFIC_CLASS to the lossless class
    undo: set those variables as they were
    next: run nvidia-smi topo -m, which shows whether GPUs share a NIC
