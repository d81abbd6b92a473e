"""The examples in deploy/, under the real Slurm, promtool and Kubernetes schemas."""

import json
import os
import random
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from harness import CLEAN, FAULT, ROOT, Program, wait_until
from launching import reserved_port, with_key
from machines import flat_guest
from matrices import matrix
from records import cluster
from saved import write_record
from slurm import needs_slurm, running_slurm

DEPLOY = ROOT / "deploy"
DRAINED = ("drained", "gpupath: expectation-missed the expectation for nics is not met")


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def laptop(on, program):
    return program("tests/gpupath-small").with_env(**on(flat_guest(gpus=0)).env)


def as_script(path, program):
    """Slurm gives a prolog no variables of ours."""
    variables = shlex.join(f"{name}={value}" for name, value in program.env.items()
                           if value is not None)
    return script(path, f'[ "$1" != check ] || set -- "$@" --max-duration 40\n'
                        f'exec env {variables} {program.path} "$@"')


@pytest.fixture
def site(laptop):
    """A copy of deploy/slurm, in which each node has its own files. A socket's path is short."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(DEPLOY / "slurm", Path(name) / "gpupath"))
        as_script(folder / "program", laptop)
        with (folder / "settings").open("a") as settings:
            settings.write(f'export SLURM_CONF={name}/slurm.conf\nPAUSES="0 0" LOCK_FOLDER={name}\n'
                           'EXPECT=$folder/$node.json GPUPATH=$folder/program\n'
                           'RECORDS=$folder/records METRICS=$folder/$node.prom\n'
                           '[ ! -e "$folder/$node.sh" ] || . "$folder/$node.sh"\n')
        for node, expected in ("good", {"nics": 0}), ("bad", {"nics": 1}), ("typo", {"gpu": 8}):
            write_record(folder / f"{node}.json", expected)
        yield folder


def lines_for(site, start):
    """Those of the example that begin so."""
    text = (site / "slurm.conf").read_text().replace("/etc/slurm/gpupath", str(site))
    return "".join(re.findall(rf"^{start}.*\n", text, re.M))


def await_drain(slurm, node):
    return wait_until(lambda: slurm.state(node)[0] == "drained" and slurm.state(node), node, 60)


@needs_slurm
def test_the_prolog_drains_what_fails_or_cannot_be_checked(site, program, fake_cuda, fake_nvml,
                                                           other_users):
    gpupath = program("tests/gpupath-small")
    busy = as_script(site / "busy", gpupath.with_env(**fake_nvml(fake_cuda(), others=[1])))
    for node, text in {
        "absent": "GPUPATH=/absent",
        "hung": f"TIMEOUT=0.1 GPUPATH={script(site / 'hang', 'exec sleep 9')}",
        "shared": f"[ -e $folder/alone ] || exit 0; GPUPATH={busy} EXPECT=",
    }.items():
        (site / f"{node}.sh").write_text(text)
    write_record(site / "shared.json", {"minimum": {"h2d": "1GB/s"}})
    nodes = ["good", "bad", "typo", "absent", "hung", "shared"]

    with running_slurm(site.parent, nodes, lines_for(site, "Prolog")) as slurm:
        def submit(node, then=""):
            return slurm.lines("sbatch", "--parsable", "-w", node, "-o", "/dev/null", "--wrap",
                               f"touch ran-on-{node}-$SLURM_JOB_ID; {then}")[0]

        def await_job(node, job):
            wait_until((site.parent / f"ran-on-{node}-{job}").exists, f"a job on {node}", 60)

        jobs = {node: submit(node, "sleep 99" if node == "shared" else "") for node in nodes}
        await_job("good", jobs["good"])
        assert await_drain(slurm, "bad") == DRAINED
        for node, words in ("typo", "'gpu' is nothing"), ("absent", "/absent"), ("hung", "0.1 s"):
            assert re.match(f"gpupath: could not check: .*{words}", await_drain(slurm, node)[1])
        assert slurm.state("good")[1] == "none"

        await_job("shared", jobs["shared"])
        (site / "alone").touch()
        for job, status in ("99", 0), (jobs["shared"], 1):  # only another job explains a busy GPU
            slurm.run(site / "prolog", SLURMD_NODENAME="shared", SLURM_JOB_ID=job).expect(status)
            assert ("is busy" in slurm.state("shared")[1]) == bool(status)
    assert sorted(each.name.split("-")[2] for each in site.parent.glob("ran-on-*")) \
        == ["good", "shared"]
    for node, verdict in ("good", "clear"), ("bad", "fault"), ("shared", "incomplete"):
        assert f'verdict="{verdict}"}} 1' in (site / f"{node}.prom").read_text()
        gpupath.run("report", *(site / "records" / node).iterdir()).expect(CLEAN)


@needs_slurm
def test_the_health_check_drains_an_idle_node_and_forgives_a_passing_fault(site, other_users):
    write_record(site / "once.json", {"nics": 1})
    then = script(site / "then", f'{site}/program "$@"; status=$?\n'
                                 f'cp {site}/good.json {site}/once.json; exit $status')
    (site / "once.sh").write_text(f"GPUPATH={then}")

    with running_slurm(site.parent, ["good", "bad", "once"], lines_for(site, "Health")) as slurm:
        assert await_drain(slurm, "bad") == DRAINED
        for node in "good", "once":
            wait_until((site / f"{node}.prom").exists, f"the check of {node}", 60)
            assert slurm.state(node) == ("idle", "none")

        slurm.lines("scontrol", "update", "NodeName=bad", "Reason=a fan", "State=DRAIN")
        slurm.run(site / "prolog", SLURMD_NODENAME="bad").expect(1)
        assert slurm.state("bad") == ("drained", "a fan")


def exclusion_of(gpupath, path, names):
    record = cluster(matrix(2))
    record["findings"] = [{"id": "slow-node", "severity": "fault", "summary": "slow",
                           "subjects": [f"node/{name}" for name in names]}]
    return gpupath.json("report", write_record(path, record)).record["exclude"]


@needs_slurm
def test_slurm_runs_a_cluster_and_reads_its_list_of_nodes(site, gpupath, other_users):
    generator = random.Random(1)
    with running_slurm(site.parent, ["n1", "n2", "n3"]) as slurm:
        for _ in range(20):
            names = {generator.choice(["n", "gpu-", "r1n", "r2n"])
                     + f"{generator.randint(0, 12) + generator.choice([0, 95]):0{width}}"
                     for width in generator.choices([1, 2, 3], k=generator.randint(1, 150))}
            names |= {"head", "r1n2-ib", "n12345678901"}
            listed = exclusion_of(gpupath, site / "run.json", names)
            assert sorted(slurm.lines("scontrol", "show", "hostnames", listed)) == sorted(names)

        listed = exclusion_of(gpupath, site / "run.json", ["n1.example.org", "n2"])
        assert slurm.lines("srun", f"--exclude={listed}", "printenv", "SLURMD_NODENAME") == ["n3"]
        result = slurm.run("srun", "-N", 3, gpupath.path, "cluster", "--yes", "--json", "--via",
                           "tcp", "--latency", "-D", 0.01, "--leader", "127.0.0.1",
                           GPUPATH_KEY=secrets.token_hex(32), CUDA_VISIBLE_DEVICES="")
    assert len(result.expect(CLEAN).record["matrices"][0]["nodes"]) == 3


@needs("promtool")
def test_the_alerts_pass_their_tests():
    subprocess.run(["promtool", "test", "rules", "alerts_test.yaml"], cwd=DEPLOY / "prometheus",
                   check=True, timeout=60)


def manifest(name):
    return list(yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text()))[-1]


def container_of(name):
    container, = manifest(name)["spec"]["template"]["spec"]["containers"]
    return container


@needs("kubernetes-validate")
def test_the_manifests_fit_the_schema_and_a_mistake_does_not(tmp_path):
    validate = Program(Path(shutil.which("kubernetes-validate"))).with_arguments("--strict")
    result = validate.run(*(DEPLOY / "kubernetes").glob("*.yaml"), timeout=120).expect(0)
    assert result.stdout.count(" passed ") == 3

    wrong = manifest("two-nodes.yaml")
    wrong["spec"]["template"]["spec"]["subDomain"] = "gpupath"
    (tmp_path / "wrong.yaml").write_text(yaml.safe_dump(wrong))
    assert "subDomain" in validate.run(tmp_path / "wrong.yaml", timeout=120).expect(1).stdout


def test_the_daemonset_s_loop_writes_a_record_and_metrics(laptop, tmp_path):
    container = container_of("daemonset.yaml")
    as_script(tmp_path / "gpupath", laptop)
    variables = {each["name"]: each.get("value", "node7") for each in container["env"]}
    shell = Program(Path(container["command"][0]), variables).with_env(
        RECORDS=tmp_path, METRICS=tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")
    with shell.start(*container["command"][1:], *container["args"]) as process:
        wait_until((tmp_path / "gpupath.prom").exists, "the metrics", 60)
        os.killpg(process.pid, signal.SIGKILL)
    assert 'verdict="clear"} 1' in (tmp_path / "gpupath.prom").read_text()
    record, = tmp_path.glob("node7-*.json")
    assert json.loads(record.read_text())["measurements"]


def test_the_job_s_pods_find_their_ranks_and_fail_on_a_fault(gpupath, tmp_path):
    swaps = {"gpupath-0.gpupath": "127.0.0.1", "/results/fabric.json": tmp_path / "fabric.json"}
    pod = with_key(gpupath).with_arguments(
        *(swaps.get(word, word) for word in container_of("two-nodes.yaml")["args"]),
        "-D", 0.01, "-t", 2, "--expect", write_record(tmp_path / "expect.json", {"gpus": 99}))
    with reserved_port() as port, pod.with_env(JOB_COMPLETION_INDEX=1).start("-p", port) as other:
        pod.with_env(JOB_COMPLETION_INDEX=0).run("-p", port).expect(FAULT)
        other.finish().expect(CLEAN)
