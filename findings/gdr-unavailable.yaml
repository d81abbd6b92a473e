id: gdr-unavailable
group: GPUs
meaning: Neither the peer-memory module nor dma-buf lets a NIC reach GPU memory
shown_by: >-
  A host none of whose channels has `GDRDMA`; `GDR 0`, or `gdr="0"` in the XML, where no channel is
  shown
not_when: It is a GB10, or the log shows only this host's sends, and `GDRDMA` only on other hosts' receives
advice: >-
  Run `modprobe nvidia-peermem` on each such host and load it at boot, or use the open driver with
  dma-buf and a recent NCCL

severity: suspect
basis: log
fix: >-
  as root on every node, modprobe nvidia-peermem, and list it in /etc/modules-load.d to survive a
  reboot; or change to the open kernel modules on Linux 5.12 or later (a reboot; plan a maintenance
  window)
undo: modprobe -r nvidia-peermem, and remove it from that list
next: run gpupath doctor on that host
unless: [gpudirect-used]
platforms:
  efa:
    fix: >-
      install the current EFA software, whose kernel driver reaches GPU
      memory by itself, and set FI_EFA_USE_DEVICE_RDMA=1 on P4d; only some instance types have
      GPUDirect
    undo: install the former release again, and unset the variable
  slingshot:
    fix: >-
      set NCCL_NET_GDR_LEVEL=PHB, and use an aws-ofi-nccl and a
      libfabric that were built with CUDA
    undo: unset it

cases:
  no-interface:
    severity: fault
    summary: >-
      the peer-memory module cannot load, because the RDMA modules that are running lack the
      interface that it needs, or it was built without them
    fix: >-
      loading it again will not help: use dma-buf, which needs the open kernel modules, Linux 5.12
      and NCCL 2.13 or later; or install DOCA-OFED and then the NVIDIA driver again, in that order (a
      reboot; plan a maintenance window)
    undo: install the former packages again, and reboot
    messages:
      - match:
          - '(?:nvidia.peermem|nv_peer_mem): Unknown symbol ib_'
          - '(?:nvidia.peermem|nv_peer_mem): disagrees about'
        means: error
        sample: 'nvidia_peermem: Unknown symbol ib_register_peer_memory_client (err -2)'
      - match: 'could not insert (?:module )?\S*(?:nvidia.peermem|nv_peer_mem)\S*: (?:Invalid|Unknown symbol)'
        means: error
        sample: "modprobe: ERROR: could not insert 'nvidia_peermem': Invalid argument"

  not-built:
    summary: the peer-memory module is not installed for this kernel
    fix: >-
      nv_peer_mem was replaced by nvidia-peermem, which comes with the driver from 470 on: install
      the driver's modules for this kernel, or use dma-buf with the open ones
    undo: remove those packages
    next: run modinfo nvidia-peermem
    messages:
      - match: 'Module (?:nvidia.peermem|nv_peer_mem) (?:not found|does not exist)'
        sample: 'modprobe: FATAL: Module nvidia-peermem not found in directory /lib/modules/6.8.0'

  by-plugin:
    severity: fault
    summary: this instance type has GPUDirect RDMA, and the OFI plugin found it off
    messages:
      - match: NET/OFI GDR disabled on GDR-supported instance type
        means: error
        sample: NCCL WARN NET/OFI GDR disabled on GDR-supported instance type p4d.24xlarge

  ucx:
    basis: guess
    summary: UCX emulates remote access to GPU memory, as it does when the NIC cannot reach that memory
    next: see whether ucx_info -d lists cuda among the memory types of the NIC
    needs: [ucx-gpu-access]
    messages:
      - match: '0\.\.inf[ |]+software emulation[ |]+(?:\d+% on )?(?:[rdu][cd]_|srd)'
        sample: '| 0..inf | software emulation | rc_mlx5/mlx5_0:1 |'
        not: '| 0..inf | software emulation | tcp/eth0 |'

  ucx-lane:
    basis: guess
    summary: UCX cannot register GPU memory with {device}, so it stages the data in host memory
    next: see whether ucx_info -d lists cuda among the memory types of the NIC
    messages:
      - match: 'lane\[\d+\] \S+ md (?<device>mlx5\w+) cannot register cuda memory'
        sample: 'UCX TRACE lane[0] rc_mlx5/mlx5_3:1: md mlx5_3 cannot register cuda memory'

  disabled:
    confirms: true
    summary: &disabled-summary >-
      GPUDirect RDMA is off, so data is staged in host memory, and one such host slows the whole job
    fix: >-
      as root on each such host, modprobe nvidia-peermem and load it at boot too; or use the open
      driver with dma-buf and a recent NCCL
    undo: modprobe -r nvidia-peermem

  module-missed:
    confirms: true
    summary: *disabled-summary
    fix: >-
      nvidia-peermem is loaded but NCCL does not detect it: install NCCL 2.23.4 or later, which
      looks for it in /sys/module
    undo: install the former release again

  staged:
    confirms: true
    summary: *disabled-summary
    fix: >-
      as root on each such host, modprobe nvidia-peermem and load it at boot too; or use the open
      driver with dma-buf and a recent NCCL. If it is loaded, try NCCL_NET_GDR_LEVEL=PHB
    undo: modprobe -r nvidia-peermem, or unset the variable

  no-way:
    severity: fault
    basis: settings
    summary: >-
      NICs cannot reach GPU memory, by the peer-memory module or by dma-buf, so data is staged in
      host memory

  no-module:
    basis: settings
    summary: NICs cannot reach GPU memory unless dma-buf works, so data is staged in host memory
    next: run gpupath doctor on the machine itself

signs:
  - match: GPU Direct RDMA Disabled for HCA
    event: gdr-disabled
    sample: "NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'"
  - match: Connected all rings, use ring PXN \d+ GDR 0
    event: staged-rings
    sample: Connected all rings, use ring PXN 0 GDR 0
    not: Connected all rings, use ring PXN 0 GDR 1
  - match: '(?:\S+ )?inter-node cfg#\d+[ |]+remote memory (?:write|read) .* cuda'
    event: ucx-gpu-access
    sample: '| ucp_context_0 inter-node cfg#1 | remote memory write by ucp_put* from cuda to cuda |'
