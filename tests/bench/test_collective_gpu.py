"""gpupath collective with the real NCCL. Ranks share the first GPU, so one is enough."""

import contextlib
import ctypes.util
import shutil

import pytest

from harness import CLEAN, COULD_NOT_RUN, FAULT
from serving import KEY, free_port

pytestmark = [pytest.mark.gpu,
              pytest.mark.skipif(not ctypes.util.find_library("nccl"), reason="needs NCCL")]

OPS = ["all-reduce", "all-gather", "reduce-scatter", "broadcast", "reduce", "all-to-all",
       "send-recv", "hypercube", "all-to-all-v"]
LAUNCHERS = {
    "mpirun": ("--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np"),
    "torchrun": ("--standalone", "--no-python", "--nproc-per-node"),
}
BRIEF = ("-s", "1000,3M", "-n", "2", "--placement", "out-of-place,in-place")


@pytest.fixture
def sharing(gpupath):
    return gpupath.with_env(NCCL_SOCKET_IFNAME="lo", GPUPATH_KEY=KEY) \
        .with_arguments("collective", "--share-gpus")


def under(launcher, ranks):
    if not shutil.which(launcher):
        pytest.skip(f"needs {launcher}")
    return (launcher, *LAUNCHERS[launcher], ranks)


def assert_verified_over_sockets(result, ranks):
    measurements = [each for each in result.measurements
                    if each["test"] == "collective" and each["status"] != "skipped"]
    assert measurements, result
    for each in measurements:
        assert each["verified"] == "final-state" and each["bus_bytes_per_second"]["median"] > 0
        assert each["params"].items() >= {"ranks": ranks, "transport": "NET/Socket",
                                          "interface": "lo", "shared_gpu": True}.items()
    assert "ranks share a GPU" in result.findings["gpu-time-sliced"]["summary"]
    assert result.findings["socket-fallback"]["severity"] == "harmless"


@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_every_collective_verifies_under_a_launcher(sharing, launcher, ranks):
    """The jobs run at once, since most of a job's time goes into starting it."""
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(sharing.start(op, *BRIEF, "--gpu", "0", "-p", free_port(),
                                                  "--force", "--json",
                                                  prefix=under(launcher, ranks)))
                for op in OPS]
        for job in jobs:
            assert_verified_over_sockets(job.finish(timeout=120).expect(CLEAN), ranks)


def test_sums_are_exact_in_every_type(sharing):
    types = "int8,uint8,int32,uint32,int64,uint64,half,float,double,bfloat16"
    result = sharing.json("all-reduce", "-s", "1M", "-n", "1", "--type", types, "--gpu", "0,0,0",
                          timeout=120)
    assert len(result.measurements) == 10
    assert_verified_over_sockets(result, 3)


@pytest.mark.parametrize("op", ["all-reduce", "all-to-all", "hypercube"])
def test_graphs(sharing, op):
    result = sharing.json(op, *BRIEF, "--graph", "--gpu", "0,0", timeout=120)
    assert_verified_over_sockets(result, 2)


def test_against_a_server(sharing, serve, gpupath):
    server = serve("--gpu", "0", program=gpupath.with_env(NCCL_SOCKET_IFNAME="lo"))
    result = sharing.json("all-gather", *server.address, *BRIEF, "--gpu", "0", timeout=120)
    assert_verified_over_sockets(result, 2)
    assert (result.measurements[-1]["test"], result.measurements[-1]["status"]) == ("write", "ok")


def test_one_rank(gpupath):
    result = gpupath.json("collective", "all-reduce", "--gpu", "0", timeout=120)
    assert result.measurement["verified"] == "final-state"
    assert "single-rank-zero-busbw" in result.findings


def test_a_shared_gpu_needs_its_flag(gpupath):
    gpupath.run("collective", "reduce", *BRIEF, "--gpu", "0,0", timeout=120) \
        .expect(COULD_NOT_RUN, "add --share-gpus")


def test_try_finds_a_planted_setting_and_measures_its_removal(sharing):
    result = sharing.with_env(NCCL_MAX_NCHANNELS="1").json(
        "all-gather", "-s", "64M", "--gpu", "0", "--try", prefix=under("mpirun", 2), timeout=120,
        status=FAULT)
    experiment, = result.facts("nccl.trial")
    first, second = (each["bus_bytes_per_second"]["median"] for each in result.measurements)
    assert (experiment["settings"], experiment["kept"]) == ({"NCCL_MAX_NCHANNELS": None}, True)
    assert "forced-tuning" in result.findings and "forced-tuning" not in experiment["findings"]
    assert experiment["gain"] == pytest.approx(second / first)
