id: fleet-differs
group: Clusters
meaning: In a fleet, a node's firmware, driver, links or devices are not those of its peers
advice: Change it to match the others

basis: test

cases:
  from-most:
    severity: fault
    summary: on {nodes}, {difference} as on {agreeing} of {all} nodes of its type
    fix: change it to match the others; gpupath doctor on that node may say how
    undo: if it was a setting or a version, put the former one back

  split:
    severity: suspect
    summary: on {nodes}, {difference} as on {agreeing} of {all} nodes of its type
    next: decide which is right, and make the nodes alike
