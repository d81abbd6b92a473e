"""gpupath as: the old tools' flags, tables and exit statuses, on the fakes."""

import json
import re
import signal
from pathlib import Path

import pytest

from harness import INTERRUPTED, USAGE, Program, wait_until
from launching import mpirun, needs_mpirun, reserved_port, with_key

FAILED = 1
MIB = 1 << 20
LINES = [line for line in Path(__file__).with_name("old_command_lines.txt").read_text().splitlines()
         if line and line[0] not in "#["]


def rows(result):
    """The words of each line of results."""
    return [line.split() for line in result.stdout.splitlines() if re.match(r" *\d+\s+\d+ ", line)]


def read_back(gpupath, result, tmp_path):
    """What explain makes of the output."""
    (tmp_path / "output").write_text(result.stdout)
    return json.loads(gpupath.run("explain", "--json", tmp_path / "output").stdout)["measurements"]


def test_the_lines_of_public_guides_get_as_far_as_the_devices(gpupath, connectx):
    """With no GPU, and no NIC of that name, that is all that a line may fail for."""
    program = gpupath.with_env(**connectx(devices="mlx5_0:down")).with_arguments("as")
    for line in LINES:
        words = line.replace("NIC", "absent").replace("HOST", "127.0.0.1").replace("GPU", "18:00.0")
        result = program.run(*words.lstrip("! ").split())
        is_refused = bool(re.search("cannot honour|no such test", result.stderr))
        assert is_refused == line.startswith("!"), result
        assert is_refused or result.status == 0 or re.search(
            rf"(?m)^gpupath: {words.split()[0]}: .*(no RDMA device|NVIDIA driver|is down)",
            result.stderr), result
    assert len(LINES) >= 40


@pytest.mark.quick
@pytest.mark.parametrize("line, cause", [
    ("ib_write_bw --odp", "cannot honour the flag --odp"),
    ("ib_write_bw --ipv6", "--ipv6: gpupath cannot honour"),
    ("ib_send_bw -c UD", "cannot honour UD, only RC"),
    ("ib_atomic_bw -A CMP_AND_SWAP", "cannot honour CMP_AND_SWAP"),
    ("ib_write_bw -b --run_infinitely", "-b with --run_infinitely"),
    ("ib_write_bw -D 4 -f 2", "-f needs"),
    ("ib_write_bw -l 64 -t 32", "-l is above the depth of -t"),
    ("ib_atomic_bw -s 64", "cannot honour 64, only 8"),
    ("nvbandwidth -p host_to_device multinode", "-p multinode: gpupath has no such test"),
    ("ib_read_lat -q 2", "the flag -q"),
    ("all_reduce_perf -o max", "cannot honour max"),
    ("all_reduce_perf -R 2", "--local_register: gpupath cannot honour 2"),
    ("all_reduce_perf -b 1 -e 1G -i 1", "at most 4096 sizes"),
    ("nvbandwidth --perfFormatter", "the flag --perfFormatter"),
])
def test_what_cannot_be_honoured_is_refused_by_name(gpupath, line, cause):
    assert gpupath.run("as", *line.split()).expect(FAILED, cause).stdout == ""


def test_a_link_stands_in_for_the_tool_of_its_name(gpupath, tmp_path):
    names = gpupath.run("as", "--list").expect(0).stdout.split()
    assert {"ib_atomic_lat", "all_reduce_perf", "nvbandwidth", "gpunetio_ib_write_bw"} < set(names)
    for link, name in ("nvbandwidth", "nvbandwidth"), ("ib_write_bw_nongdr", "ib_write_bw"):
        (tmp_path / link).symlink_to(gpupath.path)
        assert f"gpupath as {name} " in Program(tmp_path / link).run("--help").expect(0).stdout
    assert "as all_reduce_perf " in gpupath.run("as", "./build/all_reduce_perf", "--help").stdout
    gpupath.run("as", "iperf").expect(USAGE, "no stand-in for 'iperf'")


@pytest.fixture
def nic(gpupath, connectx):
    return gpupath.with_env(**connectx())


