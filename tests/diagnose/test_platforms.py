"""Healthy platforms get no alarm and the right limits. A planted fault is named, and alone."""

import socket

import pytest

from harness import CLEAN
from logs import GIB, info, port, table
from platforms import B200, H100, PLATFORMS, grace, hgx

HOST = socket.gethostname().partition(".")[0]
GB200 = "NVIDIA GB200"


def alarms(record):
    return sorted({each["id"] for each in record["findings"] if each["severity"] != "harmless"})


def limit_of(result):
    return result["limit"]["bytes_per_second"] / 1e9 if "limit" in result else None


@pytest.fixture
def explain(gpupath, tmp_path):
    def run(*texts):
        for i, text in enumerate(texts):
            (tmp_path / f"file{i}").write_text(text)
        return gpupath.run("explain", "--format", "json", *(f"file{i}" for i in range(len(texts))),
                           cwd=tmp_path).record
    return run


@pytest.fixture
def snapshot(on, tmp_path):
    def take(machine):
        on(machine).run("snapshot", tmp_path / "snapshot.json").expect(CLEAN)
        return (tmp_path / "snapshot.json").read_text()
    return take


def upload(name, address, rate):
    return (f"Device 0: {name} (0000{address[:-2]})\nRunning host_to_device_memcpy_ce.\n"
            f"memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n 0\n 0 {rate:.2f}\n")


def collective(gpus, hosts, rate, op="all_gather"):
    """`gpus` are pairs of an address and a name."""
    ranks = [(host, i, *gpu) for host in hosts for i, gpu in enumerate(gpus)]
    lines = [f"#  Rank {rank} Group 0 Pid {i + 7} on {host} device {i} [{address[:-2]}] {name}\n"
             for rank, (host, i, address, name) in enumerate(ranks)]
    size = 8 * GIB
    row = f" {size / rate / 1e3:.1f} {rate:.2f} {rate:.2f} 0"
    return (f"# Collective test starting: {op}_perf\n# nThread 1 nGpus 1 minBytes 8\n"
            + "".join(lines) + f"{size} 1 float sum -1{row}{row}\n# Avg bus bandwidth : {rate}\n")


def job(machine, rate, gpus=None, nics=None):
    """NCCL's log and nccl-tests' table, for this host and one like it."""
    nics = nics or [nic for nic in machine.nics if not nic.function.address.startswith("0000:05")]
    names = [nic.name + "_dma" * (nic.function.id == "15b3:1023") for nic in nics]
    log = info("NET/IB : Using " + " ".join(f"[{i}]{name}:1/IB" for i, name in enumerate(names))
               + " [RO]; OOB eth0:192.0.2.1<0>",
               *(f"Channel {i:02}/0 : 0[0] -> 8[0] [send] via NET/IB/{i}/GDRDMA"
                 for i in range(len(names))), host=HOST)
    gpus = [(gpu.function.address, gpu.nvml["name"]) for gpu in machine.gpus[:gpus]]
    return log + collective(gpus, [HOST, "other"], rate)


@pytest.mark.parametrize("name", PLATFORMS)
def test_a_healthy_platform(snapshot, explain, name):
    platform = PLATFORMS[name]
    machine = platform.build()
    gpu = machine.gpus[0]
    runs = [(upload(gpu.nvml["name"], gpu.function.address, platform.upload[0]),
             platform.upload[1])]
    if platform.all_gather:
        runs.append((job(machine, platform.all_gather[0]), platform.all_gather[1]))
    facts = snapshot(machine)
    for text, limit in runs:
        record = explain(facts, text)
        assert alarms(record) == []
        assert limit_of(record["measurements"][0]) == pytest.approx(limit, abs=0.1)


