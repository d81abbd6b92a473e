"""gpupath collective, on the stand-ins for the CUDA driver and for NCCL."""

import contextlib
import csv
import json
import shutil
import signal
import socket
from pathlib import Path

import pytest

import control
import machines
from collectives import job_of, named, variables
from harness import CLEAN, COULD_NOT_RUN, FAULT, INTERRUPTED, USAGE, wait_until
from serving import KEY

OPS = {  # and bus bandwidth over algorithm bandwidth, on three ranks
    "all-reduce": 4 / 3, "all-gather": 2 / 3, "reduce-scatter": 2 / 3, "broadcast": 1, "reduce": 1,
    "all-to-all": 2 / 3, "send-recv": 1,
}
TYPES = "int8,uint8,int32,uint32,int64,uint64,half,float,double,bfloat16,f8e4m3,f8e5m2"
BOTH = ("--placement", "out-of-place,in-place")
BRIEF = ("-s", "64K", "-n", "2")
NVLINK_RATE = 370e9


def bus(measurement):
    return measurement["bus_bytes_per_second"]["median"]


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"


@pytest.mark.parametrize("op", OPS)
def test_every_collective_verifies_and_follows_the_definitions(collective, op):
    # The larger size outlasts the period of the data, and the smaller does not divide by three.
    result = collective(gpus=3).json(op, "-s", "1000,900K", "-n", "2", *BOTH)
    parted = op in ("all-gather", "reduce-scatter", "all-to-all")
    assert [(each["params"]["size"], each["params"]["in_place"]) for each in result.measurements] \
        == [(size, place) for size in (960 if parted else 1000, 921600) for place in (False, True)]
    for each in result.measurements:
        if each["params"]["in_place"] and op in ("all-to-all", "send-recv"):
            assert (each["status"], each["reason"]) == ("skipped", f"NCCL cannot do {op} in place")
            continue
        assert each["verified"] == "final-state"
        assert each["samples"][0]["bytes"] == 2 * each["params"]["size"]
        assert bus(each) == pytest.approx(NVLINK_RATE, rel=1e-3)
        assert bus(each) / each["bytes_per_second"]["median"] == pytest.approx(OPS[op])
        assert each["params"].items() >= {"op": op, "ranks": 3, "nodes": 1, "type": "float",
                                          "transport": "P2P"}.items()
    assert result.facts("nccl.version") == ["2.29.7"]


@pytest.mark.parametrize("op, ranks", [("hypercube", 1), ("hypercube", 8), ("all-to-all-v", 1),
                                       ("all-to-all-v", 2), ("all-to-all-v", 7)])
def test_exchanges_of_unequal_sizes_verify(collective, op, ranks):
    """At the smaller size, some of seven ranks' parts are empty."""
    result = collective(gpus=ranks).json(op, "-s", "128B,900K", "-n", "1", "--type", "int8,double")
    assert [each["verified"] for each in result.measurements] == ["final-state"] * 4


def test_sums_are_exact_in_every_type_even_with_more_ranks_than_it_can_count(collective):
    result = collective(gpus=5).json("all-reduce", "-s", "4K", "-n", "1", "--type", TYPES,
                                     "--verify", "all")
    assert [(each["params"]["type"], each["verified"]) for each in result.measurements] \
        == [(name, "all") for name in TYPES.split(",")]


def test_a_graph_runs_what_was_captured(collective):
    program = collective(gpus=2)
    for each in program.json("reduce-scatter", *BRIEF, "--graph", *BOTH).measurements:
        assert (each["params"]["graph"], each["verified"]) == (True, "final-state")
        assert bus(each) == pytest.approx(NVLINK_RATE, rel=1e-3)
    program.with_env(FAKE_CUDA_FAIL="cuGraphLaunch").run("all-reduce", *BRIEF, "--graph") \
        .expect(COULD_NOT_RUN, "timing collectives")


def test_the_sampler_sizes_samples_by_their_time(collective):
    result = collective(gpus=2, rate=2_000_000).json("broadcast", "-s", "384,64K")
    assert [[sample["ops"] for sample in each["samples"]] for each in result.measurements] \
        == [[105] * 5, [4] * 5]


