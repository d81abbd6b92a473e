"""gpupath copy on the fake driver, whose clock is a model: see fakes/cuda/timing.c."""

import csv
import io
import os
import signal
from pathlib import Path

import pytest
from pytest import approx

from harness import CLEAN, COULD_NOT_RUN, FAULT, INTERRUPTED, USAGE, wait_until

LINK = 1e8
SMALL = ("-s", "64K", "--buffer", "1M", "--samples", 1)
H2D_CE = ("--dir", "h2d", "--engine", "ce")
TWO_NODES = "pack:2 [numa(memory=1GB)] pu:1"

kernels = pytest.mark.usefixtures("copy_kernels")


def address(gpu):
    return f"0000:{0x18 + gpu:02x}:00.0"


def rate(result):
    return result["bytes_per_second"]["median"]


def having(result, **params):
    return [each for each in result.measurements if params.items() <= each["params"].items()]


def only(result, **params):
    found, = having(result, **params)
    return found


def notes(measurement):
    return " ".join(measurement.get("notes", []))


class Machine:
    """Runs gpupath copy, and sees that it released all that it took from the driver."""

    def __init__(self, program):
        self.program = program

    def text(self, *arguments, status=CLEAN):
        result = self.program.run("copy", *arguments).expect(status)
        assert "never released" not in result.stderr, result
        return result

    def json(self, *arguments, status=CLEAN):
        return self.text(*arguments, "--json", status=status)


@pytest.fixture
def machine(gpupath, fake_cuda, fake_nvml, build):
    """Lower-case settings are the fake driver's, and others are variables as they stand."""
    def make(nvml=(), **settings):
        variables = fake_cuda(**{"audit": 1, **{k: v for k, v in settings.items() if k.islower()}})
        variables = fake_nvml(variables, **dict(nvml))
        variables.update({k: v for k, v in settings.items() if not k.islower()})
        if "HWLOC_SYNTHETIC" in variables:
            variables["LD_PRELOAD"] = build / "tests" / "libfake-numa.so"
            variables["ASAN_OPTIONS"] = (gpupath.environment()["ASAN_OPTIONS"] +
                                         ":verify_asan_link_order=0")
        return Machine(gpupath.with_env(**variables))
    return make