def narrow_link(machine):
    function = machine.nics[1].function if machine.nics else machine.gpus[0].function
    function = machine.gpus[1].function if function.virtual else function
    function.link = (function.link[0], function.link[1] // 4)


def narrow_only_nic(machine):
    machine.nics[0].function.link = (5, 2)


def lost_nvlink(machine):
    machine.gpus[2].nvml["nvlinks"] = [None] + machine.gpus[2].nvml["nvlinks"][1:]


def sick_fabric(machine):
    machine.gpus[2].nvml["health"] = 0x1a9


def missing_nic(machine):
    machine.functions.remove(machine.nics.pop(3).function)


MODULES = ["hgx-a100", "hgx-h100", "hgx-h200", "hgx-b200", "hgx-b300"]
RACKS = ["gb200", "gb300"]
CLOUDS = [name for name in PLATFORMS if name.startswith(("aws", "azure", "google", "oracle"))]
SHOW_PAIRS = [*MODULES, "oracle-h200", "oracle-b200"]  # one NIC on each GPU's switch


@pytest.mark.parametrize("name, plant, finding", [
    *((name, narrow_link, "pcie-width-degraded")
      for name in [*MODULES, *RACKS, *CLOUDS, "spark", "pcie-server", "workstation"]),
    ("gh200", narrow_only_nic, "pcie-width-degraded"),
    *((name, lost_nvlink, "nvlink-degraded") for name in [*MODULES, *RACKS, *CLOUDS]),
    ("gb200", sick_fabric, "nvlink-degraded"),
    *((name, missing_nic, "gpu-nic-far" if name in SHOW_PAIRS else "nic-missing")
      for name in [*MODULES, *RACKS, *CLOUDS]),
])
def test_a_planted_fault_alone_is_named(on, name, plant, finding):
    machine = PLATFORMS[name].build()
    plant(machine)
    assert alarms(on(machine).run("doctor", "--format", "json").record) == [finding]


@pytest.mark.parametrize("name", [*MODULES, *RACKS, *CLOUDS, "pcie-server"])
def test_a_wrong_pairing_alone_is_named(snapshot, explain, name):
    machine = PLATFORMS[name].build()
    far = next(nic for nic in machine.nics if nic.function.numa == 1)
    record = explain(snapshot(machine), job(machine, far.gigabits / 9, gpus=1, nics=[far]))
    assert alarms(record) == ["gpu-nic-far"]


def rack(hosts, domains=1, odd_clique=None):
    """A log for each tray."""
    return [info(*(message for i in range(4) for message in (
        f"MNNVL busId 0x{8 + i:x}01000 fabric UUID 5e1f0c2a77aa4b1d.9c3e00000000be01 cliqueId "
        f"0x{7 if host == odd_clique else 0x7ffe:x} state 3 healthMask 0xaa",
        f"comm 0x1 rank {4 * n + i} nRanks {4 * len(hosts)} nNodes {domains} localRanks 72 "
        f"localRank {i} MNNVL 1")),
        "NET/IB : Using " + " ".join(f"[{i}]mlx5_{i}:1/IB" for i in range(4)) + " [RO]; OOB e:1<0>",
        *(f"NET/IB : Made virtual device [{i}] name=mlx5_{i} speed=400000 ndevs=1"
          for i in range(4)),
        *(f"Channel {i:02}/0 : 0[0] -> 1[1] " + ("via P2P/MNNVL" if domains == 1 else
                                                 f"[send] via NET/IB/{i}/GDRDMA")
          for i in range(4)), host=host) for n, host in enumerate(hosts)]


TRAY = [(f"{8 + i:04x}:01:00.0", GB200) for i in range(4)]
TRAYS = [f"tray{i}" for i in range(18)]


@pytest.mark.parametrize("trays, domains, rate, limit", [
    (18, 1, 835, 900), (3, 3, 196, 198.7), (6, 3, 393, 397.5), (36, 2, 810, 900)])
def test_nvlink_between_hosts(explain, trays, domains, rate, limit):
    hosts = [f"tray{i}" for i in range(trays)]
    record = explain(*rack(hosts, domains), collective(TRAY, hosts, rate, "all_reduce"))
    assert alarms(record) == [] and not any("job" in fact for fact in record["facts"])
    assert limit_of(record["measurements"][0]) == pytest.approx(limit, abs=0.1)


def test_a_rack_s_table_alone(explain):
    fast = explain(collective(TRAY, TRAYS, 835, "all_reduce"))["measurements"][0]
    assert limit_of(fast) == 900 and "coreweave" in fast["limit"]["published"]["source"]
    slow = explain(collective(TRAY, TRAYS, 196, "all_reduce"))["measurements"][0]
    assert "which of the hosts NVLink joins" in slow["no_limit_because"]


def test_a_slow_rack_and_a_tray_outside_its_clique(explain):
    assert alarms(explain(*rack(TRAYS), collective(TRAY, TRAYS, 200, "all_reduce"))) == [
        "below-healthy-range"]
    [finding] = [each for each in explain(*rack(TRAYS, 2, "tray5"))["findings"]
                 if each["severity"] != "harmless"]
    assert finding["id"] == "host-differs" and "tray5, the NVLink clique" in finding["summary"]


def test_three_sources_give_one_clique_and_its_health(explain):
    listing = ("GPU 00000008:01:00.0\n Product Name : NVIDIA GB200\n Fabric\n State : Completed\n"
               " Status : Success\n CliqueId : 32766\n"
               " ClusterUUID : 1d4baa77-2a0c-1f5e-01be-000000003e9c\n"
               " Health\n Bandwidth : Degraded\n")
    record = explain(rack(["ash"])[0], listing)
    assert len({fact["value"] for fact in record["facts"] if fact["key"] == "gpu.clique"}) == 1
    assert alarms(record) == ["nvlink-degraded"]


@pytest.mark.parametrize("slow, expected", [(None, []), (41, ["slow-gpu-pair"])])
def test_nvbandwidth_between_hosts(explain, slow, expected):
    def cell(i, j):
        return "N/A" if i == j else "390.0" if slow in (i, j) else "770.0"

    text = "".join(f"Process {i:2} (tray{i // 4}): device {i % 4}: "
                   f"{GB200} (0000{TRAY[i % 4][0][:-2]})\n"
                   for i in range(72))
    for way in "read_ce", "write_ce", "read_sm":
        text += (f"Running multinode_device_to_device_memcpy_{way}.\n"
                 "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n")
        text += "".join(f"{i} " + " ".join(cell(i, j) for j in range(72)) + "\n"
                        for i in range(72))
    record = explain(text)
    assert alarms(record) == expected
    assert {limit_of(each) for each in record["measurements"]} == {900}
    assert len({each["from"]["machine"] for each in record["measurements"]}) == 18
    assert all("tray10" in each["summary"] for each in record["findings"] if each["id"] in expected)


def test_a_result_above_its_limit_has_none(gpupath, explain):
    text = upload("NVIDIA GB300", "0008:01:00.0", 359)  # a DGX Station
    [result] = explain(text)["measurements"]
    assert "above the 225 GB/s of C2C" in result["no_limit_because"]
    report = gpupath.run("explain", input=text).stdout
    assert "%" not in report and "No limit is shown" not in report


@pytest.mark.parametrize("op, rate, limit", [
    ("all_reduce", 480, 450), ("all_gather", 480, None), ("all_reduce", 990, None)])
def test_only_a_reduction_may_outrun_its_link(explain, op, rate, limit):
    gpus = [(f"0000:{0x18 + i:x}:00.0", H100) for i in range(8)]
    result = explain(collective(gpus, ["ash"], rate, op))["measurements"][0]
    assert limit_of(result) == limit
    assert "switch reduces" in result["limit"]["basis"] if limit else result["no_limit_because"]


def test_a_share_above_the_limit_gives_its_reason(explain):
    result = explain(collective(TRAY, TRAYS, 936, "all_reduce"))["measurements"][0]
    assert "104% of the limit, as a switch that reduces" in result["bound_because"]


def test_a_published_result_stands_beside_the_limit(gpupath):
    result = gpupath.run("explain", input=upload(H100, "0000:18:00.0", 55))
    assert "Published: 48.0 GB/s is the least that Azure" in " ".join(result.stdout.split())


@pytest.mark.parametrize("model, limit", [(B200, 900), ("NVIDIA R300", None)])
def test_an_unknown_nvlink_gives_no_limit(explain, model, limit):
    topology = "GPU0 GPU1 CPU Affinity\nGPU0 X NV18 0-7\nGPU1 NV18 X 0-7\n"
    record = explain(topology, table({GIB: 300}, ("ash", "ash"), model))
    assert limit_of(record["measurements"][0]) == limit


def test_a_gpu_that_lspci_shows_only_by_its_id(explain):
    record = explain("0009:01:00.0 3D controller: NVIDIA Corporation Device 2342 (rev a1)\n"
                     "\tLnkCap: Port #0, Speed 16GT/s, Width x16\n"
                     "\tLnkSta: Speed 16GT/s, Width x1\n")
    assert [each["id"] for each in record["findings"]] == ["c2c-gen1-x1"]


@pytest.mark.parametrize("slow, expected",
                         [(4, []), (1, ["link-rate-low"]), (5, ["link-rate-low"])])
def test_ibstat_of_a_b200(explain, slow, expected):
    ports = "".join(port(f"mlx5_{i}", rate=100 if i < slow else 400) for i in range(12))
    assert alarms(explain(ports.replace("Port 1", "CA type: MT4129\nPort 1"))) == expected


@pytest.mark.parametrize("state, rates, expected", [
    ("Active", [100] * 4 + [400] * 4, ["link-rate-low"]),
    ("Down", [10] * 4 + [400] * 8, ["port-not-active"]),
    ("Down", [10] * 4, ["port-not-active"]),
    ("Down", [100] * 4 + [10] + [400] * 7, ["port-not-active"])])
def test_ibstat_s_bad_ports_are_no_switch_s(explain, state, rates, expected):
    ports = "".join(port(f"mlx5_{i}", state if rate == 10 else "Active", rate)
                    + "Physical state: Polling\n" * (rate == 10) for i, rate in enumerate(rates))
    assert alarms(explain(ports.replace("Port 1", "CA type: MT4129\nPort 1"))) == expected


def test_nics_for_storage_are_no_sign_of_missing_ones(on):
    machine = hgx(H100, 400, nics=4)
    for i in 0, 1:
        machine.add_nic(f"mlx5_{8 + i}", f"0000:0{6 + i}:00.0",
                        machine.bridge(f"0000:04:0{2 + i}.0", numa=i), i, gigabits=400)
    assert alarms(on(machine).run("doctor", "--format", "json").record) == []


@pytest.mark.parametrize("gpus, apart, expected", [(8, 5, ["nvlink-degraded"]), (9, 8, [])])
def test_a_gpu_without_any_nvlink(explain, gpus, apart, expected):
    """The ninth is a card beside the board."""
    rows = [" ".join(f"GPU{i}" for i in range(gpus)) + " CPU Affinity"]
    rows += [f"GPU{i} " + " ".join("X" if i == j else "SYS" if apart in (i, j) else "NV18"
                                   for j in range(gpus)) + " 0-7" for i in range(gpus)]
    record = explain("\n".join(rows) + "\n")
    assert alarms(record) == expected
    assert all("GPU 5 has no NVLink" in each["summary"] for each in record["findings"]
               if each["id"] in expected)


def duplex(name, alone, opposed):
    return f"Device 0: {name} (00000009:01:00)\n" + "".join(
        f"Running {way}{both}_memcpy_ce.\n"
        f"memcpy CE CPU(row) {arrow} GPU(column) bandwidth (GB/s)\n 0\n 0 {rate:.2f}\n"
        for both, rate, arrows in (("", alone, ("->", "<-")),
                                   ("_bidirectional", opposed, ("<->", "<->")))
        for way, arrow in zip(("host_to_device", "device_to_host"), arrows))


@pytest.mark.parametrize("name, alone, opposed, expected", [
    ("NVIDIA GH200 480GB", 340, 165, []), ("NVIDIA GB300", 365, 170, []),
    ("NVIDIA GB200", 200, 100, ["host-memory-bound"])])
def test_both_ways_share_a_grace_s_memory(explain, name, alone, opposed, expected):
    assert alarms(explain(duplex(name, alone, opposed))) == expected


def test_a_c2c_link_that_one_result_outruns_limits_none(explain):
    results = explain(duplex("NVIDIA GB300", 365, 170))["measurements"]
    assert [limit_of(each) for each in results] == [None] * 4


def test_a_table_that_ends_without_its_average(explain):
    text = collective(TRAY, ["ash"], 680, "all_reduce").partition("# Avg")[0]
    assert alarms(explain(text)) == ["input-incomplete"]
    assert alarms(explain(text + "# Collective test concluded: all_reduce_perf\n")) == []


@pytest.mark.parametrize("links, rate, published", [(18, 390, 335e9), (6, 130, None)])
def test_a_published_copy_needs_all_nvlinks(snapshot, explain, links, rate, published):
    machine = hgx(H100, 400)
    for gpu in machine.gpus:
        gpu.nvml["nvlinks"] = ["switch"] * links
    [result, _] = explain(
        snapshot(machine),
        f"Device 0: {H100} (00000000:18:00)\nDevice 1: {H100} (00000000:19:00)\n"
        "Running device_to_device_memcpy_read_ce.\n"
        "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n"
        f" 0 1\n0 N/A {rate}.0\n1 {rate}.0 N/A\n")["measurements"]
    assert limit_of(result) == 25 * links
    assert result["limit"].get("published", {}).get("bytes_per_second") == published


@pytest.mark.parametrize("text, published", [
    (upload(GB200, "0008:01:00.0", 198), 201e9),
    (upload("NVIDIA H100 NVL", "0000:18:00.0", 55), 48e9),
    (collective([(gpu, "NVIDIA GB300") for gpu, _ in TRAY], TRAYS, 930, "all_reduce"), 937e9),
    ("RDMA_Write BW Test\nDual-port : OFF Device : roceP2p1s0f0\n"
     "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
     "65536 5000 109.00 109.00 0.207901\n", 92.57e9 / 8),
], ids=["gb200", "card", "gb300", "spark"])
def test_published_results(explain, text, published):
    result = explain(text)["measurements"][0]
    assert result["limit"]["published"]["bytes_per_second"] == pytest.approx(published)


def test_four_slow_ports_of_an_h100_are_no_switch_s(on):
    machine = hgx(H100, 400)
    for nic in machine.nics[:4]:
        nic.gigabits = 100
    assert alarms(on(machine).run("doctor", "--format", "json").record) == ["link-rate-low"]


def test_an_interface_in_nccl_s_xml_is_no_nic(explain):
    record = explain('<system version="1"><cpu numaid="0" arch="x86_64"><nic><net name="eth0" '
                     'dev="0" speed="10000" port="0" guid="0x0" gdr="0"/></nic></cpu></system>')
    assert record["findings"] == []


def test_rails_planes_and_data_direct_in_a_log(explain):
    record = explain(info("NET/IB : Using [0]mlx5_0_dma:1:0:1/IB [1]mlx5_1:1::2/RoCE [RO]; OOB e",
                          "NET/IB : Made virtual device [2] name=mlx5_0_dma+mlx5_1 "
                          "speed=8 ndevs=2",
                          "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/2/GDRDMA"))
    facts = {fact["key"]: fact["value"] for fact in record["facts"]}
    assert facts["nccl.devices"] == facts["nccl.used_devices"] == ["mlx5_0", "mlx5_1"]
    assert facts["nic.data_direct"]


def test_the_shape_that_aws_s_plugin_names(explain):
    gpus = [(f"0000:{0x18 + i:x}:00.0", H100) for i in range(8)]
    record = explain(info("NET/OFI Running on p5.48xlarge platform")
                     + collective(gpus, ["ash", "elm"], 360))
    assert limit_of(record["measurements"][0]) == 400


@pytest.mark.parametrize("is_arm, setting", [(False, "iommu=pt"), (True, "iommu.passthrough=1")])
def test_the_iommu_s_setting_fits_the_cpu(on, gpupath, is_arm, setting):
    if gpupath.is_arm64 and not is_arm:
        pytest.skip("an arm64 build takes any machine for an Arm one")
    machine = PLATFORMS["pcie-server"].build()
    if is_arm:
        machine.files.update({name: text for name, text in grace(GB200, 1, 5, 400).files.items()
                              if "soc_id" in name})
    machine.gpus[0].function.iommu = "DMA"
    record = on(machine).run("doctor", "--format", "json").record
    assert [setting in each["fix"] for each in record["findings"]
            if each["id"] == "iommu-translation"] == [True]