@pytest.mark.parametrize("op, fault, rank, words", [
    ("all-reduce", "corrupt", 2, "element 98303 is"),
    ("all-to-all", "corrupt", 1, "element 32767 is"),
    ("all-gather", "skip", 1, "it was never written"),
    ("reduce", "skip", 0, "it was never written"),
])
def test_wrong_bytes_on_any_rank_are_a_fault(collective, op, fault, rank, words):
    result = collective(gpus=3, fault=fault, rank=rank).json(op, "-s", "384K", "-n", "1",
                                                             status=FAULT)
    assert result.measurement["verified"] == "failed" and "wrong-bytes" in result.findings
    assert result.measurement["reason"].startswith(f"rank {rank} on ")
    assert words in result.measurement["reason"]
    assert "bus_bytes_per_second" not in result.measurement


@pytest.mark.parametrize("fault, cause, words", [
    ("die", "unavailable", ": its process died of signal 9"),
    ("stop", "timeout", " is stopped"),
    ("hang", "timeout", " hangs"),
])
def test_a_rank_that_dies_or_hangs_is_named_and_the_others_end(collective, fault, cause, words):
    program = collective(gpus=3, fault=fault, rank=1)
    with program.start("all-reduce", *BRIEF, "--timeout", "3", "--json") as process:
        ranks = wait_until(lambda: len(found := children_of(process.pid)) == 3 and found, "ranks")
        result = process.finish().expect(COULD_NOT_RUN, f"rank 1 on {socket.gethostname()}{words}")
    assert result.measurement["cause"] == cause
    assert "rank 0" not in result.stderr and "rank 2" not in result.stderr
    assert not any(map(is_running, ranks))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ranks_do_not_outlive_the_command(collective, tmp_path, number):
    with collective(gpus=2, fault="hang").start("all-reduce", *BRIEF, "--json") as process:
        wait_until(lambda: any(file.stat().st_blocks > 64 for file in tmp_path.iterdir()), "data")
        ranks = children_of(process.pid)
        process.signal(number)
        result = process.finish()
    if number == signal.SIGINT:
        assert result.expect(INTERRUPTED).measurement["status"] == "interrupted"
    assert len(ranks) == 2
    wait_until(lambda: not any(map(is_running, ranks)), "the ranks to end")


def test_one_rank_measures_no_link_and_a_shared_gpu_is_labelled(collective):
    alone = collective().json("broadcast", *BRIEF, *BOTH)
    assert "bus_bytes_per_second" not in alone.measurements[0]
    assert alone.measurements[1]["status"] == "skipped"
    assert "no link was measured" in alone.findings["single-rank-zero-busbw"]["summary"]

    shared = collective(script="ethernet").run("reduce", *BRIEF, "--gpu", "0,0", "--share-gpus")
    for words in ("2 ranks on", "ranks share a GPU", "via NET/Socket over eth0",
                  "suspect   gpu-time-sliced", "harmless  socket-fallback"):
        assert words in shared.expect(CLEAN).stdout
    assert shared.stdout.count("suspect") == 1
    refused = collective(fault="duplicate").run("reduce", *BRIEF, "--gpu", "0,0", "--json")
    assert "duplicate-gpu" not in refused.expect(COULD_NOT_RUN, "add --share-gpus").findings


def test_a_run_in_which_every_case_is_left_out_fails(collective):
    collective(gpus=3).run("all-gather", "-s", "32").expect(COULD_NOT_RUN, "nothing was measured")


def test_a_forced_algorithm_need_suit_only_the_collective_itself(collective):
    program = collective(gpus=2).with_env(NCCL_ALGO="PAT")
    assert program.json("all-gather", *BRIEF).measurement["verified"] == "final-state"
    result = program.json("all-reduce", *BRIEF, status=FAULT)
    assert result.findings["forced-tuning"]["severity"] == "fault"
    assert "nccl-warning" not in result.findings


