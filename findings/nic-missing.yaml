id: nic-missing
group: Placement
meaning: A machine has fewer RDMA ports than its model should have

severity: suspect
basis: settings
summary: this {platform} has {ports} ports for its GPUs, and not {expected} ({source})
fix: >-
  attach or pass in the missing NIC; if lspci on the host does not show it, reseat it (power off;
  plan a maintenance window) or ask the provider for another machine
next: look for the NIC in lspci, and for its errors in dmesg
unless: [port-not-active, link-rate-low, gpu-nic-far/stranded]
