id: port-not-active
group: RDMA ports
meaning: A port that is needed is down, no port is active, or a port has no subnet manager
shown_by: >-
  A needed port is down, all are, or one is initializing; `No device found` where no port is active
not_when: Other ports are active, and this one has no cable or serves no GPU
advice: >-
  Check the cable and the switch's port, and bring the interface up. On InfiniBand, start a subnet
  manager if the fabric has none
run: ibstat
why: >-
  Run it on the host, outside any container. It shows whether there is an active RDMA port to use.

severity: suspect
basis: settings
fix: >-
  check the cable and the switch's port, and that the interface is up; mlxlink -d {subject} tells
  why a link does not train
next: see whether anything is meant to use this port

cases:
  asked-for:
    severity: fault
    basis: log
    confirms: true
    summary: the port that the test asked for is not active
    fix: check the cable and the switch's port; on InfiniBand, that a subnet manager runs
    messages:
      - match: ^Port number \d+ state is
        event: port-down
        means: error
        sample: Port number 1 state is Down

  went-down:
    basis: log
    summary: a port went down while the job ran
    fix: check the cable and the switch's port; mlxlink tells why a link drops
    next: look in dmesg for when the link went down and up
    messages:
      - match:
          - '(?:NET/IB ?: \S+ )?Got (?:non-fatal )?async (?:event|error|error event) ?: port error'
          - 'Worker: Received context async event port error'
          - IB Async event on \S+ port error
        sample: 'NCCL WARN NET/IB : mlx5_0:1 Got async event : port error'

  passed-over:
    basis: log
    summary: Mooncake has no RDMA device, because the port of {device} is not active
    fix: check the cable and the switch's port; on InfiniBand, that a subnet manager runs
    next: run ibstat {device}
    needs: [device-not-opened]
    explains: [rdma-device-not-visible]
    messages:
      - match: 'Device (?<device>\S+) (?:port not active|has no active ports)'
        sample: 'rdma_context.cpp:433] Device mlx5_3 port not active'

  module:
    severity: suspect
    basis: log
    summary: >-
      a NIC reported an error of its cable or transceiver: {reason}
    fix: check the airflow, and reseat or replace the cable or transceiver
    next: read the module with mlxlink -m
    messages:
      - match: '(?:\w+:\d+:\(pid \d+\): )?Port module event\[error\]: module \d+, Cable error, (?<reason>.*)'
        sample: 'mlx5_core 0000:41:00.0: Port module event[error]: module 0, Cable error, High Temperature'

  none-found:
    basis: log
    confirms: true
    summary: NCCL found no RDMA device because no port is active
    fix: >-
      check the cable and the switch's port, and that the interface is up; on InfiniBand, that a
      subnet manager runs
    next: run mlxlink -d DEVICE as root, which tells why a link does not train
    unless: [one-node, rdma-used, ib-disabled-by-env, net-plugin-missing, net-plugin-broken,
             no-verbs-library]
    replaces: [unused-port-down]

  not-found:
    basis: log
    confirms: true
    unless: [one-node, rdma-used, ib-disabled-by-env, net-plugin-missing, net-plugin-broken,
             no-verbs-library]

  on-path:
    severity: fault
    summary: '{subject} is down, and the test needs it'

  named:
    severity: fault
    summary: '{subject} is down, and NCCL_IB_HCA names it'

  only-rail:
    severity: fault
    summary: '{subject} is down, and its GPU has no other NIC beside it'

  all-down:
    summary: '{subject} is down, and the machine has no active port'

  interface:
    basis: guess
    summary: '{subject} may be down: its interface is, and no port is seen to be active'
    next: run ibstat, which shows the port's own state

  has-link:
    summary: '{subject} is down, although it has a link'

  polling:
    summary: '{subject} is down, and waits for a link'

  unmanaged:
    summary: '{subject} has a link, but no subnet manager has activated it'
    fix: >-
      start the subnet manager on the switch, or opensm on one host, and enable it there to survive
      a reboot; first make sure that the fabric has none, since a second can take over and reroute
      it
    undo: stop and disable it