def both_ends(program, name, *flags, client=None, client_flags=("127.0.0.1",), port_flag="-p"):
    """Returns the results of the client and of the server."""
    with reserved_port() as port, program.start("as", name, port_flag, port, *flags) as server:
        wait_until(lambda: server.catches_ctrl_c() and f":{port:04X} 00000000:0000 0A"
                   in Path("/proc/net/tcp").read_text(), "the server")
        ours = (client or program.with_arguments("as")).run(name, port_flag, port, *flags,
                                                            *client_flags)
        return ours, server.finish()


@pytest.mark.parametrize("verb, flags, unit", [
    ("write", ["--report_gbit"], 1e9 / 8), ("read", [], MIB), ("send", [], MIB),
    ("atomic", [], MIB)])
def test_a_row_of_bandwidth_is_the_record(nic, connectx, tmp_path, verb, flags, unit):
    saving = nic.with_arguments("as", "-o", tmp_path / "record.json")
    client, server = both_ends(nic, f"ib_{verb}_bw", "-n", 250, "-q", 2, *flags, client=saving)
    [result] = json.loads((tmp_path / "record.json").read_text())["measurements"]
    [[size, count, peak, average, millions]] = rows(client.expect(0))
    rate = result["bytes_per_second"]["median"]
    assert (int(size), int(count)) == (8 if verb == "atomic" else 65536, 500)
    assert float(average) == pytest.approx(rate / unit, abs=0.006)
    assert float(millions) == pytest.approx(rate / int(size) / 1e6, abs=1e-6)
    assert float(peak) >= float(average)
    assert connectx.assert_clean()["posted_requests"] == 500
    [shown] = rows(server.expect(0))
    assert shown[:2] == [size, count] and (verb == "send" or shown == rows(client)[0])
    [read] = read_back(nic, client, tmp_path)
    assert read["test"] == verb
    assert read["bytes_per_second"]["median"] == pytest.approx(rate, abs=0.006 * unit)


@pytest.mark.parametrize("verb, share", [("write", 0.5), ("send", 0.5), ("read", 1), ("atomic", 1)])
def test_a_latency_is_half_a_round_trip_or_a_whole_request(nic, tmp_path, verb, share):
    saving = nic.with_arguments("as", "-o", tmp_path / "record.json")
    client, server = both_ends(nic, f"ib_{verb}_lat", "-n", 30, client=saving, client_flags=(
        "127.0.0.1", "--out_json", f"--out_json_file={tmp_path / 'theirs.json'}"))
    [result] = json.loads((tmp_path / "record.json").read_text())["measurements"]
    [[_, count, least, most, typical, mean, *_]] = rows(client.expect(0))
    assert (count, result["latency_seconds"]["count"]) == ("30", 27), "two are left out"
    assert float(typical) == pytest.approx(1e6 * share * result["latency_seconds"]["p50"], abs=0.01)
    assert float(least) <= float(mean) <= float(most)
    theirs = json.loads((tmp_path / "theirs.json").read_text())
    assert theirs["results"]["t_avg"] == pytest.approx(float(mean), abs=0.01)
    assert len(rows(server.expect(0))) == (share == 0.5)


@pytest.mark.quick
def test_both_ways_are_added_and_a_limit_fails_the_run(nic):
    paced = ("-s", 4096, "-n", 100, "--rate_limit", 2, "--rate_units", "M")
    client, server = both_ends(nic, "ib_write_bw", "-b", *paced, "-w", 5)
    [[_, count, _, both, _]] = rows(client.expect(FAILED, "below the 5 of -w"))
    assert count == "100" and 2 < float(both) <= 4
    assert rows(server)[0][3] == both


def test_an_endless_run_prints_rows_until_it_is_stopped(nic, tmp_path):
    flags = ("--run_infinitely", "-D", 1, "--rate_limit", 0.1)
    with reserved_port() as port, nic.start("as", "ib_send_bw", "-p", port, *flags) as server:
        wait_until(lambda: f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text(),
                   "the server")
        with open(tmp_path / "rows", "w") as out, nic.start(
                "as", "ib_send_bw", "-p", port, *flags, "127.0.0.1", stdout=out) as client:
            wait_until(lambda: (tmp_path / "rows").read_text().count(" 65536 ") > 1, "two rows")
            client.signal(signal.SIGINT)
            assert client.finish().status == INTERRUPTED
        assert 0 < float(rows(server.finish().expect(0))[0][3]) < 13


