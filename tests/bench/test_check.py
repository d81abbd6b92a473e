"""gpupath check, on no GPU, on fakes and on a real one; and --expect."""

import json
import os
import socket

import pytest

from harness import CLEAN, COULD_NOT_RUN, FAULT, USAGE
from machines import eight_gpus, flat_guest, spark
from serving import KEY

# A machine that runs many tests at once may not fit a check into its usual time.
AMPLE = ("--max-duration", 80)

HMAT = "sys/devices/system/node/node{}/access0/initiators/read_bandwidth"


def measurements(result):
    return [each for each in result.measurements
            if "leg_of" not in each and "bytes_per_second" in each]


def faults(result):
    return [each["id"] for each in result.record["findings"] if each["severity"] == "fault"]


def expect_no_fault(result):
    """But for this machine's own limit on locked memory, which is low for most users."""
    assert faults(result) in ([], ["memlock-limit"]), result
    return result.expect(FAULT if faults(result) else CLEAN)


@pytest.fixture
def gpupath(program, request):
    """One whose checks are small, but for a test that is about the real size or time."""
    is_real = any(map(request.node.get_closest_marker, ("gpu", "full_size")))
    return program("gpupath" if is_real else "tests/gpupath-small")


@pytest.fixture
def laptop(on):
    return on(flat_guest(gpus=0))


@pytest.fixture
def expecting(tmp_path):
    def write(expected):
        path = tmp_path / "expect.json"
        path.write_text(expected if isinstance(expected, str) else json.dumps(expected))
        return "--expect", path
    return write


@pytest.mark.full_size
def test_the_bare_command_is_useful_without_a_gpu(laptop, tmp_path):
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    text = laptop.run("-o", tmp_path / "record.json", prefix=one_cpu).expect(CLEAN).stdout
    assert "host memory, memcpy on 1 CPU " in text and "not measured: GPU paths" in text
    assert len(text.splitlines()) <= 24
    record = json.loads((tmp_path / "record.json").read_text())
    assert record["command"][:2] == ["gpupath", "check"]
    memory = record["measurements"][0]
    assert memory["verified"] == "final-state" and memory["bound_because"]


def test_every_path_of_a_machine(gpupath, fake_cuda, connectx, posting_kernels):
    fakes = connectx(fake_cuda(audit=1, memory=20 << 20), devices="mlx5_0,mlx5_1:down")
    result = expect_no_fault(gpupath.with_env(**fakes).run("check", "--json", *AMPLE, timeout=90))
    assert [(each["params"].get("dir") or each["params"]["via"], each["params"].get("post"))
            for each in measurements(result)] == [
        ("local", "cpu"), ("h2d", None), ("d2h", None), ("duplex", None), ("d2d", None),
        ("local", "gpu"), ("verbs", "gpu")]
    assert all(each["verified"] == "final-state" and each["bound_by"]
               for each in measurements(result))
    loopback = measurements(result)[-1]
    assert loopback["from"]["nics"] == loopback["to"]["nics"] == ["mlx5_0"]
    assert result.stderr == ""
    connectx.assert_clean()


def test_like_gpus_share_a_row_and_a_slow_pair_has_its_own(on, fake_cuda):
    machine = eight_gpus()
    gpupath = on(machine, fake_cuda(gpus=3, slow_pair="0-1", memory=4 << 20, rate=10**8))
    lines = gpupath.run("check", *AMPLE, timeout=90).stdout.splitlines()
    rows = [line for line in lines if "%  " in line]
    assert len([row for row in rows if "host → GPU" in row]) == 1
    copies = [row for row in rows if "kernel posts" not in row]  # whose rates are planted
    assert len([row for row in copies if "(slowest of 3)" in row]) == 4
    assert [row.split("  ")[0] for row in rows if " 450 GB/s" in row][1:] \
        == ["GPU 0 → GPU 1", "GPU 1 → GPU 0"]
    assert "GPU 2  NVIDIA H100 80GB HBM3 · PCIe 5.0 x16 · NUMA 0    mlx5_2  InfiniBand 400G · " \
           "same switch" in lines


