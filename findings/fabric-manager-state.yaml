id: fabric-manager-state
group: GPUs
meaning: A GPU has not joined the NVSwitch fabric
shown_by: A CUDA failure in `nvls.cc`; `system not yet initialized`; the `Fabric` block
not_when: Memory ran out
advice: >-
  Install the nvidia-fabricmanager of the driver's version. If it runs, stop it, run `nvidia-smi
  --gpu-reset` and start it again, or reboot
run: nvidia-smi -q 2>&1 | gpupath explain
why: Run it while the GPUs work. It shows their clocks, and the state of the fabric.

severity: suspect
basis: log

cases:
  not-ready:
    confirms: true
    summary: CUDA could not start, as happens on an NVSwitch machine until Fabric Manager runs
    fix: as root, install the nvidia-fabricmanager of the driver's exact version, and start it
    next: run systemctl status nvidia-fabricmanager
    messages:
      - match: system not yet initialized|CUDA_ERROR_SYSTEM_NOT_READY|cudaErrorSystemNotReady
        event: fabric-not-ready
        means: error
        sample: 'CUDA error: system not yet initialized'
        not: what system not yet initialized means
      - match: '^cuInit\(0\) returned 802'
        event: fabric-not-ready
        means: error
        sample: 'cuInit(0) returned 802'

  not-started:
    severity: fault
    summary: Fabric Manager did not start, because its version is not the driver's
    fix: as root, install the nvidia-fabricmanager of the driver's exact version, and start it
    messages:
      - match: "fabric manager NVIDIA GPU driver interface version \\S+ do(?:es)?n't match"
        means: error
        sample: "nv-fabricmanager[41]: fabric manager NVIDIA GPU driver interface version 550.54.15 don't match with driver version 550.90.07."

  no-switch:
    summary: Fabric Manager found no NVSwitch to manage
    fix: >-
      on a machine without NVSwitches none is needed, so disable the service; otherwise pass the
      switches into the guest, and from B200 on install nvlsm and load ib_umad
    undo: enable it again
    next: look for NVIDIA bridges in lspci
    messages:
      - match: request to query NVSwitch device information from NVSwitch driver failed
        sample: 'nv-fabricmanager[41]: request to query NVSwitch device information from NVSwitch driver failed with error:WARNING Nothing to do'

  stopped:
    summary: Fabric Manager is not running, and GPUs behind an NVSwitch cannot work without it
    fix: as root, install the nvidia-fabricmanager of the driver's exact version, and start it
    next: run journalctl -u nvidia-fabricmanager, which says why it stopped
    messages:
      - match:
          - Failed to start (?:nvidia-fabricmanager\.service - )?NVIDIA fabric manager
          - 'nvidia-fabricmanager\.service: (?:Failed with|\w+ process exited)'
          - Job for nvidia-fabricmanager\.service failed
        sample: 'systemd[1]: Failed to start NVIDIA fabric manager service.'

  no-multicast:
    confirms: true
    summary: >-
      NVLink multicast failed, as it does when Fabric Manager is stopped or was restarted without a
      GPU reset
    fix: >-
      as root, stop nvidia-fabricmanager, reset the GPUs and start it again, or reboot, which ends
      every job on the node; NCCL_NVLS_ENABLE=0 only hides it; plan a maintenance window
    next: run nvidia-smi -q, whose Fabric block gives the state
    messages:
      - match: Failed to bind NVLink SHARP|\S*nvls\S* .*NCCL WARN Cuda failure(?!.*(?:operation not permitted|system not yet initialized|out of memory))
        event: nvls-failed
        means: error
        sample: transport/nvls.cc:1 NCCL WARN Cuda failure 1 'invalid argument'
        not: transport/nvls.cc:1 NCCL WARN Cuda failure 2 'out of memory'
      - match: '\S*nvls\.cpp:\d+: non-zero status: (?:1|401|802) '
        event: nvls-failed
        means: error
        sample: 'team_internal_nvls.cpp:250: non-zero status: 401 cuMemMap failed'
      - match:
          - 'non-zero status: (?!2 )\d+ cuMulticast\w+ failed'
          - 'non-zero status: \d+ (?:Create|Mapping|Binding|Subscribing) multicast groups? .*failed'
        event: nvls-failed
        means: error
        sample: 'team_internal.cpp:300: non-zero status: 7 Create multicast groups for UC heap failed for pe 3'
      - match: 'NVRM: .*NV_ERR_FABRIC_STATE_OUT_OF_SYNC'
        event: nvls-failed
        sample: 'NVRM: nvCheckOkFailedNoLog: Check failed: NVLink fabric state cached by the driver is out of sync [NV_ERR_FABRIC_STATE_OUT_OF_SYNC]'

  not-joined:
    basis: settings
    summary: '{subject} has not joined the NVSwitch fabric'
    fix: >-
      as root, stop nvidia-fabricmanager, reset the GPUs and start it again, or reboot, which ends
      every job on the node: plan a maintenance window; its version must be the driver's
    next: see whether gpupath copy runs