@kernels
class TestOneGpu:
    def test_default_run(self, machine):
        result = machine().json(*SMALL)
        expected = {"h2d": LINK, "d2h": LINK, "duplex": 2 * LINK, "d2d": 4 * LINK}
        assert [(each["params"]["dir"], each["params"]["engine"], rate(each), each["verified"])
                for each in result.measurements] == [
            (way, engine, approx(expected[way], rel=1e-3), "final-state")
            for way in expected for engine in ("ce", "sm")]
        assert result.findings == {}
        down = only(result, dir="d2h", engine="ce")
        assert (down["from"]["gpu"], down["to"]["memory"]) == (address(0), "host")
        assert down["params"]["calls"] == "ahead"

    def test_text_csv_and_markdown(self, machine):
        text = machine().text(*SMALL).stdout
        for part in ("host → GPU 0", "within GPU 0", "400 MB/s", "OVERLAP", "2.00×"):
            assert part in text
        rows = list(csv.DictReader(io.StringIO(machine().text(*SMALL, "--format", "csv").stdout)))
        assert [float(row["gain"]) for row in rows if row["dir"] == "duplex"] == approx([2, 2])
        assert "| host ↔ GPU 0 " in machine().text(*SMALL, "--format", "markdown").stdout

    def test_sweep(self, machine):
        arguments = (*H2D_CE, "-s", "256:1M", "--buffer", "1M", "--samples", 1)
        result = machine(copy_ns=100_000).json(*arguments)
        sweep = result.measurements[-1]["sweep"]
        assert sweep["measurements"] == [each["id"] for each in result.measurements]
        assert sweep["fixed_seconds"] == approx(100e-6, rel=0.01)
        assert (sweep["half_peak_size"], sweep["near_peak_size"]) == (16 << 10, 128 << 10)
        assert "half of it at 16 KiB · 90% at 128 KiB" in \
            machine(copy_ns=100_000).text(*arguments).stdout

    def test_small_copies_each_and_batched(self, machine):
        arguments = ("--small", "--dir", "h2d", "--buffer", "1M", "--batch", 8, "--samples", 1)
        result = machine(copy_ns=100_000).json(*arguments)
        for size in (4096, 65536):
            for calls, per_call in (("each", size), ("batch", 8 * size)):
                assert rate(only(result, size=size, calls=calls)) == \
                    approx(per_call / (100e-6 + per_call / LINK), rel=1e-3)
        assert "2.64×" in machine(copy_ns=100_000).text(*arguments).stdout

    def test_only_a_lone_host_path_is_watched_after_it_looks_steady(self, machine):
        def samples(*arguments):
            result = machine().json("--engine", "ce", "--buffer", "1M", *arguments)
            return [len(each["samples"]) for each in result.measurements]
        assert samples("--dir", "h2d,d2d", "-s", "64K") == [12, 5]
        assert samples("--dir", "h2d", "-s", "32K,64K") == [5, 5]

    def test_count_of_copies(self, machine):
        result = machine().json(*H2D_CE, "-s", 1000, "--buffer", "1M", "-n", 1234, "--samples", 2)
        assert [(each["ops"], each["bytes"]) for each in result.measurement["samples"]] == \
            [(1234, 1234000)] * 2

    def test_kinds_of_host_memory(self, machine):
        kinds = "pinned,registered,write-combined,pageable"
        result = machine().json(*SMALL, "--dir", "d2h", "--host-mem", kinds)
        assert [rate(each) for each in having(result, engine="ce")] == \
            approx([LINK] * 3 + [LINK / 4], rel=1e-3)
        assert "unified memory" in only(result, host_mem="pageable", engine="sm")["reason"]

        huge = machine().program.run("copy", *SMALL, *H2D_CE, "--host-mem", "huge", "--json")
        assert huge.measurement["verified"] == "final-state" or \
            "too few huge pages" in huge.expect(COULD_NOT_RUN).measurement["reason"]

    def test_latency(self, machine):
        result = machine(gpus=2).json("--latency", "--buffer", "1M", "-n", 50)
        loads = {each["params"]["dir"]: each for each in having(result, latency="load")}
        assert {way: each["latency_seconds"]["p50"] for way, each in loads.items()} == \
            approx({"h2d": 1000e-9, "d2d": 300e-9, "peer": 700e-9})
        assert {each["verified"] for each in loads.values()} == {"all"}
        copies = having(result, latency="completion")
        assert {each["params"]["dir"] for each in copies} == {"h2d", "d2h", "d2d", "peer"}
        assert {(each["latency_seconds"]["count"], each["verified"]) for each in copies} == \
            {(50, "final-state")}

    def test_a_latency_sweep_stops_at_the_buffer(self, machine):
        result = machine().json("--latency", "-a", "--dir", "h2d", "--engine", "ce",
                                "--buffer", 64, "-n", 5)
        assert [each["params"]["size"] for each in result.measurements] == [8, 16, 32, 64]

    def test_a_gate_that_gives_way_is_admitted(self, machine):
        assert "calls is included" in \
            notes(machine(gate_expires=1).json(*SMALL, *H2D_CE).measurement)

    def test_the_fake_kernels_agree_with_the_cpu(self, program, fake_cuda):
        result = program("tests/test_copy_contents").with_env(**fake_cuda()).run().expect(0)
        assert "the_kernel_moves_many_ways_at_once" in result.stdout + result.stderr


@kernels
class TestDuplex:
    def test_gain_is_over_experiments_that_are_measured_for_it(self, machine):
        both, up, down = machine().json(*SMALL, "--dir", "duplex", "--engine", "ce").measurements
        assert [rate(way) for way in both["directions"]] == approx([LINK, LINK], rel=1e-3)
        assert (both["overlap"], both["gain"]) == approx((1, 2), rel=1e-3)
        assert [flow["alone_id"] for flow in both["flows"]] == [up["id"], down["id"]]
        assert up["leg_of"] == down["leg_of"] == both["id"]

    @pytest.mark.parametrize("settings, arguments, finding, words", [
        ({"copy_engines": 1}, (), "copies-serialised", "one copy engine"),
        ({}, ("--host-mem", "pageable"), "pageable-memory", "pageable"),
        ({"host_percent": 100}, (), "host-memory-bound", "the host side"),
        ({"host_percent": 100, "attribute_18": 1}, (), "host-memory-bound", "share one memory"),
    ])
    def test_no_gain_is_explained(self, machine, settings, arguments, finding, words):
        result = machine(**settings).json(*SMALL, "--dir", "duplex", "--engine", "ce", *arguments)
        assert only(result, dir="duplex")["gain"] == approx(1, abs=0.1)
        assert list(result.findings) == [finding]
        assert words in result.findings[finding]["summary"]

    def test_blocking_copies_show_no_overlap(self, machine):
        result = machine().json(*SMALL, "--dir", "duplex", "--engine", "ce", "--host-mem",
                                "pageable")
        assert only(result, dir="duplex")["overlap"] == approx(0, abs=0.01)

    def test_an_ordinary_shortfall_is_harmless(self, machine):
        result = machine(host_percent=160).json(*SMALL, "--dir", "duplex", "--engine", "sm")
        assert only(result, dir="duplex")["gain"] == approx(1.6, rel=0.01)
        assert result.findings["duplex-below-double"]["severity"] == "harmless"


