"""For each finding, input that gives it and a near miss that does not."""

import json
import re

import pytest
import yaml

from harness import ROOT
from logs import GIB, channel, info, nodes, port, sample, setting, table, warn
from test_explain_causes import LEADS
from test_explain_rdma import CAUSES, VERDICTS


def devices(*names, host="ash", ordering="[RO]"):
    listed = " ".join(f"[{i}]{name}" for i, name in enumerate(names))
    return info(f"NET/IB : Using {listed} {ordering}; OOB eno1:192.0.2.1<0>", host=host)


def hung(*hosts):
    """What nccl-tests prints before its first row."""
    heading = table({GIB: 1}, hosts).split(str(GIB))[0]
    return heading.replace("nGpus 1", f"nGpus {hosts.count(hosts[0])}")


def perftest(gigabits, device="mlx5_0", size=65536, peak=None):
    return (f"RDMA_Write BW Test\nDual-port : OFF Device : {device}\nNumber of qps : 1\n"
            "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
            f"{size} 5000 {gigabits if peak is None else peak:.2f} {gigabits:.2f} "
            f"{gigabits * 125 / size:.6f}\n")


def nvlinks(model, up, down):
    states = ["25 GB/s"] * up + ["<inactive>"] * down
    return f"GPU 0: {model} (UUID: GPU-0)\n" + "".join(f"Link {i}: {state}\n"
                                                       for i, state in enumerate(states))


def copies(test, arrow, *rates):
    return (f"Running {test}_memcpy_ce.\nmemcpy CE CPU(row) {arrow} GPU(column) bandwidth (GB/s)\n"
            f"0 {' '.join(f'{rate:.2f}' for rate in rates)}\n")


def duplex(each_way):
    return (copies("host_to_device", "->", 350) + copies("device_to_host", "<-", 350)
            + copies("host_to_device_bidirectional", "<->", each_way)
            + copies("device_to_host_bidirectional", "<->", each_way))


def pairs(rate):
    return "Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\n" + "".join(
        f"{i} {' '.join(f'{900 if i == j else rate(i, j):.2f}' for j in range(4))}\n"
        for i in range(4))


def upload(rate, node=0, memory="Pinned"):
    return (f"$ numactl --membind={node} ./bandwidthTest --csv\n"
            f"bandwidthTest-H2D-{memory}, Bandwidth = {rate} GB/s,"
            " Time = 0.1 s, Size = 32000000 bytes, NumDevsUsed = 1\n")


def trace(*rows, megabytes=250):
    """Each row is a start, a name and a stream. A copy takes 10 ms, the unit of the start."""
    return sample("nsys.csv").splitlines(True)[0] + "".join(
        f"{int(start * 1e7)},10000000,{call},,,,,,,,,,{megabytes:.3f},,Pinned,Device,A10 (0),1,"
        f"{stream},{f'[CUDA memcpy {name}]' if name else 'kernel'}\n"
        for call, (start, name, stream) in enumerate(rows, 1))


def between_gpus(first_call, second_call):
    return trace() + "".join(
        f"{gpu + 1}0000000,10000000,{call},,,,,,,,,,100.000,,Device,Device,A10 ({gpu}),1,7,"
        f"[CUDA memcpy {way}]\n"
        for gpu, call, way in ((0, first_call, "DtoH"), (1, second_call, "HtoD")))


def own_trace(**symptoms):
    copies = {"subject": "copies/0", "key": "trace.copies", "value": {"symptoms": symptoms},
              "evidence": [{"source": "CUPTI"}]}
    return json.dumps({"format": 1, "version": "0.1.0", "started": "2026-01-01T00:00:00Z",
                       "command": ["gpupath", "trace"], "facts": [copies], "measurements": [],
                       "findings": []})


def topology(*rows, nics=()):
    titles = [f"GPU{i}" for i in range(len(rows))] + list(nics)
    nic_rows = [f"{nic} " + " ".join(row.split()[len(rows) + i] for row in rows) + " X\n"
                for i, nic in enumerate(nics)]
    return (" ".join(titles) + " CPU Affinity\n"
            + "".join(f"GPU{i} {row} 0-7\n" for i, row in enumerate(rows)) + "".join(nic_rows))


def link(speed, width, device="41:00.0 Infiniband controller: Mellanox Technologies MT2910"):
    return (f"{device}\nLnkCap: Port #0, Speed 16GT/s, Width x16\n"
            f"LnkSta: Speed {speed}GT/s, Width x{width}\n")


def plans(back):
    return setting("TOPO_FILE", "/t.xml") + info("GPU/0-1000 :GPU/0-2000 (1/240.0/NVL)",
                                                 f"GPU/0-2000 :GPU/0-1000 (1/{back}/NVL)")


SOCKETS = info("Using network Socket") + channel("NET/Socket/0") + nodes(2)
RDMA = info("Using network IB") + channel("NET/IB/0/GDRDMA") + nodes(2)
STAGED = channel("NET/IB/0") + nodes(2)
ONE_NODE = info("Using network Socket") + channel("P2P/CUMEM") + nodes(1)
NO_DEVICE = info("NET/IB : No device found.")
FLAT_GUEST = info(
    "Topology detection : could not read /sys/devices/pci0000:00/0000:00:05.0/../max_link_speed",
    "Pattern 4, crossNic 0, nChannels 2, bw 12.000000/12.000000, type NVL/PHB, sameChannels 1")
