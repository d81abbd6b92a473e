id: not-ready
group: Tests
meaning: A prerequisite of `doctor --for` is not met. It is a suspect if the library works without it, more slowly
advice: Each has its own fix

severity: suspect
basis: settings
next: make that change, and run the same command again
cases:
  driver:
    summary: CUDA has no GPU to run on
    fix: install NVIDIA's driver, and give a container the GPUs with --gpus all
  old-gpu:
    summary: only a GPU from Volta on can post RDMA itself
  no-port:
    summary: without an active RDMA port, other nodes can be reached only over TCP
    fix: >-
      connect a port, and on InfiniBand start a subnet manager; if the host has one, give the container
      --network host and --device /dev/infiniband
  other-nic:
    summary: a GPU can post only to a ConnectX-4 or later, so on this NIC a CPU must post
    fix: use NVSHMEM without IBGDA (NVSHMEM_IB_ENABLE_IBGDA=0), or GIN's proxy (NCCL_GIN_TYPE=2)
    undo: unset the variable
  atomics:
    summary: NVSHMEM skips a NIC whose firmware lacks masked atomics of 4 and 8 bytes
    fix: >-
      as root on the host, set PCI_ATOMIC_MODE with mlxconfig to a mode that has extended atomics (a
      reboot; plan a maintenance window)
    undo: set its former value again
  nic-name:
    summary: NVSHMEM takes only NICs whose names contain 'mlx5', unless it is told another prefix
    fix: use NVSHMEM 3.4 or later, and set NVSHMEM_HCA_PREFIX to how the names begin, such as ibp
    undo: unset the variable
  no-verbs:
    summary: no RDMA library can run without libibverbs
    fix: install libibverbs1 and ibverbs-providers, or rdma-core, where the job runs
    undo: remove those packages
  closed:
    summary: the job cannot reach the NIC's device files
    fix: check who may use /dev/infiniband, and that ib_uverbs is loaded
    platforms:
      container:
        fix: start the container with --device /dev/infiniband --cap-add IPC_LOCK --ulimit memlock=-1
        undo: start it as before
  memlock:
    summary: too little memory may be locked for a NIC's queues
    fix: set memlock to unlimited in /etc/security/limits.conf, and in the scheduler's daemon
    undo: put the old limit back
    platforms:
      container:
        fix: start the container with --ulimit memlock=-1
        undo: start it as before
  no-devx:
    summary: the NIC's driver does not give this process DevX, through which a GPU's queues are made
    fix: >-
      install DOCA-OFED or a recent rdma-core and firmware, and the same rdma-core in a container.
      For a virtual function, ask the host's owner to allow DevX. GIN works without it only if
      NCCL_GIN_TYPE=2 chooses its CPU proxy
    undo: install the former release again
  no-uar:
    summary: DevX gives this process no doorbell page
    fix: give a container all of /dev/infiniband and --cap-add IPC_LOCK, and if that fails --privileged
    undo: start it as before
  doorbell:
    summary: the GPU may not map the NIC's doorbell, and ringing through the CPU adds latency
    fix: >-
      as root on the host, put 'options nvidia NVreg_EnableStreamMemOPs=1
      NVreg_RegistryDwords="PeerMappingOverride=1;"' in /etc/modprobe.d/nvidia.conf and rebuild the
      initramfs. It takes a reboot (plan a maintenance window), and lets any CUDA program map device
      registers
    undo: remove that line and reboot
    platforms:
      dgx-spark:
        fix: ''
  gpu-memory:
    summary: the NIC cannot reach the GPU's memory
    fix: >-
      as root on the host, modprobe nvidia-peermem, which needs DOCA-OFED and lasts until a reboot; or
      use NVIDIA's open kernel modules on Linux 6.1 or later
    undo: modprobe -r nvidia-peermem
  ring-memory:
    summary: >-
      the NIC can reach data in GPU memory, but not queues there. NVSHMEM then keeps them in host
      memory, and GPUNetIO and GIN's GDAKI fail
    fix: >-
      use Linux 6.1 and rdma-core 44 or later; or as root on the host, modprobe nvidia-peermem,
      which needs DOCA-OFED. For GIN, NCCL_GIN_TYPE=2 chooses the CPU proxy, which keeps no queues
      in GPU memory
    undo: boot the former kernel, modprobe -r nvidia-peermem, or unset the variable
  no-gpudirect:
    summary: this GPU has no GPUDirect RDMA, and no module or setting adds it
    next: use buffers in host memory, or another GPU
  gdrcopy:
    summary: >-
      the GPU cannot ring the doorbell, and this older NVSHMEM needs GDRCopy to ring it from the CPU
    fix: >-
      use NVSHMEM 3.4 or later; or as root on the host, install GDRCopy and modprobe gdrdrv, and give
      a container --device /dev/gdrdrv
    undo: install the former release again, or modprobe -r gdrdrv
  bar1:
    summary: the GPU's BAR1 exposes too little of its memory to NICs, so larger registrations fail
    fix: enable Resizable BAR and Above 4G Decoding in the firmware's settings (a reboot; plan a maintenance window)
    undo: disable them again
  library:
    summary: a library on the library path is too old
    fix: >-
      install a newer one; if the job brings its own, put that folder in LD_LIBRARY_PATH and run
      doctor again
    undo: install the former release again
  variable:
    summary: a variable keeps the library from posting to a NIC
    fix: change or unset it; NCCL also reads /etc/nccl.conf and ~/.nccl.conf
    undo: set it again
  fault:
    summary: another setting of this machine prevents it
    next: run gpupath doctor, which gives its fix