@kernels
class TestSeveralGpus:
    def test_default_run(self, machine):
        result = machine(gpus=3).json(*SMALL)
        assert {(each["status"], each["verified"]) for each in result.measurements} == \
            {("ok", "final-state")}
        assert result.findings == {}
        assert not any("leg_of" in each for each in result.measurements)
        for access, each_way in (("on", 2 * LINK), ("off", LINK / 2)):
            for op, pairs, ways in (("write", 6, 1), ("read", 6, 1), ("duplex", 3, 2)):
                matrix = having(result, group="single", engine="ce", peer_op=op, peer_access=access)
                assert len({(each["from"]["gpu"], each["to"]["gpu"]) for each in matrix}) == pairs
                assert [rate(each) for each in matrix] == \
                    approx([ways * each_way] * pairs, rel=1e-3)
        for group, end in (("one-to-all", "from"), ("all-to-one", "to")):
            fans = having(result, group=group)
            assert [rate(each) for each in fans] == approx([4 * LINK] * 12, rel=1e-3)
            assert all(flow[end] == each[end] for each in fans for flow in each["flows"])
        assert [each["gain"] for each in having(result, group="all-at-once")] == \
            approx([3, 3, 3, 3, 6, 6], rel=1e-3)

    def test_a_slow_pair_is_named(self, machine):
        arguments = (*SMALL, "--dir", "peer", "--group", "single", "--peer-op", "write",
                     "--peer-access", "on", "--engine", "ce")
        result = machine(gpus=4, slow_pair="1-2").json(*arguments)
        finding, = result.record["findings"]
        assert finding["id"] == "slow-gpu-pair" and "GPU 1 and GPU 2" in finding["summary"]
        assert finding["subjects"] == [f"gpu/{address(1)}", f"gpu/{address(2)}"]
        lines = machine(gpus=4, slow_pair="1-2").text(*arguments).stdout.splitlines()
        assert "GPU 1 200 MB/s - 50.0 MB/s 200 MB/s" in [" ".join(line.split()) for line in lines]

        finding, = machine(gpus=3, slow_pair="0-1,1-2").json(*arguments).record["findings"]
        assert "to and from GPU 1 " in finding["summary"] and finding["cost"] == approx(0.75)

        across = machine(gpus=4, nodes=2, slow_pair="0-1,0-3,1-2,2-3").json(*arguments)
        assert list(across.findings) == ["cross-socket-p2p"]

    def test_latency_matrices_say_what_they_time(self, machine):
        text = machine(gpus=2).text("--latency", "--dir", "peer", "--peer-access", "on",
                                    "--buffer", "1M", "-n", 5).stdout
        assert [line.split(", ")[1] for line in text.splitlines() if "GPU → GPU" in line] == \
            ["median latency of a copy", "median latency of a kernel's load"]

    def test_missing_peer_access(self, machine):
        result = machine(gpus=3, no_peer="0-2").json(*SMALL, "--dir", "peer", "--peer-op", "write")
        for each in having(result, group="single"):
            cut_off = {each["from"]["gpu"], each["to"]["gpu"]} == {address(0), address(2)}
            skipped = cut_off and each["params"]["peer_access"] == "on"
            assert each["status"] == ("skipped" if skipped else "ok")
        assert result.findings["p2p-unsupported"]["subjects"] == \
            [f"gpu/{address(0)}", f"gpu/{address(2)}"]
        assert "no peer access" in machine(gpus=2, no_peer="all").text(
            *SMALL, "--dir", "peer", "--peer-access", "on", status=COULD_NOT_RUN).stderr

    def test_a_shared_uplink(self, machine):
        result = machine(gpus=4, uplink="2-3").json(*SMALL, *H2D_CE)
        assert rate(only(result, group="all-at-once")) == approx(3 * LINK, rel=0.05)
        assert result.findings["shared-pcie-uplink"]["summary"].endswith(": GPU 2, GPU 3")

    def test_choosing_gpus(self, machine):
        result = machine(gpus=4).json(*SMALL, *H2D_CE, "--gpu", f"3,{address(1)}")
        assert [each["to"].get("gpu") for each in result.measurements] == \
            [address(3), address(1), None]
        every = machine(gpus=2).json(*SMALL, *H2D_CE, "--gpu", "all")
        assert len(having(every, group="single")) == 2
        machine(gpus=2).text("--gpu", f"0,{address(0)}", status=USAGE).expect(USAGE, "twice")

    def test_the_most_gpus(self, machine):
        result = machine(gpus=16).json("-s", "4K", "--buffer", "16K", "-n", 4, "--dir", "duplex",
                                       "--engine", "ce", "--group", "all-at-once")
        assert len(only(result, group="all-at-once")["flows"]) == 32

    def test_a_gpu_that_cannot_be_opened_is_passed_over(self, machine):
        result = machine(gpus=2, fail="cuDevicePrimaryCtxRetain").json(
            *SMALL, *H2D_CE, status=COULD_NOT_RUN)
        refused, measured = result.measurements
        assert refused["status"] == "skipped" and "GPU 0" in refused["reason"]
        assert measured["to"]["gpu"] == address(1)