NO_PLUGIN = info("NET/Plugin : No plugin found (libnccl-net.so), using internal implementation")
SLINGSHOT = info("NET/Socket : Using [0]hsn0:192.0.2.1<0>")
NO_GDR = info("NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'")
NO_VERBS = info("Failed to open libibverbs.so[.1]")
NO_MEMORY = warn("Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory")
NO_SEGMENT = warn("Error while creating shared memory segment /dev/shm/nccl-a (size 9)")
NO_MR = "Couldn't allocate MR\nfailed to create mr\n"
NOT_CONNECTED = warn("Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_0:1")
OFI_FAILED = warn("NET/OFI aws-ofi-nccl initialization failed")
SPARK = "GPU 0: NVIDIA GB10 (UUID: GPU-1)\n"
SWITCHED = topology(*(" ".join("X" if i == j else "NV18" for j in range(4)) for i in range(4)))
ACS = "ACSCtl: SrcValid+ TransBlk- ReqRedir{0} CmpltRedir{0} UpstreamFwd+\n"
TRANSLATED = "[ 1.0] iommu: Default domain type: Translated\n"
GROUP = "[ 1.1] pci 0000:01:00.0: Adding to iommu group 4\n"
ROCE = port(layer="Ethernet")
LOSSES = "".join(f"link mlx5_0/1 packet_seq_err {count}\n" for count in (3, 900))
FULL = {GIB // 2: 40, GIB: 41}
SMI = sample("smi-q.txt").replace(": 8x", ": 16x")
GPU = "41:00.0 3D controller: NVIDIA Corporation GA100 [A100 PCIe 40GB]"
RINGS = "Connected all rings, use ring PXN 0 GDR "
REPLAYS = "GPU 00000000:18:00.0\nReplays Since Reset : {}\n"
DUMP = ('<system version="1"><cpu><pci busid="0000:41:00.0" class="0x020700"><nic>'
        '<net name="mlx5_0" gdr="{}"/></nic></pci></cpu></system>\n')
OFF = "export NCCL_IB_DISABLE=1\n"
NO_ROUTE = warn("socketPollConnect: Connect to 192.0.2.9<1> returned 113(No route to host)")
OFI_REGISTERS = "NET/OFI Unable to register memory (type = 2) for device 0. RC: "
UNORDERED = info("NCCL version 2.12.9") + devices("a:1/IB", ordering="")
STATUS = "LnkSta: Speed {}, Width x{}\n"
UPLOADS = "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n"
NO_NVLINKS = ("GPU 1: NVIDIA A100-SXM4-80GB (UUID: GPU-1)\n"
              "NVML: Unable to retrieve NVLink information as all links are inActive\n")
CLOSED = warn("socketProgress: Connection closed by remote peer elm<1>")


def provider(name):
    return (info(f"NET/OFI Selected provider is {name}, fabric is x (found 1 nics)",
                 "Using network Libfabric") + channel("NET/Libfabric/0") + nodes(2))


def widths(model, *lanes, state="P0", bus="3b:00"):
    return "name, pci.bus_id, pstate, pcie.link.width.current, pcie.link.width.max\n" + "".join(
        f"{model}, 0000000{i}:{bus}.0, {state}, {width}, 16\n" for i, width in enumerate(lanes))


def bridged(*rates):
    return "".join(f"GPU {i}: NVIDIA A100 80GB PCIe (UUID: GPU-{i})\nLink 0: {rate}\n"
                   for i, rate in enumerate(rates))


def completion(status):
    return warn(f"NET/IB: Got completion from peer 192.0.2.2<1> with {status} vendor_err=129")


# The finding, its severity, what gives it, and what must not give it with that severity.
CASES = [
    ("socket-fallback", "fault", SOCKETS + port(), ONE_NODE + port()),
    ("socket-fallback", "suspect", SOCKETS, RDMA),
    ("gdr-unavailable", "fault", RDMA + channel("NET/IB/0", "elm"), RDMA + channel("NET/IB/0")),
    ("gdr-unavailable", "suspect", STAGED, STAGED + SPARK),
    ("acs-redirect", "fault", sample("lspci.txt"), sample("lspci.txt").replace("Redir+", "Redir-")),
    ("acs-redirect", "suspect", ACS.format("+"),
     ACS.format("+").replace("Ctl", "Cap") + link(16, 16)),
    ("acs-redirect", "suspect", completion("error 4, opcode 0,"), completion("error 5, opcode 0,")),
    ("rdma-device-not-visible", "fault", NO_DEVICE + SOCKETS + port(),
     NO_DEVICE + ONE_NODE + port()),
    ("rdma-device-not-visible", "suspect", "No IB devices found\n",
     "NCCL_IB_HCA=mlx5_7\n" + port()),
    ("roce-gid-wrong", "suspect", NOT_CONNECTED, NOT_CONNECTED + port()),
    ("roce-gid-wrong", "fault", sample("gids.txt") + "NCCL_IB_GID_INDEX=1\n",
     sample("gids.txt") + "NCCL_IB_GID_INDEX=3\n"),
    ("socket-ifname-wrong", "fault",
     warn("socketStartConnect: Connect to 172.17.0.2<1> failed : No route"),
     info("socketStartConnect: connect to 172.17.0.2<1> returned No route, retrying (1/34)")),
    ("socket-ifname-wrong", "suspect", info("Bootstrap : Using docker0:172.17.0.1<0>") + nodes(2),
     info("Bootstrap : Using docker0:172.17.0.1<0>") + nodes(1)),
    ("shm-too-small", "fault", warn("Error: failed to extend /dev/shm/nccl-a to 9 bytes"),
     NO_SEGMENT),
    ("shm-too-small", "suspect", NO_SEGMENT, warn("Cuda failure 'invalid argument'") + NO_SEGMENT),
    ("message-too-small", "suspect", table({1 << 24: 20, 1 << 25: 30}),
     table({1 << 24: 30, 1 << 25: 31})),
    ("message-too-small", "suspect", perftest(20, size=512), perftest(190)),
    ("iommu-translation", "suspect", TRANSLATED + GROUP, TRANSLATED + "BOOT_IMAGE=/v iommu=off\n"),
    ("iommu-translation", "suspect", sample("p2p.txt"), sample("p2p.txt").replace("  1.", " 21.")),
    ("p2p-unsupported", "suspect", info("P2P is disabled between connected GPUs 0 and 1."),
     channel("SHM/direct/direct")),
    ("memlock-limit", "fault", NO_MEMORY + sample("ulimit.txt"),
     NO_MEMORY + "$ ulimit -l\nunlimited\n"),
    ("memlock-limit", "suspect", NO_MR, "initializing CUDA\n" + NO_MR),
    ("memlock-limit", "suspect", sample("ulimit.txt"), sample("ulimit.txt") + ONE_NODE),
    ("fabric-manager-state", "suspect",
     warn("Cuda failure 1 'invalid argument'", "transport/nvls.cc"),
     warn("Cuda failure 2 'out of memory'", "transport/nvls.cc")),
    ("ib-disabled-by-env", "fault", setting("IB_DISABLE", "1.") + SOCKETS + port(),
     setting("IB_DISABLE", "0.") + SOCKETS + port()),
    ("ib-disabled-by-env", "fault", OFF + SOCKETS + port(), OFF + SOCKETS),
    ("ib-disabled-by-env", "fault", OFF + nodes(2) + port(), OFF + port()),
    ("ib-disabled-by-env", "fault", OFF + "torchrun --nnodes=2 a.py\n" + port(),
     OFF + "torchrun --nnodes=1 a.py\n" + port()),
    ("ib-disabled-by-env", "harmless", OFF + RDMA + port(), OFF + SOCKETS + port()),
    ("ib-disabled-by-env", "suspect", OFF + SOCKETS, OFF + "unset NCCL_IB_DISABLE\n" + SOCKETS),
    ("gdr-unavailable", "fault",
     channel("NET/IB/0/GDRDMA", way="send") + channel("NET/IB/0", "elm", "send"),
     RDMA + channel("NET/IB/0", "elm", "send")),
    ("gdr-unavailable", "suspect", info("Using network IB", RINGS + "0") + nodes(2),
     info("Using network IB", RINGS + "1") + nodes(2)),
    ("gdr-unavailable", "suspect", DUMP.format(0), DUMP.format(1)),
    ("idle-link-downclock", "harmless", link(2.5, 16, GPU), link(8, 16, GPU)),
    ("pcie-replays", "suspect", REPLAYS.format(3) + REPLAYS.format(90),
     REPLAYS.format(3) * 2),
    ("gdr-unavailable", "suspect", provider("efa"), provider("tcp")),
    ("socket-fallback", "fault", provider("tcp") + port(), provider("efa") + port()),
    ("net-plugin-broken", "suspect", provider("tcp"), provider("efa")),
    ("port-not-active", "fault", NO_DEVICE + SOCKETS + port(state="Down"),
     NO_DEVICE + SOCKETS + port(state="Down") + port("mlx5_1")),
    ("rdma-device-not-visible", "suspect", NO_DEVICE + SOCKETS,
     NO_DEVICE + SOCKETS + port(state="Down")),
    ("nvlink-degraded", "suspect", bridged("25 GB/s", "25 GB/s", "<inactive>"),
     bridged("<inactive>", "<inactive>", "<inactive>")),
    ("forced-tuning", "suspect", setting("PROTO", "simple"),
     info('NET/OFI Setting NCCL_PROTO to "simple"') + setting("PROTO", "simple")),
    ("forced-tuning", "harmless",
     info("NET/OFI Disabling NVLS support due to NCCL version 21803")
     + setting("NVLS_ENABLE", "0."),
     info("NET/OFI Adding NCCL_PROTO=simple to environment") + setting("ALGO", "Tree")),
    ("socket-ifname-wrong", "suspect", SOCKETS + NO_ROUTE, SOCKETS + NO_ROUTE + table(FULL)),
    ("peer-exited", "fault", RDMA + CLOSED, RDMA + table(FULL) + CLOSED),
    ("job-failed", "fault", RDMA + "KeyError: 'lr'\n", RDMA + CLOSED),
    ("ranks-disagree", "fault", warn("socketFinalizeAccept: wrong type 3 != 4"), RDMA),
    ("mpi-transport-failed", "fault", "PML ucx cannot be selected\n",
     "WARNING: There was an error initializing an OpenFabrics device.\n"),
    ("gpu-driver-failed", "fault", "Failed to initialize NVML: Driver/library version mismatch\n",
     RDMA),
    ("gpu-not-visible", "fault", "RuntimeError: CUDA error: invalid device ordinal\n", RDMA),
    ("kernel-crashed", "fault", "CUDA error: device-side assert triggered\n", RDMA),
    ("duplicate-hostname", "suspect", warn("failed to open CUDA IPC handle : 30 unknown error"),
     warn("failed to open CUDA IPC handle : 2 out of memory")),
    ("nccl-warning", "suspect", RDMA + CLOSED + table(FULL), RDMA + completion("error 12,")),
    ("nccl-warning", "suspect", ONE_NODE + NO_ROUTE + table(FULL, ["ash"] * 2),
     warn("Failed to open libibverbs.so[.1]") + ONE_NODE),
    ("imex-not-ready", "suspect", sample("imex.txt"), sample("imex.txt").replace("DEGRADED", "UP")),
    ("link-errors", "suspect", sample("perfquery.txt"),
     sample("perfquery.txt").replace(".900\n", ".4\n")),
    ("copies-serialised", "suspect", sample("deviceQuery.txt"), "asyncEngineCount: 2\n"),
    ("copies-serialised", "fault", "asyncEngineCount = 1\n" + trace((0, "HtoD", 7), (1, "DtoH", 8)),
     "asyncEngineCount = 2\n" + trace((0, "HtoD", 7), (1, "DtoH", 8))),
    ("ib-disabled-by-env", "harmless", setting("IB_DISABLE", "1.") + ONE_NODE,
     "NCCL_IB_DISABLE=1\n"),
    ("ib-disabled-by-env", "suspect", "export NCCL_IB_DISABLE=1\n",
     "# export NCCL_IB_DISABLE=1\n" + port()),
    ("p2p-disabled-by-env", "fault", setting("P2P_LEVEL", "LOC") + SWITCHED,
     setting("P2P_LEVEL", "NVL") + SWITCHED),
    ("tests-without-mpi", "fault",
     "".join(a + b for a, b in zip(*[table(FULL, ["ash"]).splitlines(True)] * 2)),
     table(FULL, ["ash"]) + table(FULL, ["elm"])),
    ("tests-without-mpi", "fault", "mpirun -np 2 all_reduce_perf\n" + table(FULL, ["ash"]),
     "mpirun -np 2 all_reduce_perf\n" + table(FULL)),
    ("rdma-peer-unreachable", "suspect", completion("status=IBV_WC_RETRY_EXC_ERR(12)"),
     completion("status=IBV_WC_WR_FLUSH_ERR(5)")),
    ("libibverbs-missing", "fault", NO_VERBS + SOCKETS + port(), NO_VERBS + ONE_NODE + port()),
    ("pcie-width-degraded", "fault", sample("smi-q.txt").replace(": 8x", ": 4x"), SMI),
    ("pcie-width-degraded", "fault", widths("NVIDIA L4", 16, 8), widths("NVIDIA L4", 8)),
    ("pcie-width-degraded", "fault", widths("Tesla T4", 4), widths("Tesla T4", 4, bus="00:1e")),
    ("pcie-width-degraded", "harmless", widths("Tesla T4", 8), widths("NVIDIA L4", 8)),
    ("pcie-width-degraded", "suspect", widths("NVIDIA GeForce RTX 4090", 8, state="P8"),
     widths("NVIDIA GeForce RTX 4060 Ti", 8, state="P8")),
    ("pcie-width-degraded", "suspect", link(16, 8),
     link(16, 8, "41:00.0 SATA controller: Example")),
    ("vm-topology-flat", "suspect",
     "Hypervisor detected: KVM\n" + topology("X PHB", nics=["mlx5_0"]),
     "Hypervisor detected: KVM\n" + topology("X PHB", nics=["mlx5_0"]) + RDMA),
    ("vm-topology-flat", "suspect", FLAT_GUEST + STAGED, FLAT_GUEST + NO_DEVICE + SOCKETS),
    ("gpu-nic-far", "suspect", perftest(190) + "initializing CUDA\n" + perftest(80),
     perftest(190) + "initializing CUDA\n" + perftest(180)),
    ("gpu-nic-far", "suspect",
     STAGED + info("GPU Direct RDMA Disabled for GPU 0 / HCA 1 (distance 7 > 4)"),
     RDMA + info("GPU Direct RDMA Disabled for GPU 0 / HCA 1 (distance 7 > 4)")),
    ("net-plugin-missing", "fault", NO_PLUGIN + SLINGSHOT + SOCKETS, NO_PLUGIN + SOCKETS),
    ("gpu-memory-registration", "fault", "initializing CUDA\n" + NO_MR, NO_MR),
    ("retransmits", "suspect", port() + LOSSES, ROCE + LOSSES),
    ("retransmits", "suspect", port() + LOSSES,
     port() + "NIC statistics:\n" + "".join(f" rx_discards_phy: {n}\n" for n in (3, 900))),
    ("roce-congestion", "suspect", ROCE + LOSSES, port() + LOSSES),
    ("roce-congestion", "suspect", sample("ethtool.txt"),
     sample("ethtool.txt").replace("9000", "10")),
    ("roce-congestion", "suspect", table({1 << 25: 30, GIB: 5}) + ROCE,
     table({1 << 25: 30, GIB: 5}) + port()),
    ("duplicate-gpu", "fault",
     warn("Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1000"), table(FULL)),
    ("numa-remote-memory", "fault", upload(24) + upload(11, 1), upload(24) + upload(23, 1)),
    ("cpu-binding", "suspect", "Cpus_allowed_list:\t3\n", "Cpus_allowed_list:\t0-15\n"),
    ("iommu-translation", "suspect", "/sys/kernel/iommu_groups/4/type:DMA-FQ\n",
     GROUP + "/sys/kernel/iommu_groups/4/type:identity\n"),
    ("cpu-binding", "suspect", info("Setting affinity for GPU 0 to 01,00000001"),
     info("Setting affinity for GPU 0 to ff0000", "Setting affinity for GPU 1 to 0-15,32-47")),
    ("wrong-nic-selected", "suspect",
     devices("a:1/IB", "b:1/RoCE") + RDMA + channel("NET/IB/1/GDRDMA"),
     devices("a:1/IB", "b:1/RoCE") + RDMA),
    ("wrong-nic-selected", "suspect", devices("a:1/IB", "b:1/IB") + devices("a:1/IB", host="elm"),
     devices("a:1/IB") + devices("a:1/IB", host="elm")),
    ("too-few-qps", "suspect", port("mlx5_bond_0") + perftest(98, "mlx5_bond_0"),
     port("mlx5_bond_0") + perftest(190, "mlx5_bond_0")),
    ("too-few-qps", "suspect", *(
        f"BAR1 Memory Usage\nTotal : 131072 MiB\nhca_id: {name}\n"
        "GID[ 3]: ::ffff:192.0.2.3, RoCE v2\n" for name in ("mlx5_bond_0", "mlx5_0"))),
    ("too-few-qps", "suspect", devices("mlx5_bond_0:1/RoCE") + RDMA,
     devices("mlx5_bond_0:1/RoCE") + RDMA + setting("IB_QPS_PER_CONNECTION", "4.")),
    ("nccl-version-issue", "suspect",
     info("NCCL version 2.21.5+cuda12.4") + RDMA + info("NCCL version 2.27.3+cuda12.4", host="elm"),
     info("NCCL version 2.21.5+cuda12.4") + RDMA
     + info("NCCL version 2.21.5+cuda11.8", host="elm")),
    ("spark-one-half", "fault", SPARK + "NCCL_IB_HCA=rocep1s0f1\n",
     SPARK + "NCCL_IB_HCA=rocep1s0f1,roceP2p1s0f1\n"),
    ("spark-one-half", "suspect", perftest(109, "roceP2p1s0f0"), perftest(109, "rocep1s0f0")),
    ("spark-cx7-slow-state", "suspect", SPARK + perftest(13), SPARK + perftest(104)),
    ("pcie-speed-degraded", "suspect", link(8, 16), link(16, 16)),
    ("pcie-speed-degraded", "suspect", sample("smi-query.csv"),
     sample("smi-query.csv").replace("P0", "P8")),
    ("nic-pcie-limited", "suspect", port("ibp65s0", rate=400) + link(16, 16),
     port("ibp65s0") + link(16, 16)),
    ("gdr-level-too-strict", "fault", STAGED + setting("NET_GDR_LEVEL", "LOC"),
     RDMA + setting("NET_GDR_LEVEL", "PHB")),
    ("forced-tuning", "suspect", setting("ALGO", "Tree"), setting("DEBUG", "INFO")),
    ("pageable-memory", "fault", upload(24) + upload(9, memory="Paged"),
     upload(24) + upload(23, memory="Paged")),
    ("pageable-memory", "suspect", sample("nsys.csv"),
     sample("nsys.csv").replace("Pageable", "Pinned")),
    ("cross-socket-p2p", "suspect", pairs(lambda i, j: 50 if i // 2 == j // 2 else 35),
     pairs(lambda i, j: 50 - i)),
    ("shared-pcie-uplink", "suspect",
     copies("host_to_device", "->", 55, 55) + copies("host_to_all", "->", 28, 28),
     copies("host_to_device", "->", 55) + copies("host_to_all", "->", 40)),
    ("net-plugin-broken", "fault", OFI_FAILED + SOCKETS, OFI_FAILED + RDMA),
    ("net-plugin-broken", "fault",
     SPARK + info("NET/OFI Initializing aws-ofi-nccl 1.17.0") + NO_MEMORY, SPARK + NO_MEMORY),
    ("nvlink-degraded", "fault", sample("smi-nvlink.txt"),
     sample("smi-nvlink.txt").replace("<inactive>", "25 GB/s")),
    ("nvlink-degraded", "suspect", topology("X NV18 NV12", "NV18 X NV12", "NV12 NV12 X"),
     topology("X NV2 NV1", "NV2 X NV1", "NV1 NV1 X")),
    ("small-mtu", "suspect", sample("perftest.txt"),
     sample("perftest.txt").replace("1024[B]", "4096[B]")),
    ("port-not-active", "fault", sample("ibstat.txt"), port(state="Down") + port("mlx5_1")),
    ("port-not-active", "fault", port(state="Down"), port(state="Down", layer="Ethernet")),
    ("port-not-active", "fault",
     "".join(port(f"mlx5_{i}", "Down", 40, "Ethernet") for i in range(8)), port()),
    ("port-not-active", "fault", port(state="Down", layer="Ethernet") + "Physical state: LinkUp\n",
     port(state="Down", layer="Ethernet") + "Physical state: Disabled\n"),
    ("port-not-active", "suspect", port() + port("mlx5_1", "Down") + "Physical state: Polling\n",
     port() + port("mlx5_1", "Down") + "Physical state: Disabled\n"),
    ("port-not-active", "suspect", "mlx5_0 port 1 ==> ib0 (Down)\n",
     "mlx5_0 port 1 ==> ib0 (Down)\nmlx5_1 port 1 ==> ib1 (Up)\n"),
    ("nvlink-degraded", "fault", nvlinks("Tesla V100-SXM2-32GB", 4, 2),
     nvlinks("Tesla V100-SXM2-32GB", 6, 0)),
    ("nvlink-degraded", "fault", nvlinks("NVIDIA A100-SXM4-80GB", 12, 0) + NO_NVLINKS,
     NO_NVLINKS.replace("GPU 1", "GPU 0")),
    ("below-healthy-range", "fault",
     sample("nvbandwidth.txt").replace("25.00     25.20", "1.4 1.4"), sample("nvbandwidth.txt")),
    ("below-healthy-range", "suspect", UPLOADS + " 0 2.50\n", UPLOADS + " 0 12.50\n"),
    ("pcie-width-degraded", "suspect", UPLOADS + " 0 2.50 55.00\n", UPLOADS + " 0 30.00 55.00\n"),
    ("below-healthy-range", "suspect",
     sample("nvbandwidth.txt").replace("25.00     25.20", "12.0 12.0"), sample("nvbandwidth.txt")),
    ("port-not-active", "fault", " Port number 1 state is Down\n", perftest(190)),
    ("link-rate-low", "suspect", port() + port("mlx5_1", rate=100),
     port() + port("mlx5_1", "Down", 40)),
    ("relaxed-ordering-off", "suspect",
     info("NCCL version 2.21.5+cuda12.4") + devices("a:1/IB", ordering=""),
     info("NCCL version 2.7.8+cuda11.0") + devices("a:1/IB", ordering="")),
    ("copies-serialised", "suspect", trace((0, "HtoD", 7), (1, "DtoH", 7)),
     trace((0, "HtoD", 7), (0, "DtoH", 8))),
    ("copies-serialised", "suspect", trace((0, "HtoD", 7), (1.02, "DtoH", 8)),
     trace((0, "HtoD", 7), (1, "", 7), (1.02, "DtoH", 7))),
    ("host-memory-bound", "suspect", duplex(175), duplex(300)),
    ("imex-not-ready", "fault",
     warn("MNNVL (cliqueSize 8) is available but not working on this system."), nodes(2)),
    ("gpu-clocks-limited", "suspect", SMI.replace("Not Active", "Active"), SMI),
    ("topo-file-wrong", "fault", plans(20.0), plans(240.0)),
    ("topo-file-wrong", "suspect", sample("topology.xml"),
     sample("topology.xml").replace('count="2"', 'count="4"')),
    ("copy-direction-mistake", "suspect", trace((0, "HtoD", 7), (0.1, "HtoD", 8)),
     trace((0, "HtoD", 7), (1, "HtoD", 7))),
    ("many-small-copies", "suspect", trace(*((i, "HtoD", 7) for i in range(1000)), megabytes=0.004),
     trace(*((i, "HtoD", 7) for i in range(10)), megabytes=0.004)),
    ("copy-staged-through-host", "suspect", between_gpus(5, 5), between_gpus(5, 6)),
    ("copy-failed", "fault", own_trace(failed={"copies": 1}), own_trace()),
    ("nccl-below-rdma", "suspect", table({GIB: 3}) + perftest(190),
     table({GIB: 22}) + perftest(190)),
    ("below-healthy-range", "suspect", port() + perftest(50), port() + perftest(170)),
    ("slow-gpu-pair", "suspect", pairs(lambda i, j: 20 if i + j == 1 else 270),
     pairs(lambda i, j: 270)),
    ("host-differs", "suspect",
     "".join(setting("IB_TC", value, host) for host, value in zip("abc", (96, 0, 96))),
     "".join(setting("HOSTID", value, host) for host, value in zip("abc", (96, 0, 96)))),
    ("wrong-bytes", "fault", "# Out of bounds values : 3 FAILED\n",
     "# Out of bounds values : 0 OK\n"),
    ("plugin-not-found", "harmless", NO_PLUGIN + RDMA, NO_PLUGIN + SLINGSHOT + SOCKETS),
    ("plugin-symbol-notice", "harmless", info("NET/Plugin: Failed to find ncclNetPlugin_v9 symbol.",
                                              "NET/Plugin: Loaded net plugin X (v8)"),
     info("NET/Plugin: Failed to find ncclNetPlugin_v9 symbol.") + SOCKETS),
    ("no-ib-single-node", "harmless", NO_DEVICE + ONE_NODE, NO_DEVICE + SOCKETS),
    ("gdr-off-single-node", "harmless", NO_GDR + ONE_NODE, NO_GDR + STAGED),
    ("avg-busbw-low", "harmless", table({1024: 0.05, GIB: 40}), table(FULL)),
    ("idle-link-downclock", "harmless", SMI,
     SMI.replace("P8", "P0").replace(": Active", ": Not Active")),
    ("c2c-gen1-x1", "harmless", sample("sysfs.txt"), sample("sysfs.txt").replace("000f", "0000")),
    ("c2c-gen1-x1", "harmless", SPARK + info("=== System : maxBw 12.0 totalBw 3.0 ==="),
     info("=== System : maxBw 12.0 totalBw 3.0 ===")),
    ("spark-no-gdr", "harmless", STAGED + SPARK, STAGED),
    ("write-combining-warning", "harmless", sample("dmesg.txt"),
     sample("dmesg.txt").replace("not supported", "supported")),
    ("slot-power-27w", "harmless", sample("dmesg.txt"), sample("dmesg.txt").replace("27W", "75W")),
    ("bootstrap-on-slow-nic", "harmless", info("Bootstrap: Using wlan0:192.0.2.1<0>") + RDMA,
     info("Bootstrap: Using wlan0:192.0.2.1<0>") + SOCKETS),
    ("acs-srcvalid-only", "harmless", ACS.format("-"), ACS.format("-") + ACS.format("+")),
    ("unrelated-device-downgraded", "harmless", link(8, 16, "41:00.0 SATA controller: Example"),
     link(8, 16)),
    ("unused-port-down", "harmless", port(state="Down") + port("mlx5_1"),
     port(state="Down") + port("mlx5_1") + "NCCL_IB_HCA=mlx5_0\n"),
    ("bw-peak-zero", "harmless", perftest(190, peak=0), perftest(190)),
    ("no-nvls", "harmless", info("NVLS multicast support is not available on dev 0"),
     info("NVLS multicast support is not available on dev 0") + SWITCHED
     + table(FULL, ["ash"] * 2)),
    ("nvlink-inactive-by-design", "harmless",
     "GPU 0: NVIDIA H100 PCIe (UUID: GPU-1)\nLink 0: <inactive>\n", sample("smi-nvlink.txt")),
    ("busbw-above-line-rate", "harmless", SWITCHED + table({GIB: 320}, ["ash"] * 4, bus=1.5),
     SWITCHED + table({GIB: 245}, ["ash"] * 4, bus=1.5)),
    ("single-rank-zero-busbw", "harmless", table(FULL, ["ash"], bus=0), table(FULL)),
    ("duplex-below-double", "harmless", duplex(300), duplex(345)),
    ("libibverbs-missing", "suspect", hung("ash", "elm") + NO_VERBS, hung("ash", "ash") + NO_VERBS),
    ("net-plugin-broken", "fault", warn("NET/OFI Only EFA provider is supported") + SOCKETS,
     warn("NET/OFI Only EFA provider is supported") + ONE_NODE),
    ("roce-gid-wrong", "suspect", warn("NET/IB: read failed in ncclIbRoceGetVersionNum: Invalid"),
     CLOSED),
    ("ib-disabled-by-env", "fault", OFF + table({GIB: 3}) + port(), OFF + table(FULL) + port()),
    ("socket-fallback", "suspect", info("Using network Socket") + table(FULL),
     ONE_NODE + table(FULL)),
    ("roce-gid-wrong", "suspect", completion("status=12 localGid fe80::1"),
     completion("status=12 localGid ::ffff:192.0.2.1")),
    ("roce-gid-wrong", "suspect", info("NCCL version 2.18.1") + ROCE + completion("error 12,"),
     info("NCCL version 2.21.5") + ROCE + completion("error 12,")),
    ("fabric-manager-state", "suspect", "CUDA failure util.cu:9 'system not yet initialized'\n",
     warn("Cuda failure 'initialization error'")),
    ("gpu-memory-registration", "suspect", warn(OFI_REGISTERS + "-22, Error: Invalid argument"),
     warn(OFI_REGISTERS + "-12, Error: Cannot allocate memory")),
    ("relaxed-ordering-off", "suspect", UNORDERED + RDMA, UNORDERED + info("Using network IBext")),
    ("p2p-unsupported", "suspect", table(FULL, ["ash"] * 2) + channel("SHM/direct"),
     table(FULL, ["ash"] * 2, "NVIDIA L4") + channel("SHM/direct")),
    ("spark-one-half", "fault", SPARK + info("NCCL_IB_HCA set to rocep1s0f1"),
     SPARK + "NCCL_IB_HCA set to rocep1s0f1\n"),
    ("spark-one-half", "suspect", table({GIB: 13}, model="NVIDIA GB10"),
     table({GIB: 21}, model="NVIDIA GB10")),
    ("below-healthy-range", "suspect", table({GIB: 3}, model="NVIDIA GB10"),
     table({GIB: 21}, model="NVIDIA GB10")),
    ("message-too-small", "suspect", table({1 << 20: 9}), table({1 << 20: 9}) + table({GIB: 40})),
    ("pcie-width-degraded", "suspect", STATUS.format("16GT/s", "8 (downgraded)"),
     "41:00.0 SATA controller: Example\n" + STATUS.format("16GT/s", "2 (downgraded)")),
    ("pcie-speed-degraded", "suspect", STATUS.format("8GT/s (downgraded)", 16),
     link(2.5, 16, "")),
    ("idle-link-downclock", "harmless", STATUS.format("2.5GT/s (downgraded)", 16),
     STATUS.format("2.5GT/s (downgraded)", "4 (downgraded)")),
    ("pcie-width-degraded", "suspect", copies("host_to_device", "->", 26, 26, 13, 26),
     copies("host_to_device", "->", 26, 26, 13, 13)),
    ("cross-socket-p2p", "suspect", pairs(lambda i, j: 26 if i // 2 == j // 2 else 12),
     pairs(lambda i, j: 270 if i // 2 == j // 2 else 12)),
    ("shared-pcie-uplink", "suspect", pairs(lambda i, j: 6 if i // 2 == j // 2 else 9),
     pairs(lambda i, j: 6 if 3 in (i, j) else 9)),
    ("slow-gpu-pair", "suspect", pairs(lambda i, j: 6 if 3 in (i, j) else 12),
     "".join(f"Device: {i}, NVIDIA {model}, pciBusID: {i + 1}, pciDeviceID: 0, pciDomainID:0\n"
             for i, model in enumerate(["L40", "L40", "L40", "T4"]))
     + pairs(lambda i, j: 6 if 3 in (i, j) else 12)),
    ("nvlink-degraded", "suspect", topology("X NV18 NV12", "NV18 X NV12", "NV12 NV12 X"),
     topology("X NV2", "NV2 X") + SWITCHED),
]


@pytest.mark.parametrize("name, severity, fires, near_miss", CASES,
                         ids=[f"{name}-{severity}" for name, severity, *_ in CASES])
def test_rule(gpupath, name, severity, fires, near_miss):
    def matching(text):
        result = gpupath.run("explain", "--json", input=text)
        findings = result.record["findings"]
        has_fault = any(each["severity"] == "fault" for each in findings)
        has_gap = any(each["id"] == "input-incomplete" for each in findings)
        unjudged = result.status == 3 and "be judged" in gpupath.run("explain", input=text).stdout
        assert result.status == (1 if has_fault else 3 * (has_gap or unjudged))
        return [each for each in findings if (each["id"], each["severity"]) == (name, severity)]

    finding = matching(fires)[0]
    assert finding["evidence"]
    assert "next" in finding or severity != "suspect"
    assert "fix" in finding or severity != "fault"
    assert not matching(near_miss)
    assert "stdin" not in finding.get("fix", "")
    if severity != "harmless":
        command = gpupath.run("explain", input=fires).stdout.split("\nNext\n")[1].split("\n")[0]
        assert re.match(r"(sudo )?(gpupath|ibstat|fi_info|ip|ping|mlxlink|grep|df|env|JOB"
                        r"|mpirun|nvidia-\S+|[A-Z_]+=\w+)( |$)", command.strip())


def test_copies_that_all_go_one_way_lead_to_trace(gpupath):
    one_way = trace((0, "HtoD", 7), (0.1, "HtoD", 8))
    assert "\nNext\ngpupath trace -- PROGRAM\n" in gpupath.run("explain", input=one_way).stdout


def test_every_finding_that_a_file_can_show_is_tested():
    files = [yaml.safe_load(file.read_text()) for file in (ROOT / "findings").glob("*.yaml")]
    assert {file["id"] for file in files if "shown_by" in file and "messages" not in file} \
        <= {name for name, *_ in CASES + LEADS}.union(
            CAUSES, ["earlier-kernel-error"],  # it takes two files: see test_explain_dates.py
            *(ids for _, ids in VERDICTS.values()))


@pytest.mark.parametrize("name, words", [("spark-one-half", "NCCL_IB_HCA="), ("gpu-busy", "--gpu")])
def test_a_description_ends_in_its_fix(gpupath, name, words):
    assert words in gpupath.run("explain", "--rule", name).stdout.split("  Fix ")[1]


def test_a_failure_comes_before_a_setting_that_healthy_jobs_have_too(gpupath):
    text = gpupath.run("explain", input=setting("ALGO", "Tree") + NOT_CONNECTED).stdout
    assert text.index("roce-gid-wrong") < text.index("forced-tuning") < text.index("gpupath write")


def test_nobody_is_told_to_load_a_module_that_is_loaded(gpupath):
    for listing, words in ("", "modprobe"), ("nvidia_peermem 12288 0\n", "install NCCL 2.23.4"):
        result = gpupath.run("explain", "--json", input=NO_GDR + STAGED + listing)
        assert words in result.findings["gdr-unavailable"]["fix"]


@pytest.mark.parametrize("text, limit", [
    (perftest(109, "roceP2p1s0f0"), 14.4e9),
    (perftest(109, "rocep1s0f0"), None),
    (info("NET/IB: [0] mlx5_0:uverbs0:1/IB provider=Mlx5 speed=200000 context=0x1")
     + perftest(190), 24.8e9),
    (table({GIB: 21}, model="NVIDIA GB10") + devices("rocep1s0f0:1/RoCE", "roceP2p1s0f0:1/RoCE",
                                                     host="elm")
     + channel("NET/IB/0", "elm") + channel("NET/IB/1", "elm"), 24.5e9),
    (table({GIB: 21}, model="NVIDIA GB10") + devices("rocep1s0f0:1/RoCE", "roceP2p1s0f1:1/RoCE",
                                                     host="elm")
     + channel("NET/IB/0", "elm") + channel("NET/IB/1", "elm"), 28.8e9),
    (table({GIB: 230}, ["ash"] * 8, "A100-SXM4-40GB"), 300e9),
    (table({GIB: 80}, ["ash"] * 2, "A100-SXM4-40GB"), None),
    (table({GIB: 18}, ["ash"] * 8, "NVIDIA A100 80GB PCIe"), None),
    ("Device 0: NVIDIA L40S\n" + upload(24), 28.8e9),
    ("Device 0: NVIDIA L400\n" + upload(24), None),
    (topology("X NV1", "NV1 X") + table({GIB: 20}, ["ash"] * 2), 25e9),
    (topology("X NV1", "NV1 X") + table({GIB: 29}, ["ash"] * 2), None),
    (table({GIB: 21}, model="NVIDIA GB10"), 24.5e9),
    (port(rate=100) + perftest(190), None),
], ids=range(14))
def test_a_limit_is_shown_where_the_files_give_one(gpupath, text, limit):
    measurement = gpupath.run("explain", "--json", input=text).measurements[0]
    shown = measurement.get("limit", {}).get("bytes_per_second")
    assert shown == (limit and pytest.approx(limit, rel=0.01))


@pytest.mark.parametrize("text, hop", [
    (topology("X NV12", "NV12 X") + table({GIB: 216.6}, ["ash"] * 2), "nvlink"),
    (table({GIB: 20.6}, model="NVIDIA GB10")
     + devices("rocep1s0f0:1/RoCE", "roceP2p1s0f0:1/RoCE") + channel("NET/IB/0")
     + channel("NET/IB/1"), "link"),
], ids=["A100", "Spark"])
def test_published_results_of_healthy_collectives_fill_their_hop(gpupath, text, hop):
    assert gpupath.run("explain", "--json", input=text).measurements[0]["bound_by"] == hop
