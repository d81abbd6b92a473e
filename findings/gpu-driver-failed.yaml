id: gpu-driver-failed
group: GPUs
meaning: >-
  An NVIDIA GPU is on the bus, and its driver is missing, stopped, mismatched or has lost it. GPUs
  that are reserved for a guest, or hidden from a container, do not count
shown_by: '`Driver/library version mismatch`; `RmInitAdapter failed`; an error of nvidia-smi'
advice: >-
  Look for `NVRM` lines in dmesg, see that the driver's modules and libraries are of one version,
  and reboot

severity: fault
basis: settings
next: run nvidia-smi on the host, and see whether this GPU is meant for CUDA here

cases:
  mismatch-in-log:
    basis: log
    summary: NVIDIA's libraries and its kernel module differ in version, so CUDA cannot start
    fix: &reboot >-
      reboot if the driver was upgraded since the last boot (plan a maintenance window); in a
      container, take the driver's libraries out of the image
    messages:
      - match:
          - Driver/library version mismatch
          - driver/library version mismatch
          - 'NVRM: API mismatch'
          - system has unsupported display driver / cuda driver combination
          - CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
        means: error
        sample:
          - 'Failed to initialize NVML: Driver/library version mismatch'
          - 'Error 803: system has unsupported display driver / cuda driver combination'
      - match:
          - '^cuInit\(0\) returned 803'
          - 'cudaErrorSystemDriverMismatch'
        means: error
        sample: 'cuInit(0) returned 803'

  lost-in-log:
    basis: log
    summary: the driver has lost a GPU, or cannot use it until it is reset
    explains: [job-failed]
    fix: >-
      look for an Xid in dmesg, and cut the power; if it recurs, reseat or return the card (plan a
      maintenance window)
    messages:
      - match:
          - Unable to determine the device handle for GPU
          - GPU is lost
          - 'NVRM: (?:GPU \S+ )?RmInitAdapter failed'
          - 'NVRM: .*NV_ERR_(?:RESET_REQUIRED|GPU_IS_LOST)'
          - GPU requires reset
        means: error
        sample: 'NVRM: GPU 0000:41:00.0: RmInitAdapter failed! (0x22:0x56:762)'

  crashed:
    basis: log
    summary: the NVIDIA kernel module crashed or hung the kernel
    fix: >-
      reboot, and install a newer driver (plan a maintenance window); if it happens again, send the
      output of nvidia-bug-report.sh to the vendor
    undo: install the earlier driver again, and reboot
    needs: [kernel-oops]
    messages:
      - match: '^RIP: \S+ \[nvidia(?:_uvm|_peermem)?\]'
        sample: 'RIP: 0010:_nv031695rm+0x79/0x940 [nvidia]'

  assertion:
    severity: suspect
    basis: guess
    minor: true
    summary: the NVIDIA kernel module logged a failed assertion, which jobs often survive
    fix: if a job failed at that time, install a newer driver (plan a maintenance window)
    undo: install the former release again
    next: look for an Xid near it in dmesg
    unless: [gpu-xid, went-on]
    messages:
      - match: '(?:nvAssert\w+: )?Assertion failed: .* @ \w+\.c:\d+$'
        sample: 'NVRM: nvAssertFailedNoLog: Assertion failed: status == NV_OK @ mem.c:100'

  not-loaded:
    basis: log
    summary: the NVIDIA kernel module is not running
    fix: >-
      as root, modprobe nvidia, and read what dmesg then says: the module may need building for this
      kernel, signing for Secure Boot, or the open variant (a reboot; plan a maintenance window)
    undo: modprobe -r nvidia
    messages:
      - match:
          - 'NVIDIA-SMI has failed because'
          - 'modprobe: ERROR: could not insert ''nvidia(?:_uvm)?'''
          - 'NVRM: The NVIDIA probe routine (?:failed|was not called)'
          - 'NVRM: installed in this system (?:is not supported|requires)'
        means: error
        sample: "modprobe: ERROR: could not insert 'nvidia': Key was rejected by service"
      - match: 'nvidia-container-cli\S*: initialization error: (?:driver error|nvml error: driver not loaded|load library failed)'
        means: error
        sample: 'nvidia-container-cli: initialization error: nvml error: driver not loaded'

  no-address:
    basis: log
    summary: the firmware or the kernel gave a GPU's BAR no address, so the driver cannot use it
    fix: >-
      turn on Above 4G Decoding in the firmware, or boot with pci=realloc; give a virtual machine a
      larger 64-bit PCI window (a reboot; plan a maintenance window)
    undo: set it as it was, and reboot
    messages:
      - match: 'NVRM: This PCI I/O region assigned to your NVIDIA device is invalid'
        means: error
        sample: 'NVRM: This PCI I/O region assigned to your NVIDIA device is invalid:'

  not-started:
    severity: suspect
    basis: log
    stops_job: true
    summary: CUDA could not start on this host, which points to the driver and not to NCCL
    fix: >-
      look for NVRM lines in dmesg; as root, reload nvidia_uvm, and on an NVSwitch machine start
      nvidia-fabricmanager; a process that forks after it has used CUDA gets the same error, and so does one
      that cannot reach its MPS daemon
    next: run gpupath doctor on that host
    explained_by: [fabric-manager-state, gpu-xid]
    messages:
      - match:
          - "C(?:UDA|uda) failure .*'initialization error'"
          - 'CUDA (?:error|runtime error \(\d+\)) ?: initialization error'
          - CUDA unknown error - this may be due to an incorrectly set up
          - CUDA driver initialization failed
          - 'Unexpected error from cudaGetDeviceCount.*Error (?!(?:34|35|80[2-4]):)\d+:'
          - 'Failed to initialize NVML: (?!Driver/library|Unknown Error|Insufficient)'
          - 'nvml(?:Init|DeviceGetHandleByPciBusId)\w*(?:\(\))? failed: (?!Driver/library)'
        means: error
        sample: "NCCL WARN Cuda failure 'initialization error'"
      - match:
          - '^cuInit\(0\) returned (?:3|999)$'
          - 'nvmlDeviceGet(?:HandleByIndex|Count)\w*\(\d*\) failed: (?!Driver/library)'
        means: error
        sample:
          - 'cuInit(0) returned 999'
          - 'NCCL WARN nvmlDeviceGetHandleByIndex(3) failed: Unknown Error'

  unknown:
    severity: suspect
    basis: log
    stops_job: true
    summary: CUDA returned 'unknown error', which points to the driver or the GPU and not to the program
    fix: >-
      look for an Xid or other NVRM lines in dmesg; if no program can use CUDA, reload nvidia_uvm as
      root. Under WSL, try NCCL_CUMEM_ENABLE=0
    next: run gpupath doctor on that host
    explained_by: [gpu-xid, pcie-bus-error, fabric-manager-state]
    messages:
      - match:
          - 'C(?:UDA|uda) failure .*''unknown error'''
          - 'CUDA (?:error|runtime error \(\d+\)) ?: unknown error'
          - 'CUDA_ERROR_UNKNOWN'
        means: error
        sample: 'NCCL WARN Cuda failure 999 ''unknown error'''

  version-mismatch:
    summary: "{subject} cannot be used: NVIDIA's libraries and its kernel module differ in version"
    fix: *reboot

  lost:
    summary: '{subject} cannot be used: it has fallen off the bus'
    fix: >-
      look for Xid 79 in dmesg, and cut the power; if it recurs, reseat or return the card (plan a
      maintenance window)

  no-driver:
    severity: suspect
    summary: '{subject} cannot be used: the NVIDIA driver is installed and not running'
    fix: >-
      as root, modprobe nvidia; if that fails, build the module for this kernel and reboot (plan a
      maintenance window)
    undo: modprobe -r nvidia

  error:
    severity: suspect
    summary: '{subject} cannot be used: the NVIDIA driver fails'
    fix: >-
      look for NVRM and Xid lines in dmesg; restart a container, and otherwise reboot (plan a
      maintenance window)

  hung:
    summary: the driver did not answer about {subject} in 25 s, as happens when a GPU is faulty
    fix: look for an Xid in dmesg, and reboot (plan a maintenance window)

  no-library:
    severity: suspect
    summary: '{subject} cannot be used: no NVIDIA driver is installed'
    fix: install NVIDIA driver 580 or later, and reboot (plan a maintenance window)

  no-cuda:
    summary: the driver lists GPUs, but CUDA does not start
    fix: >-
      see that libcuda is the driver's own, and look for NVRM lines in dmesg; as root, reload
      nvidia_uvm, or reboot (plan a maintenance window)
    explained_by: [fabric-manager-state]

signs:
  - match: '^Oops: |^BUG: (?:unable to handle|kernel NULL|soft lockup)|^watchdog: BUG: soft lockup|^general protection fault'
    event: kernel-oops
    sample: 'Oops: 0000 [#1] SMP NOPTI'