def test_a_busy_gpu_is_left_alone_unless_forced(gpupath, fake_cuda, fake_nvml, expecting):
    busy = gpupath.with_env(**fake_nvml(fake_cuda(memory=4 << 20, rate=10**8), others=[1]))
    untouched = busy.with_env(FAKE_CUDA_FAIL="cuDevicePrimaryCtxRetain")
    result = untouched.json("check", *expecting({"gpus": 1, "minimum": {"h2d": "1MB/s"}}),
                            status=COULD_NOT_RUN)
    assert len(measurements(result)) == 1
    assert "is busy: another process" in result.findings["expectation-unchecked"]["summary"]
    result = busy.run("check", "--force", *AMPLE, "--json", timeout=90)
    assert len(measurements(result)) >= 5 and "gpu-busy" in result.findings


def test_a_check_that_skipped_a_busy_gpu_clears_nothing(gpupath, fake_cuda, fake_nvml, tmp_path):
    busy, saved = gpupath.with_env(**fake_nvml(fake_cuda(), others=[1])), tmp_path / "run/busy.json"
    saved.parent.mkdir()
    assert "is busy" in busy.run("check", "-o", saved).expect(COULD_NOT_RUN).stdout
    metrics = gpupath.run("report", saved, "--format", "prometheus").stdout
    assert 'verdict="incomplete"} 1' in metrics
    gpupath.run("check", "--expect", saved).expect(USAGE, "is busy")
    (saved.parent / "job.log").write_text(f"NCCL version 2.21.5+cuda12.4\n{'x' * (17 << 20)}\n")
    assert "input-incomplete" in gpupath.run("explain", saved.parent).stdout


def test_a_check_that_was_cut_short_shows_one_machine(gpupath, fake_cuda, fake_nvml):
    failing = gpupath.with_env(**fake_nvml(fake_cuda()), FAKE_CUDA_FAIL="cuDevicePrimaryCtxRetain")
    assert failing.run("check").expect(COULD_NOT_RUN).stdout.count(" RDMA port") == 1


def test_a_host_is_reached_by_verbs_and_never_directly(gpupath, serve, fake_cuda, connectx,
                                                       posting_kernels):
    server = serve(program=gpupath.with_env(**connectx()))
    client = server.client.with_env(**connectx(fake_cuda(memory=20 << 20)))
    result = expect_no_fault(client.run("check", "--json", *server.address, *AMPLE, timeout=90))
    remote, = [each for each in measurements(result) if "server" in each["params"]]
    assert (remote["params"]["via"], remote["params"]["post"]) == ("verbs", "gpu")
    assert all(each["params"].get("via") != "mlx5" for each in result.measurements)


def test_a_host_that_does_not_answer_costs_no_other_result(laptop):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = laptop.with_env(GPUPATH_KEY=KEY).run(
            "check", "127.0.0.1", "-p", closed.getsockname()[1]).expect(COULD_NOT_RUN)
    assert "host memory, memcpy" in result.stdout
    assert "not measured: the path to HOST" in result.stdout


@pytest.mark.guest
def test_nothing_leaves_a_nic_without_a_host(guest, guest_gpupath):
    def bytes_sent():
        return sum(map(int, guest.shell("cat /sys/class/net/veth*/statistics/tx_bytes").split()))

    before = bytes_sent()
    result = guest_gpupath.json("check", "--max-duration", 110, timeout=120)
    assert [each["from"]["nics"] for each in measurements(result)[1:]] == [
                                                          [f"rxe{n}"] for n in range(4)]
    assert all(each["from"]["nics"] == each["to"]["nics"] for each in result.measurements)
    assert faults(result) == [] and bytes_sent() - before < 4096, "more than neighbour discovery"