def test_a_forced_network_that_is_absent_is_the_cause_of_a_failure(collective):
    program = collective(gpus=2, script="ethernet", fault="die").with_env(NCCL_NET="IB")
    finding = program.json("reduce", *BRIEF, status=FAULT).findings["rdma-device-not-visible"]
    assert finding["severity"] == "fault" and "NCCL_NET=IB" in str(finding["evidence"])


def test_the_limit_applies_to_bus_bandwidth_in_every_format(on, fake_nccl, tmp_path):
    program = on(machines.eight_gpus(), fake_nccl(gpus=8)).with_arguments(
        "collective", "all-gather", *BRIEF, "--gpu", "0,1,2,3")
    row, = csv.DictReader(program.run("--format", "csv").expect(CLEAN).stdout.splitlines())
    assert (row["op"], row["ranks"], row["in_place"], row["transport"], row["bound_by"]) \
        == ("all-gather", "4", "false", "P2P", "nvlink")
    assert float(row["bus_bytes_per_second"]) == pytest.approx(NVLINK_RATE, rel=1e-3)
    assert float(row["limit_bytes_per_second"]) == pytest.approx(450e9, rel=0.01)
    page = program.run("--format", "markdown", "--log", tmp_path / "log").expect(CLEAN).stdout
    assert "| 493 GB/s | 370 GB/s |" in page and " 82% | NVLink |" in page
    assert (tmp_path / "log").read_text().count("NCCL INFO NCCL version") == 4


def test_only_a_ring_fills_all_of_a_nodes_nics(gpupath, on, fake_nccl, tmp_path):
    """Two nodes of eight GPUs and eight NICs, whose raw WRITE reaches 390 GB/s."""
    record = on(machines.eight_gpus(), fake_nccl(gpus=8, script="infiniband")).json(
        "collective", "broadcast", *BRIEF, "--gpu", "0,1").record

    def rate(value):
        return {"median": value, "min": value, "max": value}

    def judged(op, bus_rate, ranks=16):
        measured = record["measurements"][0]
        measured["params"].update(op=op, size=1 << 30, ranks=ranks, nodes=2, plugin="none")
        measured["from"]["nics"] = [f"mlx5_{index}" for index in range(8)]
        measured.update(bus_bytes_per_second=rate(bus_rate), ops_per_second=rate(50))
        raw = {"id": 2, "tool": "gpupath", "test": "write", "status": "ok", "from": {}, "to": {},
               "params": {"via": "verbs"}, "samples": [], "verified": "final-state",
               "bytes_per_second": rate(390e9)}
        (tmp_path / "record").write_text(json.dumps({**record, "measurements": [measured, raw]}))
        result = gpupath.json("explain", tmp_path / "record")
        return (result.measurements[0].get("limit", {}).get("bytes_per_second"),
                {"nccl-below-rdma", "below-healthy-range"} & result.findings.keys())

    ring, findings = judged("broadcast", 85e9)
    assert ring == pytest.approx(397e9, rel=0.02) and len(findings) == 2
    assert judged("all-to-all", 85e9) == (pytest.approx(ring * 15 / 64), set())
    assert judged("send-recv", 45e9) == (pytest.approx(ring / 8), set())
    assert judged("send-recv", 20e9)[1] == findings
    assert judged("hypercube", 85e9) == judged("all-to-all-v", 45e9) == (None, set())
    for op in "hypercube", "all-to-all", "send-recv":  # as from an excerpt
        assert judged(op, 45e9, ranks=0) == (None, set())


def test_the_library_is_the_users(gpupath, fake_cuda, build, tmp_path):
    program = gpupath.with_env(**fake_cuda(), FAKE_NCCL_FOLDER=tmp_path, NCCL_DEBUG="WARN",
                               NCCL_DEBUG_FILE=tmp_path / "theirs") \
        .with_arguments("collective", "all-reduce", *BRIEF, "--nccl")
    result = program.json(build / "tests/fakes/nccl")
    assert result.facts("nccl.ranks") == [1]
    assert list(variables(result, "NCCL_DEBUG").values()) == ["WARN"]
    missing = program.json(tmp_path / "none.so", status=COULD_NOT_RUN)
    assert "NCCL cannot be loaded" in missing.measurement["reason"]
    program.run("libm.so.6").expect(COULD_NOT_RUN, "this is not NCCL 2.7 or later")


