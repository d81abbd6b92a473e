id: expectation-missed
group: Tests
meaning: The machine, or a node of a cluster, falls short of what [`--expect`](../check.md#expectations) states

severity: fault
basis: test
fix: >-
  keep jobs off this node until the cause is found; the other findings and each result's bottleneck
  may name it
undo: let jobs onto it again

cases:
  machine:
    summary: the expectation for {quantity} is not met

  nodes:
    summary: the expectation for {quantity} is not met on {nodes}
    fix: keep jobs off those nodes until the cause is found; gpupath check on one may name it
    undo: let jobs onto them again

  tests:
    summary: >-
      {quantity} falls short of the expected {expected} in {count} test{s} between nodes that reach it in
      their other tests
    fix: look at the switches and cables between those nodes, and at how the fabric routes them
    undo: ''