@pytest.mark.parametrize("settings, flags, cause", [
    ({"peermem": 0, "dmabuf": 0}, [], "cannot reach the GPU's memory"),
    ({"dmabuf": 0}, ["--use_cuda_dmabuf"], "could not be registered by dma-buf")])
def test_no_way_round_gpudirect_passes_for_it(gpupath, nic, connectx, fake_cuda, settings, flags,
                                              cause):
    client = gpupath.with_env(**connectx(fake_cuda(), **settings)).with_arguments("as")
    result, _ = both_ends(nic, "ib_write_bw", client=client,
                          client_flags=("127.0.0.1", "--use_cuda=0", *flags))
    assert rows(result.expect(FAILED, cause)) == []


@pytest.mark.parametrize("devices, flags, cause", [
    ("mlx5_0:down", [], "is down"), ("mlx5_0", ["-i", 2], "port 2"),
    ("mlx5_0", ["-x", 99], "GID"), ("mlx5_0", ["--use_cuda=7"], "GPU")])
def test_a_server_that_cannot_work_does_not_wait_for_a_client(gpupath, connectx, fake_cuda, devices,
                                                              flags, cause):
    program = gpupath.with_env(**connectx(fake_cuda(), devices=devices))
    with reserved_port() as port:
        program.run("as", "ib_write_bw", "-p", port, *flags, timeout=10).expect(FAILED, cause)


def test_without_a_nic_nothing_else_carries_the_bytes(gpupath):
    assert gpupath.run("as", "ib_write_bw", "127.0.0.1").expect(FAILED).stdout == ""


@pytest.mark.parametrize("sim", ["fake"], indirect=True)
def test_gpunetios_rows_come_from_a_kernel_that_drives_the_nic(sim, nic, connectx, tmp_path):
    client, server = both_ends(nic, "gpunetio_ib_write_bw", "-d", "mlx5_0", port_flag="--port",
                               client=sim.program().with_arguments("as"),
                               client_flags=("-c", "127.0.0.1", "--gpu", "18:00.0", "-i", 8))
    server.expect(0)
    results = read_back(nic, client.expect(0), tmp_path)
    assert [each["params"]["size"] for each in results] == [1] + [64 << n for n in range(15)]
    assert connectx.summary()["posted_requests"] == 0 < connectx.summary()["direct_requests"]


@pytest.fixture
def nccl(gpupath, fake_nccl):
    return lambda **settings: gpupath.with_env(**fake_nccl(gpus=4, rate=1e8, **settings))


@pytest.mark.parametrize("name, count, algorithm, checked", [
    ("all_reduce", 4096, 0.1 / 1.5, "0"), ("all_gather", 1024, 0.1 / 0.75, "0"),
    ("reduce_scatter", 1024, 0.1 / 0.75, "0"), ("broadcast", 4096, 0.1, "0"),
    ("alltoall", 1024, 0.1 / 0.75, "N/A"), ("sendrecv", 4096, 0.1, "N/A"),
    ("scatter", 1024, 0.1 / 0.75, "0")])
def test_a_collectives_row(nccl, name, count, algorithm, checked):
    """The fake's bus bandwidth is 0.1 GB/s. -a 3 takes the slowest rank, which is a root."""
    result = nccl().run("as", f"{name}_perf", "-b16k", "-e", "16KB", "-g", 4, "-n", 3, "-a", 3)
    [row] = rows(result.expect(0))
    half = [f"{16384 / algorithm / 1e3:.2f}", f"{algorithm:.2f}", "0.10"]
    assert row[:2] + row[5:] == ["16384", str(count), *half, "0", *half, checked]
    assert "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 0.1" in result.stdout