class TestCouldNotRun:
    def test_a_driver_that_fails_is_a_fault_only_with_a_gpu(self, on, fake_cuda, gpupath, build,
                                                            tmp_path):
        result = on(flat_guest(), fake_cuda(init=999)).json("check", status=FAULT)
        assert "starting the NVIDIA" in result.findings["gpu-driver-failed"]["evidence"][0]["text"]
        without = gpupath.with_env(**flat_guest(gpus=0).write(tmp_path, build, fake_cuda(init=999)))
        assert without.json("check").findings == {}

    def test_a_gpu_that_cuda_does_not_see(self, on, fake_cuda):
        program = on(flat_guest(), fake_cuda(init=100))
        program.with_env(CUDA_VISIBLE_DEVICES=None).run("check").expect(COULD_NOT_RUN, "no GPU")
        program.with_env(CUDA_VISIBLE_DEVICES="-1").run("check").expect(CLEAN)

    def test_a_gpu_without_room(self, gpupath, fake_cuda, posting_kernels):
        gpupath.with_env(**fake_cuda(memory=1 << 20)).run("check", *AMPLE) \
            .expect(COULD_NOT_RUN, "too little")

    def test_a_nic_that_cannot_be_set_up(self, on, connectx):
        result = on(flat_guest(gpus=0), connectx(memlock=4096)).run("check").expect(COULD_NOT_RUN)
        assert "host memory, memcpy" in result.stdout
        assert "not measured: a NIC's loopback" in result.stdout

    def test_the_time_is_kept_and_what_it_cost_is_named(self, on, connectx):
        """Without the budget, this NIC would hold the check until its own timeout."""
        stalling = on(flat_guest(gpus=0), connectx(devices="mlx5_0,mlx5_1", stall=5))
        result = stalling.leaking().json("check", "--max-duration", 2, status=COULD_NOT_RUN)
        assert result.seconds < 6 and "2 s ran out" in result.stderr
        assert [(each["status"], each["cause"], "bytes_per_second" in each)
                for each in result.measurements if each["from"].get("nics")] \
            == [("skipped", "timeout", False)] * 2

    @pytest.mark.full_size
    def test_experiments_give_way_first(self, gpupath, fake_cuda):
        """The experiments cannot all fit. Only the loss of a path changes the exit status."""
        slow = gpupath.leaking().with_env(**fake_cuda(memory=20 << 20, rate=10**8))
        result = slow.run("check", "--max-duration", 3)
        assert "3 s ran out; --max-duration gives it more" in result.stdout
        lost = [line for line in result.stdout.splitlines()
                if line.startswith("not measured") and "built without" not in line]
        assert (result.status == CLEAN) == (not lost)


@pytest.mark.parametrize("machine, files, limit, words", [
    (spark, {}, 273e9 / 2, "half the 273 GB/s of host memory"),
    (eight_gpus, {"sys/devices/soc0/soc_id": "jep106:036b:0241"}, 512e9, "Grace"),
    (eight_gpus, {HMAT.format(0): 300000, HMAT.format(1): 200000}, 250e9, "HMAT"),
    (eight_gpus, {HMAT.format(0): 300000}, None, "No limit: the firmware states no rate"),
    (flat_guest, {HMAT.format(0): 300000}, None, "No limit: a virtual machine"),
])
def test_the_limit_of_host_memory(on, tmp_path, machine, files, limit, words):
    machine = machine()
    machine.files.update(files)
    result = on(machine).run("write", "--post", "cpu", "--mem", "host", "-n", 8, "-t", 4,
                             "-o", tmp_path / "record.json").expect(CLEAN)
    measurement, = json.loads((tmp_path / "record.json").read_text())["measurements"]
    assert measurement.get("limit", {}).get("bytes_per_second") == limit
    assert ("no_limit_because" in measurement) == (limit is None)
    assert words in result.stdout and "Healthy" not in result.stdout
    assert "To settle it, run gpupath write with --why" in result.stdout
    assert measurement["bound_next"]