def test_bad_command_lines(collective):
    for arguments, words in [
        ((), "name a collective"), (("allreduce",), "all-reduce"),
        (("all-to-all", "--placement", "in-place"), "cannot do all-to-all in place"),
        (("reduce", "-s", "2"), "below one element"), (("reduce", "-a", "-s", "1M"), "not both"),
        (("reduce", "--gpu", "0,"), "--gpu"), (("reduce", "--peer-gpu", "0"), "needs a HOST"),
        (("reduce", "-b", "8", "-e", "1G"), "use -s with a range"),
        (("reduce", "--graph", "-n", "10001"), "10000 at most"),
        (("reduce", "127.0.0.1", "--rank", "0", "--ranks", "2", "--leader", "::1"), "leave out"),
    ]:
        collective().run(*arguments).expect(USAGE, words)
    collective(gpus=0).json("reduce", status=COULD_NOT_RUN).expect(COULD_NOT_RUN, "sees no GPU")


def test_try_keeps_what_helps_and_overrides_a_file(collective, tmp_path):
    (tmp_path / "site.conf").write_text("NCCL_MAX_NCHANNELS=1\n")
    program = collective(gpus=2).with_env(NCCL_CONF_FILE=tmp_path / "site.conf", NCCL_PROTO="LL")
    result = program.json("all-reduce", "-s", "4K,64K", "-n", "2", "--try", status=FAULT)
    assert [(each["settings"], round(each["gain"], 2), each["kept"])
            for each in result.facts("nccl.trial")] == [
        ({"NCCL_MAX_NCHANNELS": ""}, 2, True),
        ({"NCCL_MAX_NCHANNELS": "", "NCCL_PROTO": None}, 1, False)]
    assert [(each.get("leg_of"), each["params"]["size"]) for each in result.measurements] \
        == [(None, 4096), (None, 65536), (2, 65536), (2, 65536)]
    proved, unproved = (each for each in result.record["findings"] if each["id"] == "forced-tuning")
    assert (proved["severity"], proved["subjects"]) == ("fault", ["env/NCCL_MAX_NCHANNELS"])
    assert proved["cost"] == pytest.approx(0.5, rel=0.01) and unproved["severity"] == "suspect"
    collective(gpus=2).run("reduce", *BRIEF, "--try").expect(CLEAN, "no finding suggests")


def test_one_command_takes_two_sparks_from_tcp_to_both_halves(on, fake_nccl, serve, tmp_path):
    spark = on(machines.spark(), fake_nccl(script="spark", address="000F:01:00.0")).with_env(
        NCCL_IB_DISABLE="1", NCCL_IB_HCA="roceP2p1s0f1", FAKE_CUDA_NAME="NVIDIA GB10",
        FAKE_CUDA_ATTRIBUTE_18=1)
    server = serve(program=named("spark2", spark.with_env(FAKE_CUDA_SERIAL=2)))
    result = named("spark1", spark.with_env(GPUPATH_KEY=KEY)).run(
        "collective", "all-gather", *server.address, *BRIEF, "--try", "-o", tmp_path / "record")
    page = result.expect(FAULT).stdout
    steps = page.split("Settings tried")[1].split("\n\n")[1].splitlines()[1:]
    assert [" ".join(step.split()) for step in steps] == [
        "as it is 1.19 GB/s NET/Socket over eth4",
        "unset NCCL_IB_DISABLE ib-disabled-by-env failed yes",
        "NCCL_NET_PLUGIN=none net-plugin-broken 13.2 GB/s 11.08× yes NET/IB over roceP2p1s0f1",
        "NCCL_IB_HCA=rocep1s0f1,roceP2p1s0f1 spark-one-half 20.6 GB/s 1.56× yes "
        "NET/IB over rocep1s0f1+roceP2p1s0f1"]
    assert "ibv_reg_mr_iova2 failed" in page and "add --try" not in page
    assert ("unset NCCL_IB_DISABLE\nexport NCCL_NET_PLUGIN=none\n"
            "export NCCL_IB_HCA=rocep1s0f1,roceP2p1s0f1\n") in page

    saved = spark.json("explain", tmp_path / "record", status=FAULT)
    assert variables(saved, "NCCL_IB_DISABLE") == {"spark1": "1", "spark2": "1"}
    assert {id for id, each in saved.findings.items() if each["severity"] == "fault"} == {
        "ib-disabled-by-env", "socket-fallback", "net-plugin-broken", "spark-one-half"}
    assert saved.measurements[-1]["limit"]["bytes_per_second"] == pytest.approx(24.5e9, rel=0.06)
    assert saved.measurements[-1]["bound_by"] == "link"