def test_a_hypercubes_bandwidths_leave_out_a_ranks_own_part(nccl, gpupath, tmp_path):
    line = ("as", "hypercube_perf", "-b16k", "-e16k", "-n", 3, "-J", tmp_path / "theirs.json")
    result = nccl().run(*line, "-g", 4).expect(0)
    # Out of place, the fake also copies the rank's own part, at 0.4 GB/s.
    assert rows(result) == [["16384", "1024", "float", "-1", "133.12", "0.09", "0.09", "0",
                             "122.88", "0.10", "0.10", "0"]]
    from_json = gpupath.json("explain", tmp_path / "theirs.json").measurements
    nameless = gpupath.json("explain", input=result.stdout.replace("hypercube_perf", ""))
    for results in read_back(gpupath, result, tmp_path), from_json, nameless.measurements:
        assert [16384e6 / each["bytes_per_second"]["median"] for each in results] \
            == pytest.approx([133.12, 122.88], rel=1e-4)
    nccl().run(*line, "-g", 3).expect(FAILED, "a power of two of ranks, and not 3")


@pytest.mark.parametrize("spread, parts", [
    ("", (0, 2720, 5456, 8192)), ("0", (4096,) * 4), ("0.5", (2048, 3408, 4768, 6144))])
def test_alltoallv_gives_more_to_ranks_further_on(nccl, gpupath, tmp_path, spread, parts):
    result = nccl().with_env(NCCL_TESTS_ALLTOALLV_SPREAD=spread).run(
        "as", "alltoallv_perf", "-b16k", "-e16k", "-g", 4, "-n", 3).expect(0)
    microseconds = sum(parts[1:]) / 100
    algorithm = sum(parts) / microseconds / 1e3
    half = [f"{microseconds:.2f}", f"{algorithm:.2f}", f"{algorithm * 3 / 4 + 1e-6:.2f}"]
    assert rows(result) == [[str(sum(parts)), "1024", "float", "none", "-1", *half, "0", *half,
                             "N/A"]]
    assert {(each["params"]["op"], each["params"]["size"])
            for each in read_back(gpupath, result, tmp_path)} == {("all-to-all-v", 16384)}


@pytest.mark.parametrize("name, value", [
    ("MATRIX_FILE", "traffic.txt"), ("PRINT_SUMMARY", "1"), ("SPREAD", "1.5"), ("SPREAD", "nan"),
    ("SPREAD", "0,5")])
def test_alltoallv_refuses_a_variable_by_name(nccl, name, value):
    name = f"NCCL_TESTS_ALLTOALLV_{name}"
    nccl().with_env(**{name: value}).run("as", "alltoallv_perf").expect(FAILED, name)


def test_a_baseline_of_alltoallv_keeps_its_spread(nccl, tmp_path):
    saved = tmp_path / "record.json"
    nccl().with_env(NCCL_TESTS_ALLTOALLV_SPREAD="0").run(
        "as", "-o", saved, "alltoallv_perf", "-b16k", "-e16k", "-g", 4).expect(0)
    again = nccl().json("collective", "all-to-all-v", "--baseline", saved, "--placement",
                        "out-of-place")
    assert again.measurements[0]["params"]["spread"] == 0


def test_a_sweep_by_steps_in_a_graph_is_read_back_as_text_and_json(nccl, gpupath, tmp_path):
    result = nccl().run("as", "all_reduce_perf", "-b", 1024, "-e", 3072, "-i", "1K", "-g", 2,
                        "-G", 3, "-n", 2, "-c", 0, "-d", "half", "-J", tmp_path / "theirs.json")
    assert [(row[0], row[2], row[7], row[8]) for row in rows(result.expect(0))] \
        == [(str(size), "half", "0.10", "N/A") for size in (1024, 2048, 3072)]
    from_json = json.loads(gpupath.run("explain", "--json", tmp_path / "theirs.json").stdout)
    for results in read_back(gpupath, result, tmp_path), from_json["measurements"]:
        assert {(each["params"]["ranks"], round(each["bus_bytes_per_second"]["median"], -5))
                for each in results} == {(2, 1e8)}


