"""The one rule for GPUs and ports that others are using, and ports whose rate is not known."""

import itertools
import subprocess
import threading
from pathlib import Path

import pytest

from harness import CLEAN, COULD_NOT_RUN, Program
from launching import by_hand
from serving import KEY

BUSY_GPU = "is busy: another process is using it", "--force"
BUSY_PORT = "of other traffic", "--force"
NO_CONTEXT = {"FAKE_CUDA_FAIL": "cuDevicePrimaryCtxRetain"}

RDMA = ("--post", "cpu", "-s", "4K", "-t", 4, "-n", 8, "--samples", 1)
COLLECTIVE = ("collective", "all-reduce", "-s", "64K", "-n", 2, "--samples", 1)
COPY = ("copy", "--dir", "h2d", "--engine", "ce", "-s", "64K", "--buffer", "1M", "--samples", 1)
CLUSTER = ("cluster", "--yes", "--post", "cpu", "--mem", "gpu", "--via", "tcp", "-D", 0.01, "-t", 2)


@pytest.fixture
def machine(gpupath, build, fake_cuda, fake_nvml, tmp_path, monkeypatch):
    """machine(1, 0) has one other process on GPU 0 at the first look, and then none."""
    monkeypatch.chdir(tmp_path)

    def make(*others, more=lambda variables: variables, **cuda):
        variables = more(fake_nvml(fake_cuda(**cuda), others=others))
        variables["LD_LIBRARY_PATH"] += f":{build / 'tests/fakes/nccl'}"
        return gpupath.with_env(**variables, FAKE_NCCL_FOLDER=tmp_path, FAKE_NCCL_SCRIPT="nvlink",
                                GPUPATH_KEY=KEY)
    return make


@pytest.mark.parametrize("test", [("write", *RDMA), ("read", *RDMA), ("send", *RDMA), COPY,
                                  COLLECTIVE], ids=lambda test: test[0])
def test_a_busy_gpu_is_not_opened_without_force(machine, test):
    machine(1).with_env(**NO_CONTEXT).run(*test).expect(COULD_NOT_RUN, *BUSY_GPU)
    assert "another process" in machine(1).run(*test, "--force").expect(CLEAN).stdout


def test_a_test_that_needs_no_gpu_runs_beside_a_busy_one(machine):
    machine(1).run("write", *RDMA, "--mem", "host").expect(CLEAN)


def test_copy_goes_on_with_the_idle_gpus(machine):
    measurements = machine(1, gpus=2).json(*COPY, status=COULD_NOT_RUN).measurements
    assert [each["status"] for each in measurements] == ["skipped", "ok"]


def test_a_process_that_is_leaving_is_no_neighbour(machine):
    machine(1, 1, 0).run("write", *RDMA).expect(CLEAN)


def test_a_machine_that_lists_no_process_is_idle(machine):
    for test in ("write", *RDMA), COPY, COLLECTIVE:
        assert "gpu-busy" not in machine(-1).json(*test).findings


def test_a_servers_gpu_is_busy_unless_its_client_holds_it(machine, serve):
    server = serve(program=machine(1))
    write = ("write", *server.address, *RDMA, "--via", "tcp", "--peer-mem", "gpu")
    elsewhere = machine(0, serial=7)
    elsewhere.run(*write).expect(COULD_NOT_RUN, "the server at", *BUSY_GPU)
    assert "gpu-busy" in elsewhere.json(*write, "--force").findings
    assert "gpu-busy" not in machine(0).json(*write).findings
    elsewhere.run(*COLLECTIVE[:2], *server.address, *COLLECTIVE[2:]).expect(
        COULD_NOT_RUN, *BUSY_GPU)