def test_a_spark_alone_is_not_faulted_for_its_network(on, fake_nccl):
    spark = on(machines.spark(), fake_nccl(script="spark", address="000F:01:00.0")).with_env(
        NCCL_IB_HCA="roceP2p1s0f1", NCCL_NET_PLUGIN="none", FAKE_CUDA_NAME="NVIDIA GB10")
    assert "spark-one-half" not in spark.json("collective", "all-gather", *BRIEF).findings


def test_two_hosts_are_compared_with_raw_write_and_share_job_settings(gpupath, fake_nccl, serve):
    slow = {"script": "ethernet", "rate": 100_000}
    far = gpupath.with_env(**fake_nccl(gpus=2, serial=2, **slow), NCCL_IB_GID_INDEX="5")
    server = serve("--once", program=named("far", far))
    near = gpupath.with_env(**fake_nccl(**slow), GPUPATH_KEY=KEY, NCCL_BUFFSIZE="8192",
                            NCCL_IB_GID_INDEX="3", NCCL_NET_PLUGIN="/opt/libplugin.so")
    result = named("near", near).json("collective", "send-recv", *server.address, *BRIEF)
    measured, raw = result.measurements
    assert measured["params"].items() >= {"ranks": 3, "nodes": 2, "transport": "NET/Socket",
                                          "plugin": "none", "gpudirect": False}.items()
    assert (raw["test"], raw["to"]["machine"], raw["verified"]) == ("write", "far", "final-state")
    assert result.findings["nccl-below-rdma"]["measurements"] == [1, 2]
    assert variables(result, "NCCL_BUFFSIZE") == {"near": "8192", "far": "8192"}
    assert variables(result, "NCCL_IB_GID_INDEX") == {"near": "3", "far": "5"}
    assert variables(result, "NCCL_NET_PLUGIN") == {"near": "/opt/libplugin.so"}
    assert server.process.finish().status == CLEAN


def test_a_server_keeps_to_its_limits_and_survives_its_ranks(gpupath, fake_nccl, serve, build):
    program = gpupath.with_env(**fake_nccl(fault="die", rank=1))
    server = serve("--max-memory", "1M", program=program)
    client = server.client.with_arguments("collective", "all-reduce", *server.address, "-n", "2")
    client.run("-s", "1M").expect(COULD_NOT_RUN, "server limit", "--max-memory")
    client.run("-s", "4K", "--peer-gpu", "7").expect(COULD_NOT_RUN, "rank 1", "no GPU '7'")
    client.run("-s", "4K").expect(COULD_NOT_RUN, "rank 1", "died of signal 9")
    assert children_of(server.process.pid) == []
    without = serve("--nccl", "absent.so", program=program)
    without.client.run("collective", "reduce", *without.address, *BRIEF, "--nccl",
                       build / "tests/fakes/nccl").expect(COULD_NOT_RUN, "rank 1", "absent.so")