@pytest.mark.parametrize("name", ["all_reduce_perf", "gather_perf", "hypercube_perf",
                                  "alltoallv_perf"])
def test_wrong_elements_fail_the_run(nccl, name):
    result = nccl(fault="corrupt").run("as", name, "-b", "4K", "-e", "4K", "-g", 2, "-z", 1)
    assert rows(result.expect(FAILED, "wrong-bytes")) == [] and "1 FAILED" in result.stdout


@needs_mpirun
def test_under_mpirun_the_ranks_print_one_table_and_a_finding_is_no_failure(nccl, tmp_path):
    program = with_key(nccl(script="ethernet")).leaking().with_env(NCCL_DEBUG="INFO")
    line = ("as", "all_reduce_perf", "-b", "4K", "-e", "8K", "-f", 2, "-g", 2)
    result = program.run(*line, prefix=mpirun(2, tmp_path)).expect(0)
    assert re.findall(r"Rank +(\d) .* device +(\d)", result.stdout) == [(n, n) for n in "0123"]
    assert [row[0] for row in rows(result)] == ["4096", "8192"] and "NCCL INFO" in result.stdout
    assert "gpupath:" not in result.stdout
    program.with_env(NCCL_TESTS_MIN_BW=1).run(*line).expect(FAILED, "NCCL_TESTS_MIN_BW")


@pytest.fixture
def nvbandwidth(gpupath, fake_cuda, copy_kernels):
    return lambda **settings: gpupath.with_env(**fake_cuda(**settings)).with_arguments(
        "as", "nvbandwidth", "-b", 1, "--loopCount", 4, "-i", 1)


def matrices(result):
    return {test["name"]: test.get("bandwidth_matrix", test["status"])
            for test in json.loads(result.stdout)["nvbandwidth"]["testcases"]}


def test_nvbandwidths_cells_are_those_of_their_gpus(nvbandwidth):
    """The fake's host link has 0.1 GB/s, and its peers 0.2, or a quarter of that."""
    result = nvbandwidth(gpus=3, slow_pair="0-2").run(
        "--json", "-t", 2, 4, 6, 10, "one_to_all_write_ce").expect(0)
    pairs = [["N/A", "0.2", "0.05"], ["0.2", "N/A", "0.2"], ["0.05", "0.2", "N/A"]]
    totals = [["N/A", "0.4", "0.1"], ["0.4", "N/A", "0.4"], ["0.1", "0.4", "N/A"]]
    assert matrices(result) == {
        "host_to_device_bidirectional_memcpy_ce": [["0.1"] * 3],
        "device_to_device_memcpy_read_ce": pairs,
        "device_to_device_bidirectional_memcpy_read_ce": pairs + pairs + totals,
        "host_to_all_memcpy_ce": [["0.1"] * 3],
        "one_to_all_write_ce": [["0.1", "0.4", "0.1"]]}


def test_nvbandwidths_text_is_read_back_and_one_gpu_waives_the_peers(nvbandwidth, gpupath,
                                                                     tmp_path):
    result = nvbandwidth().run("-m", "-d", "-p", "device_to_device_memcpy", "all_to_host_memcpy",
                               "device_local").expect(0)
    assert result.stdout.count("Waived") == 4
    assert "\n 0      0.40\n\nSUM device_local_copy 0.40\n" in result.stdout
    assert 4e8 in [each["bytes_per_second"]["median"]
                   for each in read_back(gpupath, result, tmp_path)]


@pytest.mark.quick
def test_nvbandwidth_gives_no_matrix_for_a_test_that_it_could_not_finish(nvbandwidth):
    listed = nvbandwidth().run("--list").expect(0)
    assert listed.stderr == "" and len(re.findall(r"(?m)^\d+, \w+:$", listed.stdout)) == 35
    assert "ERROR: Testcase 35 not found!" in nvbandwidth().run("-t", 35).expect(FAILED).stdout
    failed = nvbandwidth(gpus=2, fail_copy=8).run("-j", "-t", 0).expect(FAILED)
    assert matrices(failed) == {"host_to_device_memcpy_ce": "Error"}
