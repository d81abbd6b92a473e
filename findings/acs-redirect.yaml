id: acs-redirect
group: PCIe
meaning: ACS sends traffic between two devices of a switch up to the CPU
shown_by: '`ReqRedir+` under `ACSCtl`; a completion with status 4'
not_when: The port is off the path, or `ReqRedir+` is only under `ACSCap`
advice: >-
  On bare metal turn ACS off in the firmware, or run `setpci -s PORT ECAP_ACS+0x6.w=0000` at each
  boot, which removes isolation. In a guest enable ATS on the NIC

severity: suspect
fix: >-
  on bare metal turn ACS off in the firmware's settings, or at each boot with setpci -s PORT
  ECAP_ACS+0x6.w=0000; that removes isolation between devices: plan a maintenance window. In a guest
  enable ATS on the NIC
undo: turn it on again, or reboot after setpci

cases:
  refused:
    basis: log
    confirms: true
    summary: >-
      the NIC was refused access to memory, as happens when ACS or the IOMMU redirects GPUDirect
    next: run lspci -vvv as root
    events: [protection-error]

  refused-there:
    basis: guess
    summary: >-
      the peer's NIC failed a request, as happens when ACS or the IOMMU redirects GPUDirect there
    next: run lspci -vvv as root on the peer
    events: [remote-operation-error]
    unless: [protection-error]

  on-path:
    basis: settings
    summary: ACS on {subject} sends traffic between {gpu} and {peer} up to the CPU and back
    fix: >-
      turn ACS off in the firmware's settings, which takes a reboot; or, as root and until the next
      boot, setpci -s {subject} ECAP_ACS+0x6.w=0000, and likewise for each such port. Either removes
      isolation between devices: plan a maintenance window
    undo: turn it on again in the firmware's settings, or reboot after setpci
    next: compare gpupath write HOST with --mem gpu and --mem host
    platforms:
      guest:
        fix: >-
          a guest needs ACS: have the host's owner enable ATS on the NIC (firmware and a reboot;
          plan a maintenance window)
        undo: disable ATS again

  unplaced:
    basis: guess
    summary: >-
      a port has ACS redirection on; if it lies between a GPU and its peer, their traffic goes up to
      the CPU and back
    next: run lspci -vvv as root, and give all of its output

  hung:
    basis: guess
    summary: the first collective did not finish, as happens when ACS redirects peer access over PCIe
    next: see whether it runs with NCCL_P2P_DISABLE=1, and then run gpupath doctor as root
    explains: [rank-late]