def test_ranks_that_share_a_gpu_look_before_any_opens_it(machine):
    """From the second look on, each would see another process."""
    with by_hand(machine(0, 1), 2) as start:
        ranks = [start(rank, *COLLECTIVE, "--share-gpus") for rank in range(2)]
        assert [rank.finish().status for rank in ranks] == [CLEAN, CLEAN]
    with by_hand(machine(0, 1), 2) as start:
        ranks = [start(rank, *CLUSTER) for rank in range(2)]
        assert "is busy" not in ranks[0].finish().stderr


def test_a_cluster_is_refused_for_one_nodes_busy_gpu(machine):
    for force in (), ("--force",):
        with by_hand(machine(0), 2) as start:
            leader = start(0, *CLUSTER, *force)
            start(1, *CLUSTER, *force, program=machine(1))
            result = leader.finish()
        assert (result.status == COULD_NOT_RUN) == (BUSY_GPU[0] in result.stderr) == (not force)


def test_a_server_for_perftest_does_not_start_on_a_busy_gpu(machine, connectx):
    machine(1, more=connectx).run("serve", "--perftest", "--gpu", 0, "--bind", "127.0.0.1", "-p",
                                  0).expect(COULD_NOT_RUN, *BUSY_GPU)


def test_it_takes_one_process_for_a_client_on_this_machine(machine, connectx, serve):
    for others, status in (1, CLEAN), (2, COULD_NOT_RUN):
        server = serve("--perftest", "--gpu", 0, "-s", "4K",
                       program=machine(0, others, more=connectx))
        machine(0, more=connectx).run("write", *server.address, "--perftest", *RDMA).expect(status)
        assert server.process.finish().status == status
        assert (BUSY_GPU[0] in server.log) == (status != CLEAN)


@pytest.fixture
def port(tmp_path):
    """The folder that stands for /sys/class/infiniband/mlx5_0/ports/1, under with_sysfs."""
    folder = tmp_path / "class/infiniband/mlx5_0/ports/1"
    (folder / "counters").mkdir(parents=True)
    return folder


@pytest.fixture
def with_sysfs(port, tmp_path):
    wrapper = ("-Urm", "sh", "-c", 'mount --bind "$0" /sys/class && exec "$@"', tmp_path / "class")
    if subprocess.run(["unshare", *wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs user namespaces")
    return lambda program: Program(Path("unshare"), program.env, (*wrapper, program.path))


@pytest.fixture
def traffic(port):
    done = threading.Event()

    def count():
        for turn in itertools.count():
            (port / "next").write_text(str(turn << 32))
            (port / "next").replace(port / "counters/port_xmit_data")
            if done.wait(0.002):
                return
    (port / "counters/port_rcv_data").write_text("0")
    thread = threading.Thread(target=count)
    thread.start()
    yield
    done.set()
    thread.join()


def test_a_collective_spares_the_ports_that_nccl_may_take(machine, connectx, with_sysfs, traffic):
    program = with_sysfs(machine(0, more=connectx, gpus=2))
    program.run("write", *RDMA, "-d", "mlx5_0").expect(COULD_NOT_RUN, *BUSY_PORT)
    as_hosts = (*COLLECTIVE, "--share-gpus")
    program.run(*as_hosts).expect(COULD_NOT_RUN, *BUSY_PORT)
    assert "of other traffic" in program.run(*as_hosts, "--force").stdout
    left_out = program.with_env(NCCL_IB_HCA="^mlx5_0")
    for result in program.run(*COLLECTIVE), left_out.run(*as_hosts):
        assert "BUSBW" in result.stdout and "busy" not in result.stderr


def test_the_kernels_placeholder_is_no_rate(gpupath, connectx, with_sysfs, port):
    program = with_sysfs(gpupath.with_env(**connectx()))
    (port / "link_layer").write_text("Ethernet")
    for stated, rates in ("40 Gb/sec (4X QDR)", set()), ("200 Gb/sec (4X HDR)", {25 * 10**9}):
        (port / "rate").write_text(stated)
        result = program.run("write", *RDMA, "-d", "mlx5_0", "--json")
        assert result.measurement["status"] == "ok"
        assert set(result.facts("port.rate")) - {None} == rates
