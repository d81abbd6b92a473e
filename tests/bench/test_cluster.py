"""gpupath cluster with real ranks: on loopback, in network namespaces, and over verbs."""

import functools
import json
import os
import shutil
import signal
import subprocess

import pytest

from harness import CLEAN, COULD_NOT_RUN, FAULT, INTERRUPTED, ROOT, USAGE, wait_until
from launching import by_hand, mpirun, needs_mpirun, reserved_port, with_key
from machines import eight_gpus, spark
from posters import with_posters

BRIEF = ("--via", "tcp", "-D", 0.01, "-t", 2)
SHAPED = ("--via", "tcp", "-D", 0.09, "-t", 8)
LONG = ("--yes", "--via", "tcp", "-D", 0.3, "--rate", "1Gb/s")
UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
NAMESPACES = ROOT / "tests" / "namespaces"
ABOUT_THE_FABRIC = ("slow-node", "slow-nic", "slow-link", "slow-fabric", "node-lost",
                    "transfers-fail", "host-differs")


@pytest.fixture
def cluster(gpupath, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return with_key(gpupath).with_arguments("cluster")


def saved(path="run.json"):
    return json.loads(open(path).read()) if os.path.exists(path) else None


def await_a_round():
    wait_until(lambda: saved() and saved()["matrices"][0]["rounds"], "a round to be saved", 60)


def measurements(matrix):
    return {(a, b): rate for a, row in enumerate(matrix["nodes"])
            for b, rate in zip(row["to"], row["bytes_per_second"])}


def every_pair(nodes):
    return {(a, b) for a in nodes for b in nodes if a != b}


def measured(matrix):
    return {ends for ends, rate in measurements(matrix).items() if rate}


def named(record):
    return [(each["severity"], each["id"], *each["subjects"]) for each in record["findings"]
            if each["id"] in ABOUT_THE_FABRIC]


def run_all(cluster, ranks, *arguments, answer=None):
    """Rank 0's result, and the others' exit statuses."""
    with by_hand(cluster, ranks) as start:
        others = [start(rank, *arguments) for rank in range(1, ranks)]
        result = start(0, *arguments, stdin=subprocess.PIPE).finish(60, input=answer or "")
        return result, {other.finish().status for other in others}


def test_it_needs_a_job_and_a_test_that_makes_sense(cluster):
    cluster.run().expect(USAGE, "no launcher started it", "mpirun")
    cluster.run("-s", "1K,2K").expect(USAGE, "one size")
    cluster.run("--latency", "-b").expect(USAGE, "--bidirectional does not apply")
    cluster.run("-b", "--pattern", "many-to-one").expect(USAGE, "one way")
    cluster.run("--via", "local").expect(USAGE, "stays within this process")


@pytest.mark.parametrize("answer", ["", "no\n"])
def test_without_confirmation_only_the_plan_is_shown(cluster, answer):
    result, others = run_all(cluster, 2, *BRIEF, answer=answer)
    result.expect(USAGE, "between 2 nodes for about 1 s", "every pair", "--yes")
    assert others == {USAGE} and not result.stdout and not os.listdir()


def test_an_odd_number_meet_each_other_once_confirmed(cluster):
    result, others = run_all(cluster, 5, *BRIEF, "--json", "--pattern", "cross-rail,many-to-one",
                             answer="y\n")
    pairs, into_one = result.expect(CLEAN).record["matrices"]
    assert others == {CLEAN} and result.record["findings"] == []
    assert measured(pairs) == measured(into_one) == every_pair(range(5))
    assert (pairs["rounds"], pairs["params"]["server"]) == (5, "loopback")
    assert "one rail" in " ".join(pairs["notes"])
    assert [saved(name) for name in os.listdir()] == [result.record]


def test_a_fallback_to_tcp_names_no_one_peer(cluster):
    result, _ = run_all(cluster, 2, "--yes", "-D", "0.1", "--anonymize", "--json")
    assert result.findings["socket-fallback"]["summary"].startswith("the test to the other nodes")


def test_rounds_are_sampled(cluster):
    result, _ = run_all(cluster, 6, *BRIEF, "--json", "--yes", "--rounds", 2)
    matrix, = result.expect(CLEAN).record["matrices"]
    assert [len(row["to"]) for row in matrix["nodes"]] == [2] * 6


@pytest.mark.parametrize("arguments, message", [
    (("--via", "tcp", "--post", "gpu"), "no test has worked"),
    (("--via", "tcp", "--interface", "absent0"), "no interface 'absent0'"),
])
def test_what_no_node_can_do_is_no_verdict(cluster, arguments, message):
    result, _ = run_all(cluster, 4, "--yes", "--json", *arguments)
    assert result.expect(COULD_NOT_RUN, message).record["findings"] == []


def test_a_node_whose_tests_fail_at_once_is_named_at_once(cluster, fake_cuda):
    """Its results are there while rank 0 still waits for the other senders to be ready."""
    shared = (*BRIEF, "--yes", "--json", "--post", "cpu", "--mem", "gpu")
    with by_hand(cluster.with_env(**fake_cuda()), 4) as start:
        others = [start(rank, *shared) for rank in (1, 2)]
        others.append(start(3, *shared, prefix=["env", "-u", "LD_LIBRARY_PATH"]))
        result = start(0, *shared).finish(30).expect(FAULT)
        assert {each.finish().status for each in others} == {CLEAN}
    [(severity, name, subject)] = named(result.record)
    assert (severity, name) == ("fault", "transfers-fail") and subject.endswith("#3")


@with_posters("fake-gpu", "batch")
def test_kernels_post_between_ranks_of_one_machine(cluster, poster, fake_cuda):
    driver = {} if poster.is_real_gpu else fake_cuda()
    result, others = run_all(cluster.with_env(**driver), 3, *BRIEF, "--yes", "--json",
                             "--post", "gpu", "--peer-mem", "gpu")
    matrix, = result.expect(CLEAN).record["matrices"]
    assert others == {CLEAN} and measured(matrix) == every_pair(range(3))
    assert all(each["gpu"] for each in matrix["nodes"]) and named(result.record) == []
    assert [matrix["params"][name] for name in ("post", "memory", "peer_memory")] == ["gpu"] * 3


@pytest.mark.parametrize("flag, quantity, words", [
    ("--latency", "latency_seconds", "pairs: µs from each row"),
    ("-b", "bytes_per_second", "the sum of both ways at once")])
@with_posters("cpu", "fake-gpu", "batch")
def test_latency_and_both_ways(cluster, poster, fake_cuda, gpupath, flag, quantity, words):
    node = cluster if poster.name != "fake-gpu" else cluster.with_env(**fake_cuda())
    posting = ("--post", "cpu") if poster.name == "cpu" else ("--rings", "host", "--threads", 1)
    result, others = run_all(node, 2, "--via", "tcp", "-D", 0.02, "-s", "4K", "--yes", "--json",
                             "-o", "run.json", flag, *posting)
    matrix, = result.expect(CLEAN).record["matrices"]
    values = [value for row in matrix["nodes"] for value in row[quantity]]
    assert others == {CLEAN} and len(values) == 2
    assert all(1e-7 < each < 0.5 if flag == "--latency" else each > 1e3 for each in values)
    assert matrix["params"]["post"] == ("cpu" if poster.name == "cpu" else "gpu")
    assert matrix["params"].get("bidirectional", False) == (flag == "-b")
    assert words in gpupath.run("report", "run.json").stdout
    assert gpupath.json("report", "run.json").record == result.record


@with_posters("fake-gpu", "batch")
def test_rank_0_chooses_how_kernels_post(cluster, poster, fake_cuda):
    with by_hand(cluster if poster.is_real_gpu else cluster.with_env(**fake_cuda()), 2) as start:
        other = start(1, "--via", "tcp")
        result = start(0, "--via", "tcp", "-D", 0.02, "-s", "4K", "--yes", "--json", "--style",
                       "put-thread", "--threads", 4).finish(60)
        other.finish().expect(CLEAN)
    matrix, = result.expect(CLEAN).record["matrices"]
    assert measured(matrix) == every_pair(range(2))
    assert [matrix["params"][name] for name in ("post", "style", "threads")] \
        == ["gpu", "put-thread", 4]


@pytest.mark.parametrize("expected, flags, status, words", [
    ({"gpus": 0, "route": "tcp", "minimum": {"remote": "1kB/s"}}, (), CLEAN, ""),
    ({"minimum": {"remote": "9TB/s"}}, (), FAULT, "for remote is not met"),
    ({"nics": 65}, (), FAULT, "for nics is not met"),
    ({"route": "verbs"}, (), FAULT, "for route is not met"),
    ({"latency": "0.01us"}, ("--latency",), FAULT, "for latency is not met"),
    ({"latency": "5s"}, ("--latency",), CLEAN, ""),
    ({"latency": "5s"}, (), COULD_NOT_RUN, "only with --latency"),
    ({"minimum": {"h2d": "1GB/s"}}, (), COULD_NOT_RUN, "cluster does not"),
    ({"latency": "5"}, (), USAGE, "with its unit"),
])
def test_every_node_is_held_to_what_is_expected(cluster, gpupath, expected, flags, status, words):
    with open("expect.json", "w") as file:
        json.dump(expected, file)
    result, others = run_all(cluster, 2, "--via", "tcp", "-D", 0.01, "-s", "4K", "--yes", "-o",
                             "run.json", "--expect", "expect.json", *flags)
    assert words in result.expect(status).stdout + result.stderr
    assert others == {USAGE if status == USAGE else CLEAN}
    if status != USAGE:
        assert ("--exclude=" in result.stdout) == ("exclude" in saved()) == (status == FAULT)
        gpupath.run("explain", "run.json").expect(status)


def test_a_good_run_says_what_to_expect(cluster):
    run_all(cluster, 2, *BRIEF, "--yes", "-o", "good.json")[0].expect(CLEAN)
    good = saved("good.json")
    for row, rate in zip(good["matrices"][0]["nodes"], (1e12, 3e12)):
        row["bytes_per_second"] = [rate]
    with open("good.json", "w") as file:
        json.dump(good, file)
    result, _ = run_all(cluster, 2, *BRIEF, "--yes", "--json", "--expect", "good.json",
                        "--tolerance", 50)
    assert result.expect(FAULT).facts("check.expected") == [{"remote": pytest.approx(1e12)}]


@pytest.fixture
def two_alike(cluster, on, connectx):
    """Runs two nodes, whose stand-in NICs are far slower than they say."""
    def run(machine, *arguments, driver=None, prefix=()):
        devices = ",".join(f"{nic.name}:rate={nic.gigabits}" for nic in machine.nics
                           if nic.state == "active")
        node = cluster.with_env(**on(machine, connectx(driver or {}, devices=devices)).env)
        shared = ("--yes", "--json", "--post", "cpu", "-D", 0.003, "-t", 2, *arguments)
        with by_hand(node, 2) as start:
            other, leader = [start(rank, *shared, prefix=prefix) for rank in (1, 0)]
            result = leader.finish(60)
            other.finish().expect(CLEAN)
        return result
    return run


def gigabit_limits(record):
    return [round(each["nodes"][0]["limit"]["bytes_per_second"] * 8 / 1e9)
            for each in record["matrices"]]


def on_two_cards():
    """One card has two ports behind its PCIe 4.0 link, and the other has one."""
    machine = eight_gpus()
    machine.gpus, machine.nics = [], []
    for card, ports in enumerate((2, 1)):
        slot = machine.bridge(f"0000:00:0{card + 1}.0")
        for port in range(ports):
            machine.add_nic(f"mlx5_{2 * card + port}", f"0000:0{card + 1}:00.{port}", slot,
                            link=(4, 16), layer="Ethernet", gigabits=200)
    return machine


@pytest.mark.parametrize("machine, limits", [(spark, [98, 98]), (on_two_cards, [115, 115, 196])])
def test_rails_that_share_a_hop_share_its_limit(two_alike, machine, limits):
    result = two_alike(machine(), prefix=["taskset", "-c", min(os.sched_getaffinity(0))])
    assert gigabit_limits(result.record) == limits
    assert f"slow on {len(limits)} rails" in result.findings["slow-fabric"]["summary"]
    assert result.findings["slow-fabric"]["severity"] == "suspect" and \
        "cpu-binding" in result.findings and "fewer CPUs than rails" in result.stderr


def test_both_ways_have_twice_the_limit(two_alike):
    result = two_alike(spark(), "-b", "--mem", "host", "-D", 0.1)
    assert gigabit_limits(result.record) == [196, 196]


def test_rails_of_several_gpus_run_from_gpu_to_gpu(two_alike, fake_cuda, connectx):
    result = two_alike(eight_gpus(), "-d", "mlx5_2,mlx5_5", driver=fake_cuda(gpus=8))
    assert [(each["nodes"][1]["gpu"], each["params"]["peer_memory"], measured(each))
            for each in result.record["matrices"]] == \
        [(gpu, "gpu", every_pair(range(2))) for gpu in ("0000:1a:00.0", "0000:1d:00.0")]
    retests = sum(len(row.get("retests", ())) for each in result.record["matrices"]
                  for row in each["nodes"])
    assert "slow-fabric" in result.findings and retests > 0
    # Each way and each retest has both rails, and every test makes as many queues as any other.
    assert connectx.summary()["created_qps"] % (2 * (2 + retests)) == 0


def test_absent_and_frozen_ranks_are_named_and_the_rest_finish(cluster):
    with by_hand(cluster, 4) as start:
        _, frozen, leader = [start(rank, *LONG, "-o", "run.json", "--timeout", 2,
                                   "--join-timeout", 2) for rank in (1, 2, 0)]
        await_a_round()
        frozen.signal(signal.SIGSTOP)
        leader.finish(60).expect(FAULT, "rank 3: it did not join", "was silent")
    nodes = saved()["matrices"][0]["nodes"]
    assert [rank for rank, each in enumerate(nodes) if "lost" in each] == [2, 3]
    assert [each[1] for each in named(saved())] == ["node-lost"] * 2
    assert measured(saved()["matrices"][0]) >= every_pair([0, 1])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_end_of_the_job_keeps_the_rounds_so_far(cluster, gpupath, number):
    """SIGKILL is for rank 0 alone, and SIGTERM for all, with rank 0 last."""
    with by_hand(cluster.leaking(), 4) as start:
        *others, leader = [start(rank, *LONG, "-o", "run.json") for rank in (1, 2, 3, 0)]
        await_a_round()
        for each in [leader] if number == signal.SIGKILL else [*others, leader]:
            each.signal(number)
        for other in others:
            other.finish().expect(*((COULD_NOT_RUN, "gives up: rank 0 on")
                                    if number == signal.SIGKILL else (INTERRUPTED,)))
        leader.finish().expect(-number if number == signal.SIGKILL else INTERRUPTED)
    assert len(measured(saved()["matrices"][0])) >= 4 and saved()["findings"] == []
    assert 'verdict="incomplete"} 1' \
        in gpupath.run("report", "run.json", "--format", "prometheus").stdout


@functools.cache
def obstacle_to_namespaces():
    """None if they can be made and shaped."""
    if not shutil.which("unshare"):
        return "there is no unshare"
    command = [*UNSHARE, NAMESPACES / "switch", "1", "1gbit", "true"]
    planted = {**os.environ, "SLOW_PAIR": "0 1", "SLOW_RATE": "1mbit"}
    experiment = subprocess.run(command, env=planted, capture_output=True, text=True, timeout=60)
    return experiment.stderr.strip() or "no reason was given" if experiment.returncode else None


@pytest.fixture
def in_namespaces(cluster, tmp_path):
    """Starts mpirun with a rank a node, given the variables of namespaces/switch and enter."""
    if obstacle := obstacle_to_namespaces():
        pytest.skip(f"network namespaces cannot be made and shaped here: {obstacle}")

    def start(*arguments, nodes=8, **variables):
        prefix = [*UNSHARE, NAMESPACES / "switch", nodes, "400mbit", *mpirun(nodes, tmp_path),
                  NAMESPACES / "enter"]
        return cluster.leaking().with_env(**{"SLOW_RATE": "80mbit", **variables}).start(
            "--yes", "-o", "run.json", *arguments, prefix=prefix)
    return start


def patiently(run, expected):
    """A starved machine slows pairs too, and they are then rightly named. Returns the last run."""
    for _ in range(3):
        with run() as job:
            result = job.finish(180)
        if expected():
            break
    return result


@needs_mpirun
def test_a_sound_fabric_has_nothing_named(in_namespaces):
    patiently(lambda: in_namespaces(*SHAPED), lambda: not named(saved())).expect(CLEAN)
    matrix, = saved()["matrices"]
    assert named(saved()) == [] and measured(matrix) == every_pair(range(8))
    assert matrix["rounds"] == 7 and 0.8 < max(measurements(matrix).values()) / 50e6 < 1.2


@needs_mpirun
def test_a_slow_node_a_slow_pair_and_an_odd_mtu_are_named(in_namespaces, gpupath):
    expected = [("fault", "slow-node", "node/node5"),
                ("fault", "slow-link", "node/node2", "node/node6"),
                ("suspect", "host-differs", "node/node3")]
    result = patiently(lambda: in_namespaces(*SHAPED, SLOW_NODE=5, SLOW_PAIR="2 6", ODD_MTU=3),
                       lambda: named(saved()) == expected).expect(FAULT)
    assert named(saved()) == expected and "node5 is slow with 7 of 7 peers" in result.stdout
    assert gpupath.json("explain", "run.json", status=FAULT).record["findings"] == \
        saved()["findings"]


@needs_mpirun
def test_a_crawling_link_does_not_hold_up_the_job(in_namespaces):
    """A window of 64 MiB, drained four times each way, would take nearly a minute."""
    with in_namespaces("--via", "tcp", "-D", 0.03, "-t", 1024, nodes=2, SLOW_NODE=1,
                       TERM="xterm") as job:
        assert "\033" not in job.finish(30).stdout
    assert measured(saved()["matrices"][0]) == every_pair(range(2))


@needs_mpirun
def test_a_killed_rank_is_named_before_mpirun_ends_the_job(in_namespaces):
    with in_namespaces(*SHAPED) as job:
        await_a_round()
        os.kill(int(open("rank4.pid").read()), signal.SIGKILL)
        job.finish(180)
    assert [each for each in named(saved()) if each[1] in ("node-lost", "transfers-fail")] == \
        [("fault", "node-lost", "node/node4")]
    assert len(measured(saved()["matrices"][0])) >= 8


@needs_mpirun
def test_one_rank_of_each_node_takes_part(in_namespaces):
    with in_namespaces(*BRIEF, RANKS_ON_A_NODE=4) as job:
        job.finish(180)
    matrix, = saved()["matrices"]
    assert [(each["machine"], each["rank"]) for each in matrix["nodes"]] == \
        [("node0", 0), ("node1", 4)]
    assert measured(matrix) == every_pair(range(2)) and "6 of the 8 stand by" in matrix["notes"][0]


@pytest.mark.guest
def test_rails_over_verbs(guest, guest_gpupath):
    """The second cable is shaped one way. The guest routes between the cables, through itself."""
    cluster = with_key(guest_gpupath)
    shared = ("cluster", "--yes", "--ranks", 2, "--leader", "127.0.0.1", "-p", 19100, "-t", 2,
              "-D", 0.3, "--timeout", 30, "--pattern", "cross-rail", "-o", "/run/tmp/run.json",
              "-u", 17)
    with guest.changed("tc qdisc add dev veth2 root tbf rate 10mbit burst 16k latency 1s",
                       "tc qdisc del dev veth2 root"), \
            cluster.start(*shared, "--rank", 1, "-d", "rxe1,rxe3") as other:
        result = cluster.run(*shared, "--rank", 0, "-d", "rxe0,rxe2", "--json", timeout=180)
        other.finish().expect(CLEAN)
    matrices = result.expect(FAULT).record["matrices"]
    assert [(each["pattern"], each["nodes"][0]["nic"], each["nodes"][1]["receiving_nic"])
            for each in matrices] == [
        ("pairs", "rxe0", "rxe1"), ("pairs", "rxe2", "rxe3"),
        ("cross-rail", "rxe0", "rxe3"), ("cross-rail", "rxe2", "rxe1")]
    assert measured(matrices[0]) == measured(matrices[1]) == every_pair(range(2))
    assert any(each[:2] == ("fault", "slow-link") and each[-2:] == ("nic/rxe2", "nic/rxe3")
               for each in named(result.record)), result


@pytest.mark.gpu
@pytest.mark.parametrize("launcher, ranks", [("mpirun", 4), ("torchrun", 2)])
def test_kernels_post_under_real_launchers(cluster, posting_kernels, tmp_path, launcher, ranks):
    if not shutil.which(launcher):
        pytest.skip(f"needs {launcher}")
    with reserved_port() as port:
        prefix = mpirun(ranks, tmp_path) if launcher == "mpirun" else [
            "torchrun", "--no-python", "--nproc-per-node", ranks, "--master-addr", "127.0.0.1",
            "--master-port", port]
        result = cluster.leaking().run("--yes", "--post", "gpu", "--via", "tcp", "-D", 0.1,
                                       "-o", "run.json", prefix=prefix, timeout=120)
    print(result.expect(CLEAN).stdout)
    matrix, = saved()["matrices"]
    assert measured(matrix) == every_pair(range(ranks)) and named(saved()) == []
    assert (matrix["params"]["post"], matrix["params"]["memory"]) == ("gpu", "gpu")
    assert "no network involved" in result.stdout and "share a machine" in result.stdout


def test_nothing_is_sent_if_the_results_cannot_be_saved(cluster):
    with by_hand(cluster, 2) as start:
        leader, _ = (start(rank, "--yes", *BRIEF, cwd="/proc") for rank in range(2))
        assert "this will load" not in leader.finish().expect(USAGE, "-o /dev/null").stderr