class TestExpect:
    def test_the_tolerance_is_never_ignored(self, laptop, expecting):
        result = laptop.json("check", *expecting({"minimum": {"host_memory": "900TB/s"}}),
                             "--tolerance", 50, status=FAULT)
        assert "expected 450000 GB/s" in str(result.findings["expectation-missed"]["evidence"])
        laptop.run("check", *expecting({"gpus": 0}), "--tolerance", 5).expect(USAGE, "no result")

    def test_a_statement(self, laptop, expecting):
        laptop.run("check", *expecting({"gpus": 0, "minimum": {"host_memory": "1MB/s"}})) \
            .expect(CLEAN)
        result = laptop.json("check", *expecting({
            "gpus": 1, "route": "verbs", "minimum": {"host_memory": "900TB/s"}}), status=FAULT)
        assert [(each["id"], each["summary"].split(" is ")[0].split()[-1])
                for each in result.record["findings"]] == [
            ("expectation-missed", "gpus"), ("expectation-missed", "host_memory"),
            ("expectation-unchecked", "route")]

    def test_what_cannot_be_checked_is_not_met(self, laptop, expecting):
        laptop.run("check", *expecting({"minimum": {"remote": "1Gb/s"}})) \
            .expect(COULD_NOT_RUN, "not checked: remote")

    def test_a_gpu_that_does_not_open_does_not_pass(self, gpupath, fake_cuda, expecting):
        gpupath.with_env(**fake_cuda(fail="cuDevicePrimaryCtxRetain")) \
            .run("check", *expecting({"gpus": 1})).expect(COULD_NOT_RUN, "creating a context")

    def test_a_snapshot_of_a_good_node(self, on, tmp_path, gpupath, build):
        on(eight_gpus()).run("snapshot", tmp_path / "good.json").expect(CLEAN)
        worse = eight_gpus()
        worse.nics[3].gigabits = 200
        result = gpupath.with_env(**worse.write(tmp_path, build)).json(
            "check", "--expect", tmp_path / "good.json", status=FAULT)
        seen = [each["evidence"][0]["text"] for each in result.record["findings"]
                if each["id"] == "expectation-missed"]
        assert seen == ["this machine: 0, expected 8", "mlx5_3: 200 Gb/s, expected 400 Gb/s"]

    def test_the_record_of_a_good_node(self, on, connectx, expecting):
        node = on(flat_guest(gpus=0), connectx())
        first = node.json("check", *AMPLE)
        good, (memory, loopback) = first.record, measurements(first)
        memory["bytes_per_second"]["median"] *= 1000
        node.run("check", *AMPLE, *expecting(good), "--tolerance", 99).expect(CLEAN)
        loopback["bytes_per_second"]["median"] *= 1000
        result = node.json("check", *AMPLE, *expecting(good), status=FAULT)
        assert result.findings["expectation-missed"]["measurements"] == [loopback["id"]]
        node.run("check", *expecting(result.stdout)).expect(USAGE, "it has the fault")

    @pytest.mark.parametrize("text, message", [
        ("", "not JSON"),
        ("{}", "expects nothing"),
        ("[1]", "expects nothing"),
        ('{"gpu": 8}', "the names are minimum gpus"),
        ('{"gpus": 8, "gpus": 4}', "duplicate"),
        ('{"gpus": "8"}', "whole number"),
        ('{"gpus": -1}', "whole number"),
        ('{"route": "mlx5"}', '"gpudirect"'),
        ('{"port_rate": 400}', "with its unit"),
        ('{"minimum": {"h2d": "50"}}', "h2d"),
        ('{"minimum": 5}', "not an object"),
        ('{"format": 1}', "damaged"),
    ])
    def test_a_bad_file_is_refused_before_any_work(self, gpupath, expecting, text, message):
        assert gpupath.run("check", *expecting(text)).expect(USAGE, message).stdout == ""


@pytest.mark.gpu
def test_a_real_gpu_is_checked_within_ten_seconds(gpupath, posting_kernels):
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    result = gpupath.with_env(CUDA_VISIBLE_DEVICES=visible).json("check")
    assert result.seconds < 10 and faults(result) == []
    on_gpu = [each for each in measurements(result)
              if "gpu" in (each["from"]["memory"], each["to"]["memory"])]
    assert len(on_gpu) >= 5
    for each in on_gpu:
        assert each["bytes_per_second"]["median"] < each["limit"]["bytes_per_second"], each


@pytest.mark.gpu
def test_a_hidden_gpu_is_not_touched(gpupath):
    result = gpupath.with_env(CUDA_VISIBLE_DEVICES="").json("check")
    assert result.facts("gpu.index") == []
    assert all("gpu" not in each["from"] for each in measurements(result))