def test_a_launchers_ranks_find_and_mend_one_nodes_setting(collective):
    program = collective(script="infiniband")
    programs = [program, program, program.with_env(NCCL_MAX_NCHANNELS="1")]
    with job_of(programs, "all-reduce", *BRIEF, "--try", "--json") as (leader, *followers):
        result = leader.finish().expect(FAULT)
        assert [each.finish().expect(CLEAN).stdout for each in followers] == ["", ""]
    measured, raw, experiment = result.measurements
    assert measured["params"].items() >= {"ranks": 3, "nodes": 3, "transport": "NET/IB",
                                          "gpudirect": True}.items()
    assert (measured["to"]["machine"], measured["to"]["nics"]) == ("node2", ["mlx5_0"])
    assert (raw["test"], raw["to"]["machine"], raw["status"]) == ("write", "node2", "skipped")
    assert (bus(measured), bus(experiment)) == pytest.approx((36e9, 48e9), rel=1e-3)
    assert result.findings["forced-tuning"]["machine"] == "node2"


@pytest.mark.parametrize("victim", [0, 1])
def test_a_launchers_process_that_is_killed_is_named(collective, tmp_path, victim):
    program = collective(script="ethernet", fault="hang", rank=2)
    with job_of([program] * 3, "all-reduce", *BRIEF) as processes:
        wait_until(lambda: any(file.stat().st_blocks > 64 for file in tmp_path.iterdir()), "data")
        processes.pop(victim).signal(signal.SIGKILL)
        results = [each.finish() for each in processes]
    results[0].expect(COULD_NOT_RUN, f"rank {victim}")
    results[1].expect(COULD_NOT_RUN if victim == 0 else CLEAN)


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_mpirun_gives_each_process_a_gpu_and_a_pipe_no_colour(collective, tmp_path):
    mpirun = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2")
    page = collective(gpus=4).leaking().with_env(GPUPATH_KEY=KEY, TERM="xterm", NO_COLOR=None).run(
        "broadcast", *BRIEF, "-o", tmp_path / "record", prefix=mpirun).expect(CLEAN).stdout
    measured, = json.loads((tmp_path / "record").read_text())["measurements"]
    assert (measured["params"]["ranks"], measured["from"]["gpu"], measured["to"]["gpu"]) \
        == (2, "0000:18:00.0", "0000:19:00.0")
    assert "2 ranks" in page and "\x1b" not in page


def test_a_server_takes_only_listed_variables_and_orders_in_turn(gpupath, fake_nccl, serve):
    server = serve(program=gpupath.with_env(**fake_nccl()))

    def failure(client, step, **members):
        client.ask("collective", step=step, **members)
        answer = client.receive()
        return (answer.get("error") or answer["ranks"][0].get("error", {})).get("message", "")

    with control.Client(server.port) as client:
        for name, value in [("LD_PRELOAD", "x.so"), ("NCCL_TUNER_PLUGIN", "x"), ("PATH", None),
                            ("NCCL_DEBUG_FILE", "log"), ("NCCL_CONF_FILE", "conf")]:
            assert failure(client, "open", settings={name: value}).endswith(f"may not set {name}")
        for name, value in [("NCCL_NET_PLUGIN", "ofi"), ("NCCL_NET_PLUGIN", ""), ("NCCL_NET", "x"),
                            ("NCCL_TOPO_FILE", "a.xml"), ("NCCL_IB_HCA", "/dev/x"),
                            ("NCCL_IB_DISABLE", 1), ("NCCL_ALGO", "R" * 256)]:
            assert "this value" in failure(client, "open", settings={name: value})
        assert "not an object" in failure(client, "open", settings=["NCCL_ALGO=Ring"])
        assert "not an index" in failure(client, "open", gpus="0,../1")
        assert "no ranks open" in failure(client, "run", count=1)
        assert children_of(server.process.pid) == []
        assert failure(client, "open", library="absent.so", settings={"NCCL_ALGO": "Ring"}) == ""
        assert "open already" in failure(client, "open")
        assert "out of turn" in failure(client, "run", count=1)
    wait_until(lambda: not children_of(server.process.pid), "the ranks to end with their client")
    server.assert_serves()