class TestNuma:
    def test_buffers_go_to_each_gpus_node(self, machine):
        result = machine(gpus=2, nodes=2, HWLOC_SYNTHETIC=TWO_NODES).json(*SMALL, *H2D_CE)
        assert [(each["params"]["numa"], each["placement"])
                for each in having(result, group="single")] == \
            [(node, {"node": node, "share": 1}) for node in (0, 1)]

    def test_matrix(self, machine):
        two = machine(gpus=2, nodes=2, HWLOC_SYNTHETIC=TWO_NODES)
        arguments = (*SMALL, *H2D_CE, "--group", "single", "--numa", "all")
        assert [(each["placement"]["node"], each["to"]["gpu"])
                for each in two.json(*arguments).measurements] == \
            [(node, address(gpu)) for node in (0, 1) for gpu in (0, 1)]
        lines = [" ".join(line.split()) for line in two.text(*arguments).stdout.splitlines()]
        assert "HOST MEMORY GPU 0 GPU 1" in lines and "node 1 100 MB/s 100 MB/s" in lines

    def test_misplaced_pages(self, machine):
        full = machine(HWLOC_SYNTHETIC=TWO_NODES, FAKE_NUMA_FULL=0)
        result = full.json(*SMALL, *H2D_CE)
        assert result.measurement["placement"]["node"] == 1
        assert result.findings["numa-remote-memory"]["severity"] == "suspect"
        chosen = full.json(*SMALL, *H2D_CE, "--numa", 0, status=COULD_NOT_RUN).measurement
        assert "100% on node 1" in chosen["reason"] and "bytes_per_second" not in chosen

    def test_unchecked_pages_are_admitted(self, machine):
        blind = machine(HWLOC_SYNTHETIC=TWO_NODES, FAKE_NUMA_BLIND=1).json(*SMALL, *H2D_CE)
        assert "unchecked" in notes(blind.measurement) and "placement" not in blind.measurement

    def test_a_missing_node(self, machine):
        assert "no NUMA node 1000" in machine().text("--numa", 1000, status=COULD_NOT_RUN).stderr


