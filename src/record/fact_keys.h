/*
 * The one table of fact keys: identifier, name in the record, unit and meaning, under the subject
 * that they describe. A comment under a key describes its value. `make docs` turns all of it into
 * docs/reference/facts.md.
 */
#pragma once

// clang-format off
#define FACT_KEYS(KEY) \
    /* The program: gpupath */ \
    KEY(FACT_BUILD_VERSION, "build.version", UNIT_TEXT, "version of gpupath") \
        /* On each node of a cluster */ \
    KEY(FACT_BUILD_CUDA, "build.cuda", UNIT_TEXT, "CUDA version of the build") \
    KEY(FACT_BUILD_GPUNETIO, "build.gpunetio", UNIT_TEXT, "origin of the GPUNetIO headers") \
    KEY(FACT_SERVER_GPU, "server.gpu", UNIT_TEXT, "UUID of the GPU that a server used") \
    KEY(FACT_ROUTE_FALLBACK, "route.fallback", UNIT_MAP, "fallback to TCP") \
        /* Why a test took TCP by default: `reason`, `fix`, and of two hosts `peer` */ \
    KEY(FACT_ROUTE_UNANSWERED, "route.unanswered", UNIT_MAP, "probe that got no answer") \
        /* `peer`, `reason` and `fix` */ \
    KEY(FACT_CHECK_BUSY, "check.busy", UNIT_TEXT, "a device that a check left alone") \
        /* The first GPU or port that others were using */ \
    KEY(FACT_CHECK_EXPECTED, "check.expected", UNIT_MAP, "what a check was held to") \
        /* From each name in the `--expect` file to its minimum, or to a list of minimums, \
           greatest first. A route is 0, 1 or 2, and a latency is a maximum */ \
    KEY(FACT_CHECK_INVENTORY, "check.inventory", UNIT_MAP, "what a node has of that") \
        /* In a cluster's run with `--expect`: from each name of a count or a port rate to the \
           node's values, greatest first */ \
    KEY(FACT_CHECK_LEGS, "check.legs", UNIT_FLAG, "the experiments of some results") \
        /* Present, as unreadable, only if a check had no time for its experiments */ \
    KEY(FACT_RUN_CUT_SHORT, "run.cut_short", UNIT_TEXT, "why a run stopped early") \
        /* An interruption, an error, or a GPU that `copy` skipped. Such a record does not show \
           that all is well */ \
    KEY(FACT_RUN_ANONYMIZED, "run.anonymized", UNIT_FLAG, "whether the names are made up") \
        /* `explain` adds it when it reads a cluster's record that was anonymized */ \
    /* A file that `explain` read: input/N */ \
    KEY(FACT_INPUT_FORMATS, "input.formats", UNIT_LIST, "formats of a file") \
        /* Those recognised in it. The evidence names the file */ \
    KEY(FACT_INPUT_UNREAD, "input.unread", UNIT_TEXT, "what was not read") \
        /* Why some or all of it was passed over */ \
    /* What a host's logs report: log */ \
    KEY(FACT_LOG_EVENT, "log.event", UNIT_TEXT, "event in a log") \
        /* The name of a message in `findings/`, or one in `src/record/events.h`, such as \
           `no-rdma-device`. The evidence has the message */ \
    KEY(FACT_LOG_WARNING, "log.warning", UNIT_MAP, "warning in a log") \
        /* The start of NCCL's `message` and, if it is a known one, its `event` */ \
    KEY(FACT_LOG_GROUPS, "log.groups", UNIT_MAP, "parts of a message") \
        /* From an event to what the named groups of its pattern took */ \
    KEY(FACT_LOG_ERROR, "log.error", UNIT_MAP, "error in a log") \
        /* Its `message`, its `role` (`cause`, `status`, `hint`, `effect` or `exit`) and, where \
           known, `fatal`, `root`, `rank`, `host`, `time`, its first `event`, all its `events` \
           and their `groups`. The first few of each role are kept, and the first of each \
           event (of the kernel's, for each day and host). From the 65th file on, the subject is \
           `log/1` and so on */ \
    KEY(FACT_LOG_POSITION, "log.position", UNIT_MAP, "collective at which ranks stood") \
        /* The `ranks`, and either `sequence`, `collective` and `size`, or `enqueued` and \
           `completed`. `group` is the process group; `partial` means that these are not the \
           job's own ranks, or not all */ \
    KEY(FACT_LOG_RANK_HOSTS, "log.rank_hosts", UNIT_MAP, "host of each rank") \
        /* From rank to host, where there is a `log.position` */ \
    KEY(FACT_LOG_PROGRESS, "log.progress", UNIT_COUNT, "where a job went on") \
        /* The line that shows it, after an error */ \
    /* A host's part in an NCCL job: nccl */ \
    KEY(FACT_NCCL_RANKS, "nccl.ranks", UNIT_COUNT, "ranks") \
        /* Of a communicator */ \
    KEY(FACT_NCCL_RANK, "nccl.rank", UNIT_MAP, "a rank's process and GPU") \
        /* Of `rank/N`, for the device list of `gpupath as`: `pid`, `device` and `address` */ \
    KEY(FACT_NCCL_NODES, "nccl.nodes", UNIT_COUNT, "nodes") \
        /* Of a communicator */ \
    KEY(FACT_NCCL_NETWORK, "nccl.network", UNIT_TEXT, "network that NCCL chose") \
        /* As `IB` or `Socket`, whether or not a channel uses it. The OFI plugin's name ends in \
           `over Sockets` if its provider is TCP */ \
    KEY(FACT_NCCL_ROUTE, "nccl.route", UNIT_MAP, "route of a channel") \
        /* `via` (`P2P`, `SHM` or `NET`) and, for the last, `network`, `device`, `gpudirect` \
           and `direction` (`send` or `receive`) */ \
    KEY(FACT_NCCL_DEVICES, "nccl.devices", UNIT_LIST, "NCCL's RDMA devices") \
        /* In the order of their numbers */ \
    KEY(FACT_NCCL_VIRTUAL_DEVICE, "nccl.virtual_device", UNIT_MAP, "numbered device") \
        /* `device` and `name`, which joins several with `+` */ \
    KEY(FACT_NCCL_USED_DEVICES, "nccl.used_devices", UNIT_LIST, "devices that channels use") \
    KEY(FACT_NCCL_INTERFACES, "nccl.interfaces", UNIT_LIST, "NCCL's socket interfaces") \
    KEY(FACT_NCCL_BOOTSTRAP, "nccl.bootstrap", UNIT_MAP, "interface of the set-up") \
        /* `interface` and `address` */ \
    KEY(FACT_NCCL_AFFINITY, "nccl.affinity", UNIT_COUNT, "CPUs of a rank") \
    KEY(FACT_NCCL_MTU, "nccl.mtu", UNIT_BYTES, "MTU of NCCL's queue pairs") \
    KEY(FACT_NCCL_PLANNED_RATE, "nccl.planned_rate", UNIT_RATE, "NCCL's plan") \
        /* Its `totalBw` */ \
    KEY(FACT_NCCL_AVERAGE, "nccl.average", UNIT_MAP, "average bus bandwidth") \
        /* nccl-tests' `average`, and the `peak` of the same table */ \
    /* A setting that `collective --try` measured: trial/N */ \
    KEY(FACT_NCCL_TRIAL, "nccl.trial", UNIT_MAP, "setting that was tried") \
        /* The `finding` behind it and its `summary`; the `variable` and its `value` (null \
           removes it); all `settings` in force; its `measurement`; its `gain` over the best \
           before it; whether it was `kept`; the ids of the `findings` in it */ \
    /* A traced program's copies on one GPU: copies/GPU */ \
    KEY(FACT_TRACE_COPIES, "trace.copies", UNIT_MAP, "sums of a trace") \
        /* `one_stream`, `kernels`, `kernel_seconds`; under `h2d`, `d2h`, `d2d` and `peer`, the \
           members of `struct copy_sums` in `src/record/copy_tally.h`; under `symptoms`, the \
           `copies`, `bytes` and `seconds` of each that was seen */ \
    KEY(FACT_TRACE_SITES, "trace.sites", UNIT_LIST, "call sites") \
        /* The three costliest for each `symptom`: `call`, `frames`, `asked`, `performed`, \
           `status`, `copies`, `bytes` and `seconds` */ \
    KEY(FACT_TRACE_TIMELINE, "trace.timeline", UNIT_MAP, "activity over time") \
        /* `seconds`, `column_seconds` and, under each way and `kernels`, the percentage of \
           each column that was busy */ \
    /* A traced program: program */ \
    KEY(FACT_TRACE_PROGRAM, "trace.program", UNIT_MAP, "how a traced program ran") \
        /* `name`, `seconds`, `exit_status` or `signal`; the `processes` traced, and those \
           `cut_short` or `still_running`, with their `unanswered_calls`; the events `dropped`; \
           the `cupti` file that the first process loaded; and a `gap`, if something went \
           untraced */ \
    /* The host: host */ \
    KEY(FACT_HOST_PRODUCT, "host.product", UNIT_TEXT, "product name") \
        /* From the firmware */ \
    KEY(FACT_HOST_HYPERVISOR, "host.hypervisor", UNIT_TEXT, "hypervisor") \
        /* `none` on bare metal */ \
    KEY(FACT_HOST_CONTAINER, "host.container", UNIT_TEXT, "container runtime") \
        /* `none` outside one */ \
    KEY(FACT_KERNEL_RELEASE, "kernel.release", UNIT_TEXT, "kernel version") \
    KEY(FACT_KERNEL_IOMMU_OPTIONS, "kernel.iommu_options", UNIT_LIST, "IOMMU boot options") \
        /* The words of the kernel's command line about the IOMMU and ACS */ \
    KEY(FACT_KERNEL_WARNINGS, "kernel.warnings", UNIT_LIST, "mlx5's warnings in the kernel's log") \
        /* `slot-power-27w` and `no-write-combining` */ \
    KEY(FACT_IOMMU_ACTIVE, "iommu.active", UNIT_FLAG, "whether an IOMMU is on") \
    KEY(FACT_IOMMU_DEFAULT, "iommu.default", UNIT_TEXT, "default IOMMU mode") \
        /* `DMA` or `identity`, which the kernel prints even if the IOMMU is off */ \
    KEY(FACT_CPU_ARCHITECTURE, "cpu.architecture", UNIT_TEXT, "CPU architecture") \
    KEY(FACT_CPU_MODEL, "cpu.model", UNIT_TEXT, "CPU model") \
    KEY(FACT_CPU_SOC, "cpu.soc", UNIT_TEXT, "system on a chip") \
        /* As Arm firmware names it; Grace is `jep106:036b:0241` */ \
    KEY(FACT_CPU_ONLINE, "cpu.online", UNIT_COUNT, "CPUs online") \
    KEY(FACT_CPU_USABLE, "cpu.usable", UNIT_COUNT, "CPUs that the process may use") \
    KEY(FACT_CPU_ALLOWED, "cpu.allowed", UNIT_TEXT, "CPU affinity") \
        /* A list such as `0-15,32-47` */ \
    KEY(FACT_MEMORY_TOTAL, "memory.total", UNIT_BYTES, "host memory") \
    KEY(FACT_MEMORY_ALLOWED_NODES, "memory.allowed_nodes", UNIT_TEXT, "NUMA nodes allowed") \
        /* Those that the process may allocate on, as a list */ \
    KEY(FACT_MEMORY_HUGE_PAGES, "memory.huge_pages", UNIT_BYTES, "reserved huge pages") \
    KEY(FACT_MEMORY_TRANSPARENT, "memory.transparent_huge_pages", UNIT_TEXT, "transparent huge pages") \
        /* `always`, `madvise` or `never` */ \
    KEY(FACT_MEMORY_LOCK_UNLIMITED, "memory.lock_unlimited", UNIT_FLAG, "locked memory") \
        /* No limit is set, or `CAP_IPC_LOCK` lifts it */ \
    KEY(FACT_MEMORY_LOCK_LIMIT, "memory.lock_limit", UNIT_BYTES, "locked-memory limit") \
        /* Absent when unlimited */ \
    KEY(FACT_SHM_SIZE, "shm.size", UNIT_BYTES, "size of /dev/shm") \
    KEY(FACT_DRIVER_VERSION, "driver.version", UNIT_TEXT, "NVIDIA driver version") \
    KEY(FACT_DRIVER_CUDA, "driver.cuda", UNIT_TEXT, "the driver's CUDA version") \
    KEY(FACT_DRIVER_OPEN, "driver.open", UNIT_FLAG, "open kernel modules") \
        /* dma-buf needs them, and Linux 5.12 */ \
    KEY(FACT_DRIVER_CUDA_FAILURE, "driver.cuda_failure", UNIT_TEXT, "why CUDA does not start") \
        /* From `check`, if a driver is installed */ \
    KEY(FACT_DRIVER_PEER_MAPPING, "driver.peer_mapping", UNIT_FLAG, "PeerMappingOverride") \
        /* Whether the driver was loaded with it, so that a GPU may map a NIC's doorbell */ \
    KEY(FACT_GDRCOPY_OPENS, "gdrcopy.opens", UNIT_FLAG, "whether GDRCopy can be opened") \
        /* `/dev/gdrdrv`, by this process */ \
    KEY(FACT_PEERMEM_LOADED, "peermem.loaded", UNIT_FLAG, "peer-memory module") \
        /* `nvidia_peermem` or `nv_peer_mem` */ \
    KEY(FACT_IMEX_CHANNELS, "imex.channels", UNIT_COUNT, "IMEX channels") \
        /* Those that the process can open */ \
    KEY(FACT_VERBS_LIBRARY, "verbs.library", UNIT_FLAG, "whether libibverbs loads") \
    KEY(FACT_VERBS_VERSION, "verbs.version", UNIT_TEXT, "rdma-core version") \
        /* From the name of libibverbs */ \
    KEY(FACT_NVSHMEM_VERSION, "nvshmem.version", UNIT_TEXT, "NVSHMEM version") \
        /* Of the one on the library path */ \
    KEY(FACT_DOCTOR_READY, "doctor.ready", UNIT_MAP, "whether a library will work") \
        /* From `doctor --for`: `for`, `answer` and `prerequisites`, each with its `name`, \
           `answer`, what was `seen` and a case of the finding `not-ready` as its `fix` */ \
    KEY(FACT_OFED_VERSION, "ofed.version", UNIT_TEXT, "OFED driver version") \
        /* Absent with the kernel's own driver */ \
    KEY(FACT_DOCA_VERSION, "doca.version", UNIT_TEXT, "DOCA version") \
    KEY(FACT_NCCL_VERSION, "nccl.version", UNIT_TEXT, "NCCL version") \
        /* As `2.28.9` */ \
    KEY(FACT_NCCL_LIBRARY, "nccl.library", UNIT_TEXT, "NCCL's file") \
        /* The one that `collective` loaded */ \
    KEY(FACT_NCCL_NET_PLUGIN, "nccl.net_plugin", UNIT_FLAG, "NCCL's network plugin") \
        /* One is on the library path */ \
    KEY(FACT_TOPO_FILE_GPUS, "topo_file.gpus", UNIT_MAP, "NCCL's topology file") \
        /* From the PCI address of each GPU that `NCCL_TOPO_FILE` names to the NVLinks that it \
           declares */ \
    /* A variable: env/NAME */ \
    KEY(FACT_VARIABLE, "variable.value", UNIT_TEXT, "value of a variable") \
        /* From the environment or NCCL's configuration files */ \
    KEY(FACT_VARIABLE_SETTER, "variable.set_by", UNIT_TEXT, "what set a variable") \
        /* `plugin`, if NCCL's network plugin did */ \
    /* A NUMA node: numa/N */ \
    KEY(FACT_NUMA_CPUS, "numa.cpus", UNIT_TEXT, "CPUs of a NUMA node") \
        /* A list; empty for a node of memory alone */ \
    KEY(FACT_NUMA_MEMORY, "numa.memory", UNIT_BYTES, "memory of a NUMA node") \
    KEY(FACT_NUMA_RATE, "numa.rate", UNIT_RATE, "peak rate of a NUMA node") \
        /* Of reads from its own CPUs, by the firmware's HMAT */ \
    KEY(FACT_NUMA_PACKAGE, "numa.package", UNIT_COUNT, "socket of a NUMA node") \
    /* A PCI function, and the link above it: pci/ADDRESS */ \
    KEY(FACT_PCI_KIND, "pci.kind", UNIT_TEXT, "kind of PCI device") \
        /* `gpu`, `nic`, `nvswitch`, `bridge` (one port), `switch` (a whole one, in NCCL's XML) \
           or `other` */ \
    KEY(FACT_PCI_ID, "pci.id", UNIT_TEXT, "vendor and device") \
        /* As `10de:2330` */ \
    KEY(FACT_PCI_PARENT, "pci.parent", UNIT_TEXT, "bridge above") \
        /* Its address. Absent on a root bus */ \
    KEY(FACT_PCI_ROOT, "pci.root", UNIT_TEXT, "host bridge") \
        /* Its domain and bus, as `0000:16`. Only on a root bus */ \
    KEY(FACT_PCI_NUMA, "pci.numa", UNIT_COUNT, "NUMA node of a device") \
        /* Absent where the platform names none */ \
    KEY(FACT_PCI_DRIVER, "pci.driver", UNIT_TEXT, "kernel driver") \
    KEY(FACT_PCI_VIRTUAL, "pci.virtual_function", UNIT_FLAG, "SR-IOV virtual function") \
        /* It has no link of its own */ \
    KEY(FACT_PCI_GENERATION, "pci.generation", UNIT_COUNT, "PCIe speed") \
        /* 1 for 2.5 GT/s, to 6 for 64 GT/s. A root or downstream port gives the link below it */ \
    KEY(FACT_PCI_WIDTH, "pci.width", UNIT_COUNT, "PCIe width") \
        /* Lanes, likewise */ \
    KEY(FACT_PCI_MAX_GENERATION, "pci.max_generation", UNIT_COUNT, "highest PCIe speed") \
        /* What this device supports */ \
    KEY(FACT_PCI_MAX_WIDTH, "pci.max_width", UNIT_COUNT, "greatest PCIe width") \
        /* What this device supports */ \
    KEY(FACT_PCI_HOST_GENERATION, "pci.host_generation", UNIT_COUNT, "highest PCIe speed of the slot") \
        /* As the GPU's driver sees it */ \
    KEY(FACT_PCI_RATE, "pci.rate", UNIT_RATE, "PCIe rate") \
        /* After encoding, from a source that gives neither speed nor width */ \
    KEY(FACT_PCI_PAYLOAD, "pci.payload", UNIT_BYTES, "PCIe payload size") \
        /* `MaxPayload` as set */ \
    KEY(FACT_PCI_RELAXED_ORDERING, "pci.relaxed_ordering", UNIT_FLAG, "relaxed ordering") \
        /* `RlxdOrd` under `DevCtl` */ \
    KEY(FACT_PCI_ACS_REDIRECT, "pci.acs_redirect", UNIT_FLAG, "ACS") \
        /* `ReqRedir` or `CmpltRedir` under `ACSCtl` */ \
    KEY(FACT_PCI_ACS_VALIDATION, "pci.acs_source_validation", UNIT_FLAG, "ACS source validation") \
        /* `SrcValid` under `ACSCtl` */ \
    KEY(FACT_PCI_ATS, "pci.ats", UNIT_FLAG, "address translation services") \
        /* Enabled */ \
    KEY(FACT_PCI_IOMMU, "pci.iommu", UNIT_TEXT, "IOMMU mode") \
        /* The group's type: `identity`, `DMA` or `DMA-FQ`; or `none` */ \
    KEY(FACT_PCI_REPLAYS, "pci.replays", UNIT_COUNT, "PCIe replays") \
        /* Since reset */ \
    /* A GPU: gpu/ADDRESS */ \
    KEY(FACT_GPU_NAME, "gpu.name", UNIT_TEXT, "GPU model") \
    KEY(FACT_GPU_VENDOR, "gpu.vendor", UNIT_TEXT, "GPU vendor") \
        /* From a source that does not name the model */ \
    KEY(FACT_GPU_INDEX, "gpu.index", UNIT_COUNT, "CUDA's index") \
        /* Only of a GPU that the run opened */ \
    KEY(FACT_GPU_SMI_INDEX, "gpu.smi_index", UNIT_COUNT, "nvidia-smi's index") \
    KEY(FACT_GPU_UUID, "gpu.uuid", UNIT_TEXT, "GPU UUID") \
    KEY(FACT_GPU_VBIOS, "gpu.vbios", UNIT_TEXT, "GPU firmware") \
    KEY(FACT_GPU_CAPABILITY, "gpu.compute_capability", UNIT_TEXT, "compute capability") \
        /* As `9.0` */ \
    KEY(FACT_GPU_MULTIPROCESSORS, "gpu.multiprocessors", UNIT_COUNT, "multiprocessors") \
    KEY(FACT_GPU_COPY_ENGINES, "gpu.copy_engines", UNIT_COUNT, "copy engines") \
        /* `asyncEngineCount` */ \
    KEY(FACT_GPU_MEMORY, "gpu.memory", UNIT_BYTES, "GPU memory") \
    KEY(FACT_GPU_INSTALLED_MEMORY, "gpu.installed_memory", UNIT_BYTES, "installed GPU memory") \
        /* With what the driver reserves, which `gpu.memory` leaves out */ \
    KEY(FACT_GPU_MEMORY_MODEL, "gpu.memory_model", UNIT_TEXT, "memory model") \
        /* `discrete`, `coherent` (GH200) or `integrated` (GB10) */ \
    KEY(FACT_GPU_NUMA_NODE, "gpu.numa_node", UNIT_COUNT, "NUMA node of a GPU") \
        /* The nearest, as CUDA sees it */ \
    KEY(FACT_GPU_MEMORY_BUS, "gpu.memory_bus_bits", UNIT_COUNT, "width of GPU memory") \
    KEY(FACT_GPU_MEMORY_CLOCK, "gpu.max_memory_clock", UNIT_HERTZ, "highest memory clock") \
    KEY(FACT_GPU_CLOCK, "gpu.clock", UNIT_HERTZ, "SM clock") \
    KEY(FACT_GPU_MAX_CLOCK, "gpu.max_clock", UNIT_HERTZ, "highest SM clock") \
    KEY(FACT_GPU_POWER_STATE, "gpu.power_state", UNIT_COUNT, "performance state") \
        /* 0 for P0, the fastest */ \
    KEY(FACT_GPU_THROTTLING, "gpu.throttling", UNIT_LIST, "GPU throttling") \
        /* Of `idle`, `application-clocks`, `power-cap`, `hardware-slowdown`, `sync-boost`, \
           `software-thermal`, `hardware-thermal`, `power-brake`, `display-clocks` */ \
    KEY(FACT_GPU_BAR1, "gpu.bar1", UNIT_BYTES, "BAR1 size") \
    KEY(FACT_GPU_DMABUF, "gpu.dmabuf", UNIT_FLAG, "dma-buf support") \
    KEY(FACT_GPU_OTHER_PROCESSES, "gpu.other_processes", UNIT_COUNT, "other processes on a GPU") \
    KEY(FACT_GPU_MIG, "gpu.mig", UNIT_FLAG, "MIG mode") \
    KEY(FACT_GPU_FAILURE, "gpu.failure", UNIT_TEXT, "why the driver does not list a GPU") \
        /* `no-library`, `no-driver`, `version-mismatch`, `lost`, `hung` or `error`. Absent if \
           it is only withheld from this process */ \
    KEY(FACT_GPU_FABRIC, "gpu.fabric", UNIT_TEXT, "NVSwitch fabric state") \
        /* `not-started`, `in-progress`, `completed` or `failed` */ \
    KEY(FACT_GPU_CLUSTER, "gpu.multi_node_nvlink", UNIT_FLAG, "multi-node NVLink") \
        /* The GPU belongs to a cluster */ \
    KEY(FACT_GPU_CLIQUE, "gpu.clique", UNIT_TEXT, "NVLink clique") \
        /* Four digits made from the cluster's UUID, and the clique's id. NVLink joins the GPUs \
           that have the same */ \
    KEY(FACT_GPU_FABRIC_HEALTH, "gpu.fabric_health", UNIT_LIST, "NVLink fabric health") \
        /* Those of `degraded-bandwidth`, `route-recovery`, `route-unhealthy`, \
           `access-timeout-recovery` and `incorrect-configuration` that hold */ \
    KEY(FACT_GPU_PEERS, "gpu.peers", UNIT_LIST, "peer access") \
        /* The PCI addresses of the GPUs whose memory it can reach */ \
    KEY(FACT_GPU_DISTANCES, "gpu.distances", UNIT_MAP, "distances") \
        /* From a GPU's or NIC's subject to `PIX`, `PXB`, `PHB`, `NODE` or `SYS`. From a source \
           that gives these and no tree, or added by `topo` */ \
    KEY(FACT_GPU_BEST_NIC, "gpu.best_nic", UNIT_TEXT, "best NIC") \
        /* Added by `topo` */ \
    KEY(FACT_NVLINK_RATE, "nvlink.rate", UNIT_RATE, "rate of one NVLink") \
        /* One way, as the driver reports it, before headers */ \
    KEY(FACT_NCCL_NVLINK_PLAN, "nccl.nvlink_plan", UNIT_MAP, "NCCL's plan for NVLink") \
        /* From a GPU's subject to the bytes/s that NCCL counts on */ \
    KEY(FACT_NVLINK_COUNTS, "nvlink.counts", UNIT_MAP, "NVLinks to each peer") \
        /* From a GPU's subject to its `NV#` in `nvidia-smi topo -m` */ \
    KEY(FACT_NVLINK_TOTALS, "nvlink.totals", UNIT_MAP, "NVLink bandwidth") \
        /* From a value of `nvlink.peer` to bytes/s, from a source that does not count links */ \
    KEY(FACT_C2C_LINKS, "c2c.links", UNIT_COUNT, "C2C links") \
        /* Those that are up */ \
    KEY(FACT_C2C_RATE, "c2c.rate", UNIT_RATE, "rate of one C2C link") \
        /* One way */ \
    /* One NVLink of a GPU: nvlink/ADDRESS/N */ \
    KEY(FACT_NVLINK_ACTIVE, "nvlink.active", UNIT_FLAG, "NVLink state") \
    KEY(FACT_NVLINK_PEER, "nvlink.peer", UNIT_TEXT, "far end of an NVLink") \
        /* A GPU's subject, `switch` or `cpu` */ \
    /* An RDMA device and its first port, or a further port: nic/NAME, nic/NAME:PORT */ \
    KEY(FACT_NIC_PCI, "nic.pci", UNIT_TEXT, "PCI address of a NIC") \
    KEY(FACT_NIC_MODEL, "nic.model", UNIT_TEXT, "NIC model") \
    KEY(FACT_NIC_BOARD, "nic.board", UNIT_TEXT, "NIC board") \
        /* The PSID */ \
    KEY(FACT_NIC_FIRMWARE, "nic.firmware", UNIT_TEXT, "NIC firmware") \
    KEY(FACT_NIC_GUID, "nic.guid", UNIT_TEXT, "node GUID") \
    KEY(FACT_NIC_SOFTWARE, "nic.software", UNIT_FLAG, "software RDMA") \
        /* Soft-RoCE or Soft-iWARP, whose rate is nominal */ \
    KEY(FACT_NIC_DATA_DIRECT, "nic.data_direct", UNIT_FLAG, "Data Direct") \
        /* NCCL uses the NIC's own link to the GPU, and adds `_dma` to its name */ \
    KEY(FACT_NIC_OPENS, "nic.opens", UNIT_FLAG, "whether a NIC can be opened") \
        /* By this process. The evidence says why not */ \
    KEY(FACT_NIC_STEPS, "nic.steps", UNIT_MAP, "steps tried on a NIC") \
        /* Of `devx`, `atomics`, `doorbell`, `doorbell_on_gpu`, `ring_memory` and `gpu_memory`, \
           each that was tried: whether it `works`, and a `detail` */ \
    KEY(FACT_PORT_STATE, "port.state", UNIT_TEXT, "port state") \
        /* `down`, `initializing`, `armed` or `active` */ \
    KEY(FACT_PORT_PHYSICAL_STATE, "port.physical_state", UNIT_TEXT, "physical port state") \
        /* As `LinkUp`, `Polling` or `Disabled` */ \
    KEY(FACT_PORT_LINK_LAYER, "port.link_layer", UNIT_TEXT, "link layer") \
        /* `InfiniBand` or `Ethernet` */ \
    KEY(FACT_PORT_RATE, "port.rate", UNIT_RATE, "port rate") \
        /* As it is named: 400 Gb/s is 50000000000 */ \
    KEY(FACT_PORT_LANES, "port.lanes", UNIT_TEXT, "lanes and signalling") \
        /* As `4X NDR` */ \
    KEY(FACT_PORT_MTU, "port.mtu", UNIT_BYTES, "RDMA MTU") \
    KEY(FACT_PORT_MAX_MTU, "port.max_mtu", UNIT_BYTES, "greatest RDMA MTU") \
    KEY(FACT_PORT_SM_LID, "port.sm_lid", UNIT_COUNT, "subnet manager's LID") \
        /* 0 without one */ \
    KEY(FACT_PORT_INTERFACE, "port.interface", UNIT_TEXT, "network interface of a port") \
    KEY(FACT_PORT_TRAFFIC, "port.traffic", UNIT_RATE, "other traffic on a port") \
        /* In the busier direction, just before a test */ \
    KEY(FACT_PORT_COUNTERS, "port.counters", UNIT_MAP, "port counters") \
        /* From each name in sysfs to its count */ \
    /* An entry of a port's GID table that is not empty: gid/NAME/INDEX, gid/NAME:PORT/INDEX */ \
    KEY(FACT_GID_VALUE, "gid.value", UNIT_TEXT, "GID") \
        /* Eight groups of four digits */ \
    KEY(FACT_GID_TYPE, "gid.type", UNIT_TEXT, "GID type") \
        /* `IB/RoCE v1` or `RoCE v2` */ \
    KEY(FACT_GID_INTERFACE, "gid.interface", UNIT_TEXT, "network interface of a GID") \
    /* A network interface: net/NAME */ \
    KEY(FACT_NET_KIND, "net.kind", UNIT_TEXT, "kind of interface") \
        /* `physical`, `bond`, `bridge`, `loopback` or `virtual` */ \
    KEY(FACT_NET_UP, "net.up", UNIT_FLAG, "interface state") \
    KEY(FACT_NET_PRIVATE, "net.private", UNIT_FLAG, "container runtime's own network") \
        /* Present if the interface is on Docker's 172.17.0.0/16 or Podman's 10.88.0.0/16 */ \
    KEY(FACT_NET_MTU, "net.mtu", UNIT_BYTES, "interface MTU") \
    KEY(FACT_NET_RATE, "net.rate", UNIT_RATE, "interface speed") \
    KEY(FACT_NET_FIRMWARE, "net.firmware", UNIT_TEXT, "firmware of an interface") \
    KEY(FACT_NET_ADDRESSES, "net.addresses", UNIT_LIST, "IP addresses") \
    KEY(FACT_NET_MEMBERS, "net.members", UNIT_LIST, "members of a bond") \
    KEY(FACT_NET_PAUSE, "net.pause", UNIT_FLAG, "pause frames") \
        /* On in both directions */ \
    KEY(FACT_NET_PFC, "net.pfc", UNIT_LIST, "priority flow control") \
        /* The priorities that have it */ \
    KEY(FACT_NET_ECN, "net.ecn", UNIT_LIST, "ECN") \
        /* The priorities on which RoCE reacts to it */
// clang-format on
