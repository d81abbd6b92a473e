id: tests-without-mpi
group: Logs and other tools' output
meaning: Each process of nccl-tests ran alone
shown_by: Tables that overlap, or one rank where several were launched
not_when: The tests ran one after another
advice: Run `make clean`, and then `make MPI=1` with the MPI that launches it

severity: fault
basis: log
fix: make clean, and then make MPI=1 with the MPI that launches it

cases:
  overlap:
    summary: each process ran a test of its own, so nothing between them was measured
    events: [runs-overlap]

  one-rank:
    summary: several processes were launched, and the test counts only one
    events: [ranks-missing]
