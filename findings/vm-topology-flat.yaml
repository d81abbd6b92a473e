id: vm-topology-flat
group: Placement
meaning: A virtual machine hides which NIC is beside which GPU
shown_by: >-
  A guest in which no NIC is beside a GPU; eight GPUs with `PHB` to their nearest NIC; a log in which
  devices have no PCIe port above them
not_when: Channels have `GDRDMA`
run: NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET,GRAPH JOB 2>&1 | gpupath explain
why: It shows each rank's transport and NICs, and which rank failed first.

severity: suspect
basis: settings
summary: >-
  this virtual machine shows no NIC beside any GPU, so NCCL cannot pair them by distance and does
  not use GPUDirect
fix: >-
  set NCCL_TOPO_FILE to the provider's file for this type of machine, or have the hypervisor mirror
  the host's PCIe tree (a restart of the guest; plan a maintenance window)
undo: unset NCCL_TOPO_FILE
next: >-
  look for GDRDMA on the channels in NCCL's log: a provider's plugin may supply
  the file itself
cleared_by: [no-network, gpudirect-used]

cases:
  listed:
    basis: settings

  provided:
    severity: harmless
    summary: >-
      this virtual machine shows no NIC beside any GPU, and the provider's plug-in tells NCCL where
      they are
    fix: ''

  logged:
    basis: guess
    unless: [efa, no-rdma-device]
    needs: [gdr-too-far, nic-behind-cpu]
    messages:
      - match:
          - 'Topology detection : could not read /sys/devices/pci[\w:]+/[\w:.]+/\.\./max_link_speed'
          - '\+ PCI\[[\d.]+\] - PCI/\S+ \((?:104c8232|1b36000[1ce])'
        sample:
          - 'Topology detection : could not read /sys/devices/pci0000:00/0000:00:05.0/../max_link_speed, ignoring'
          - NCCL INFO + PCI[0.2] - PCI/0-21000 (104c823200000000)

  root-bus:
    basis: guess
    needs: [nic-on-root-bus]
    messages:
      - match: '^(?:0000:)?00:[0-9a-f]{2}\.0 (?:3D|VGA compatible) controller(?: \[\w+\])?: NVIDIA'
        sample: '00:06.0 3D controller: NVIDIA Corporation Device 2330 (rev a1)'
        not: '18:00.0 3D controller: NVIDIA Corporation Device 2330 (rev a1)'

signs:
  - match: '^(?:0000:)?00:[0-9a-f]{2}\.0 \w+ controller(?: \[\w+\])?: Mellanox'
    event: nic-on-root-bus
    sample: '00:05.0 Infiniband controller: Mellanox Technologies MT2910 Family [ConnectX-7]'
  - match: 'Pattern \d, crossNic \d, nChannels [1-9]\d*, \w+ \S+ type \w+/(?:PHB|SYS)'
    event: nic-behind-cpu
    sample: Pattern 4, crossNic 0, nChannels 2, bw 12.000000/12.000000, type NVL/PHB, sameChannels 1
    not: Pattern 4, crossNic 0, nChannels 2, bw 12.000000/12.000000, type NVL/PIX, sameChannels 1