class TestLabels:
    @pytest.mark.parametrize("settings, key, value, words", [
        ({"attribute_18": 1}, "gpu.memory_model", "integrated", "unified memory"),
        ({"attribute_100": 1}, "gpu.memory_model", "coherent", "unified memory"),
        ({"name": "Fake GPU MIG 1g.10gb"}, "gpu.mig", True, "MIG instance"),
        ({"nvml": {"instance": {"uuid": "MIG-fa4e"}}}, "gpu.mig", True, "MIG instance"),
        ({"nvml": {"others": [1]}}, "gpu.other_processes", 1, "another process"),
        ({"nvml": {"instance": {"uuid": "MIG-fa4e", "others": [1]}}}, "gpu.other_processes", 1,
         "another"),
        ({"nvml": {"others": [0, 1]}}, "gpu.other_processes", 1, "another"),
    ])
    def test_labels(self, machine, settings, key, value, words):
        result = machine(**settings).json(*SMALL, *H2D_CE, "--force")
        assert result.facts(key) == [value]
        assert words in notes(result.measurement)
        assert ("gpu-busy" in result.findings) == (key == "gpu.other_processes")

    @kernels
    def test_a_kernel_reads_pageable_unified_memory(self, machine):
        result = machine(attribute_100=1).json(*SMALL, "--dir", "h2d", "--engine", "sm",
                                               "--host-mem", "pageable")
        assert result.measurement["verified"] == "final-state"

    def test_defaults_shrink_to_the_memory_and_choices_do_not(self, machine):
        tight = machine(memory=6 << 20)
        shrunk = tight.json(*H2D_CE, "--samples", 1).measurement
        assert (shrunk["params"]["size"], shrunk["params"]["buffer"]) == (2 << 20, 2 << 20)
        assert "reduced" in notes(shrunk)
        result = tight.json(*H2D_CE, "--samples", 1, "-s", "1M,64M,2M", status=COULD_NOT_RUN)
        assert [each["status"] for each in result.measurements] == ["ok", "skipped", "ok"]
        assert "too little free memory" in tight.text("-s", "64M", status=COULD_NOT_RUN).stderr


