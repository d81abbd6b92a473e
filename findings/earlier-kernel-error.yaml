id: earlier-kernel-error
group: Logs and other tools' output
meaning: The kernel's log shows that an earlier job's process crashed on a GPU or ran out of memory
shown_by: Xid 13, 31, 43, 45 or 69, or the OOM killer's message, dated more than two days before the job's first error
not_when: Either file has no dates; `dmesg -T` prints them
advice: None is needed for this job

severity: harmless
summary: the kernel stopped a process days before this job's first error, so that is not taken as the cause