class TestFailures:
    DAMAGED = ("-s", 100003, "--buffer", "1M", "-n", 30)

    @kernels
    @pytest.mark.parametrize("verify", ["final-state", "all", "none"])
    def test_wrong_bytes_in_every_test(self, machine, verify):
        result = machine(damage_size=100003).json(*self.DAMAGED, "--verify", verify, status=FAULT)
        assert [(each["verified"], "bytes_per_second" in each) for each in result.measurements] == \
            [("failed", False)] * 8
        assert "byte 100002 " in result.findings["wrong-bytes"]["evidence"][0]["text"]

    @pytest.mark.parametrize("setting, verify, verified", [
        ("damage_from", "final-state", "failed"),
        ("damage_from", "none", "none"),
        ("damage_at", "all", "failed"),
        ("damage_at", "final-state", "final-state"),  # a later copy hides it
    ])
    def test_what_each_check_sees_after_the_smoke(self, machine, setting, verify, verified):
        result = machine(damage_size=100003, **{setting: 4}).json(
            *self.DAMAGED, *H2D_CE, "--verify", verify,
            status=FAULT if verified == "failed" else CLEAN)
        assert result.measurement["verified"] == verified

    def test_the_warm_up_cannot_stand_in_for_the_timed_copies(self, machine):
        smoke, warm_up = 2, 10  # which fills every slot
        result = machine(damage_size=100003, damage_from=smoke + warm_up + 1).json(
            "-s", 100003, "--buffer", "1M", "-n", warm_up, *H2D_CE, status=FAULT)
        assert "never written" in result.measurement["reason"]

    def test_one_bad_pair_leaves_the_others(self, machine):
        result = machine(gpus=3, damage_size=100003, damage_pair="0-1").json(
            *self.DAMAGED, "--dir", "peer", "--engine", "ce", "--peer-op", "write",
            "--peer-access", "on", "--group", "single", status=FAULT)
        assert [each["status"] for each in result.measurements] == \
            ["failed", "ok", "failed", "ok", "ok", "ok"]
        assert [each["evidence"][0]["text"].split(" (ce, write, ")[0]
                for each in result.record["findings"]] == ["GPU 0 → GPU 1", "GPU 1 → GPU 0"]

    @kernels
    def test_wrong_latency_bytes(self, machine):
        result = machine(wrong_load=1, damage_size=24).json("--latency", "-s", 24, "--buffer",
                                                            "1M", status=FAULT)
        assert [each["verified"] for each in result.measurements] == ["failed"] * 5

    @kernels
    def test_a_fault_on_the_gpu(self, machine):
        result = machine(crash="copy_move_across").json(*SMALL, status=FAULT)
        assert [each["status"] for each in result.measurements] == \
            ["ok", "failed"] + ["skipped"] * 6
        assert list(result.findings) == ["error-completion"]

    @kernels
    @pytest.mark.parametrize("call, use", [
        ("cuMemcpyAsync", 20), ("cuMemcpyPeerAsync", 9), ("cuLaunchKernel", 4),
        ("cuEventCreate", 2), ("cuEventRecord", 3), ("cuEventElapsedTime", 1),
        ("cuStreamCreate", 3), ("cuCtxEnablePeerAccess", 2),
    ])
    def test_a_refused_call_fails_one_test(self, machine, call, use):
        result = machine(gpus=2, fail=call, fail_at=use).json(
            *SMALL, "--dir", "h2d,peer", "--engine", "ce", "--peer-op", "write",
            status=COULD_NOT_RUN)
        failed, = [each for each in result.measurements if each["status"] != "ok"]
        assert failed["status"] == "failed" and "CUDA_ERROR_UNKNOWN" in failed["reason"]

    def test_memory_that_cannot_be_pinned_skips_one_test(self, machine):
        result = machine(fail="cuMemHostAlloc").json(*SMALL, "--engine", "ce")
        assert [each["status"] for each in result.measurements[:2]] == ["skipped", "ok"]

    @kernels
    def test_a_hang_ends_the_run(self, machine):
        hanging = machine(hang="copy_move_across").program.leaking()
        result = hanging.json("copy", *SMALL, "--timeout", 1.5, status=COULD_NOT_RUN)
        assert result.measurements[-1]["cause"] == "timeout" and len(result.measurements) <= 2

    def test_without_kernels_the_copy_engines_work(self, machine):
        old = machine(capability=75)
        result = old.json(*SMALL)
        assert {(each["params"]["calls"], each["verified"])
                for each in having(result, engine="ce")} == \
            {("each", "final-state")}
        assert {each["status"] for each in having(result, engine="sm")} == {"skipped"}
        assert "needs a kernel" in \
            old.text(*SMALL, "--engine", "ce,sm", status=COULD_NOT_RUN).stderr

    def test_an_old_driver_has_no_batches(self, machine):
        result = machine(version=12040).json("--small", "--buffer", "1M", "--samples", 1)
        assert all("12.8" in each["reason"] for each in having(result, calls="batch"))
        assert [each["status"] for each in result.measurements] == \
            ["ok", "ok", "skipped", "skipped"] * 2

    def test_a_chosen_batch_that_never_ran(self, machine):
        result = machine().text("--small", "--buffer", "1M", "--samples", 1, "--batch", 1024,
                                status=COULD_NOT_RUN)
        assert "a batch of 1024 does not fit" in result.stderr

    def test_no_gpu_or_no_peer(self, machine):
        assert "sees no GPU" in machine(gpus=0).json(status=COULD_NOT_RUN).measurement["reason"]
        result = machine().json(*SMALL, "--dir", "d2d,peer", "--engine", "ce", status=COULD_NOT_RUN)
        assert only(result, dir="d2d")["status"] == "ok" and "several GPUs" in result.stderr

    def test_ctrl_c_keeps_what_was_measured(self, machine):
        with machine().program.start("copy", "-s", "64K", "--buffer", "1M", "-D", 100000,
                                     "--json") as process:
            def has_worked():
                fields = Path(f"/proc/{process.pid}/stat").read_text().split()
                return int(fields[13]) + int(fields[14]) > 0.4 * os.sysconf("SC_CLK_TCK")
            wait_until(has_worked, "some samples")
            process.signal(signal.SIGINT)
            stopped = process.finish().expect(INTERRUPTED).measurement
        assert (stopped["status"], stopped["verified"]) == ("interrupted", "final-state")
        assert rate(stopped) == approx(LINK, rel=1e-3)


@pytest.mark.parametrize("arguments, message", [
    ("--dir h2d,up", "'up' is not one of h2d"),
    ("--dir h2d,", "'' is not one of"),
    ("--numa near", "neither a node's number nor all"),
    ("--gpu 0,x", "'x' is not an index"),
    ("-a -s 4K", "not both"),
    ("--latency --small", "not both"),
    ("--latency --engine sm -s 4K", "loads are of 8 bytes"),
    ("--batch 4", "--batch needs --calls batch"),
    ("-s 2M --buffer 1M", "does not fit"),
    ("--engine sm --calls batch", "--calls batch does not go"),
    ("--engine sm --peer-access off", "--peer-access off does not go"),
    ("--dir d2d --host-mem huge", "--host-mem huge does not go"),
    ("--dir d2d --numa 0", "do not use"),
    ("--dir duplex --latency", "--dir duplex does not go"),
    ("--htod", "--dir h2d"),
])
def test_bad_command_line(gpupath, arguments, message):
    gpupath.run("copy", *arguments.split()).expect(USAGE, message)
