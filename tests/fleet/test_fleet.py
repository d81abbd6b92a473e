"""gpupath fleet, on the folders that an operator has."""

import csv
import json
import math
import os
import random
import shutil

import pytest

from fleets import Fleet, when
from harness import CLEAN, COULD_NOT_RUN, FAULT, USAGE
from machines import eight_gpus
from matrices import FULL, confirmed, everywhere, matrix, node, of_latencies
from records import cluster, fact
from saved import SAVED, write_record


@pytest.fixture
def nodes(tmp_path):
    return Fleet(tmp_path / "records")


@pytest.fixture
def judge(gpupath, nodes):
    return lambda status, *more: gpupath.json("fleet", nodes.folder, *more, status=status)


def verdicts(result, verdict="outlier"):
    return {each["machine"] for group in result.record["fleet"]["groups"]
            for each in group["nodes"] if each["verdict"] == verdict}


def summaries(result):
    return [each["summary"] for each in result.record["findings"]]


def sizes(result):
    return [len(each["nodes"]) for each in result.record["fleet"]["groups"]]


def student(generator, degrees):
    return generator.gauss(0, 1) / math.sqrt(generator.gammavariate(degrees / 2, 2) / degrees)


NOISES = {
    "normal": lambda generator: generator.gauss(0, 0.015),
    "skewed": lambda generator: -generator.expovariate(100),
    "lognormal": lambda generator: -0.005 * generator.lognormvariate(0, 0.8),
    "heavy-tailed": lambda generator: 0.005 * student(generator, 3),
}


@pytest.mark.parametrize("noise", NOISES)
def test_of_a_thousand_nodes_only_the_slow_ones_are_named(nodes, judge, noise):
    seed = int(os.environ.get("SEED", 1))
    fleet = Fleet(nodes.folder, seed, NOISES[noise]).add_many(1000, kinds=("h2d", "latency"))
    judge(CLEAN)
    fleet.add("n7", speed=0.9, kinds=("h2d", "latency"))
    fleet.add("n8", speed=lambda gpu, kind: 0.85 if kind == "latency" else 1,
              kinds=("h2d", "latency"))
    fleet.add("n9", speed=lambda gpu, kind: 0.5 if gpu == 3 else 1, kinds=("h2d", "latency"))
    assert verdicts(judge(FAULT)) == {"n7", "n8", "n9"}


@pytest.mark.parametrize("count", [4, 5, 8, 16, 64])
@pytest.mark.parametrize("gpus", [1, 8])
def test_small_fleets_too(nodes, judge, count, gpus):
    for seed in range(5):
        fleet = Fleet(nodes.folder, seed).add_many(count, gpus=gpus)
        assert not judge(CLEAN).findings
        fleet.add("n2", speed=0.8 if count < 8 else 0.85, gpus=gpus)
        assert verdicts(judge(FAULT)) == {"n2"}


@pytest.mark.parametrize("noise", NOISES)
def test_twenty_nodes_do_not_show_the_whole_tail_and_it_is_no_fault(nodes, gpupath, noise):
    """Student's tail does now and then give a loss of over 10%, which is then named."""
    fleets = (Fleet(nodes.folder, seed, NOISES[noise]).add_many(20) for seed in range(10))
    statuses = [gpupath.run("fleet", each.folder).status for each in fleets]
    assert statuses.count(CLEAN) >= 10 - (noise == "heavy-tailed")


@pytest.mark.parametrize("count", [1, 2, 3])
def test_too_few_nodes_cannot_tell(nodes, judge, count):
    nodes.add_many(count).add("n0", speed=0.5, firmware="1.0")
    assert "4 nodes of one type" in judge(COULD_NOT_RUN).record["fleet"]["unchecked"][0]


@pytest.mark.parametrize("count, slow", [(4, 2), (30, 10), (30, 15), (30, 21)])
def test_many_slow_nodes_do_not_hide_each_other(nodes, judge, count, slow):
    nodes.add_many(count).add_many(slow, speed=0.8)
    assert verdicts(judge(FAULT)) == {f"n{i}" for i in range(slow)}


def test_a_faster_node_or_a_gpu_that_is_slower_everywhere_is_no_outlier(nodes, judge):
    nodes.add_many(12, speed=lambda gpu, kind: 0.6 if gpu > 5 else 1).add("n3", speed=1.3)
    judge(CLEAN)
    nodes.add("n4", speed=lambda gpu, kind: 0.6 if gpu > 4 else 1)
    assert "(GPU 5)" in judge(FAULT).findings["fleet-slow"]["evidence"][0]["text"]


def test_a_loss_within_a_long_tail_is_a_suspect_until_it_lasts(nodes, judge):
    for day in range(3):
        fleet = Fleet(nodes.folder, day, lambda generator: -0.012 * abs(student(generator, 3)))
        fleet.add_many(100, day=day, kinds=["h2d"])
        fleet.add("n5", day, speed=lambda gpu, kind: 0.85 if gpu == 1 else 1, kinds=["h2d"])
        result = judge(FAULT if day == 2 else CLEAN)
        assert "node/n5" in result.record["findings"][0]["subjects"]
    assert verdicts(result) == {"n5"}


def test_no_scatter_clears_a_node_at_a_third_of_the_speed(nodes, judge):
    for number, speed in enumerate([1, 0.8, 0.33, 1.2, 1.1, 0.9]):
        record = nodes.record(f"n{number}", speed=speed, gpus=1)
        for each in record["measurements"]:
            each["bytes_per_second"]["min"] /= 4
        write_record(nodes.folder / f"n{number}.json", record)
    assert verdicts(judge(COULD_NOT_RUN), "unchecked") == {"n1", "n2"}


@pytest.mark.parametrize("speeds", [
    [1, 1, 0.8, 0.8, 0.5], [1] * 8 + [0.8] * 6 + [0.6] * 6, [1] * 5 + [0.8] * 4 + [0.6] * 3,
    [1, 1, 0.7, 0.65, 0.6, 0.6, 0.55, 0.55], [1, 0.6, 0.55, 0.5],
    [1 - 0.006 * number for number in range(100)]])
def test_nodes_that_are_slow_by_different_amounts_do_not_pass_for_noise(nodes, gpupath, speeds):
    for seed in range(5):
        fleet = Fleet(nodes.folder, seed)
        for number, speed in enumerate(speeds):
            fleet.add(f"n{number}", speed=speed)
        result = gpupath.run("fleet", nodes.folder, "--json")
        assert result.status != CLEAN and f"n{number}" not in verdicts(result, "clear")


def test_wide_noise_on_every_device_is_still_noise(nodes, judge):
    Fleet(nodes.folder, noise=lambda generator: generator.gauss(0, 0.08)).add_many(64)
    judge(CLEAN)


@pytest.mark.parametrize("gpus", [7, 4, 0])
def test_a_node_that_lacks_gpus_stays_among_its_peers(nodes, judge, gpus):
    nodes.add_many(10).add("n3", gpus=gpus)
    result = judge(FAULT)
    assert sizes(result) == [10]
    assert summaries(result) == [
        f"on n3, the number of GPUs is {gpus}, and not 8 as on 9 of 10 nodes of its type"]


def test_other_types_are_judged_apart(nodes, judge):
    nodes.add_many(9).add_many(5, "a", model="A100", speed=0.5).add_many(4, "half", gpus=4)
    assert sizes(judge(CLEAN)) == [9, 5, 4]
    nodes.add("lone", model="B200", speed=2)
    assert verdicts(judge(COULD_NOT_RUN), "unchecked") == {"lone"}


def test_a_third_on_other_firmware_is_one_finding(nodes, judge):
    nodes.add_many(30).add_many(10, firmware="28.41")
    summary, = summaries(judge(FAULT))
    assert summary.endswith("5 more, the NIC firmware is 28.41, and not 28.39 as on 20 of 30 "
                            "nodes of its type")
    nodes.add("n0", speed=0.7, firmware="28.41")
    assert "no recorded fact" in judge(FAULT).findings["fleet-slow"]["summary"]
    nodes.add_many(10, speed=1.2, firmware="28.41")
    assert "on the faster nodes, the NIC firmware is 28.41" \
        in judge(FAULT).findings["fleet-slow"]["summary"]
    nodes.add_many(15, firmware="28.41")
    assert judge(COULD_NOT_RUN).findings["fleet-differs"]["severity"] == "suspect"


@pytest.mark.quick
def test_what_sets_a_slow_node_apart_is_said(nodes, judge):
    nodes.add_many(10).add("n6", narrow=2, speed=lambda gpu, kind: 0.5 if gpu == 2 else 1)
    assert judge(FAULT).findings["fleet-slow"]["summary"].endswith(
        "unlike on its peers, the PCIe width of a GPU is x8 (GPU 2), and not x16")


@pytest.mark.parametrize("options, status, words", [
    ({"kinds": ["h2d"]}, COULD_NOT_RUN, "n1: copy GPU → host is missing"),
    ({"kinds": [], "command": "snapshot"}, COULD_NOT_RUN, "n1: copy host → GPU is missing"),
    ({"speed": lambda gpu, kind: gpu != 2}, FAULT, "no completion (GPU 2)"),
    ({"changes": {"findings": [{"id": "gpu-xid", "severity": "fault", "summary": "Xid"}]}}, FAULT,
     "on n1, the latest check found the fault gpu-xid"),
    ({"changes": {"findings": [{"id": "gpu-xid", "severity": "fault", "summary": "Xid",
                                "machine": "far"}]}}, COULD_NOT_RUN,
     "n1: the latest check found a fault on another machine"),
])
def test_a_missing_or_failed_result_is_never_clear(nodes, gpupath, options, status, words):
    nodes.add_many(6)
    (nodes.folder / "n1-0-check.json").unlink()
    nodes.add("n1", **options)
    assert words in gpupath.run("fleet", nodes.folder).expect(status).stdout
    nodes.add("n1", day=1)
    gpupath.run("fleet", nodes.folder).expect(CLEAN)


def test_nodes_that_fell_back_to_tcp_do_not_clear_each_other(nodes, judge):
    for number in range(12):
        record = nodes.record(f"n{number}", speed=0.1 if number < 4 else 1, gpus=1)
        for each in record["measurements"]:
            each.update(test="write", params={"via": "tcp" if number < 4 else "verbs"})
        write_record(nodes.folder / f"{number}.json", record)
    result = judge(COULD_NOT_RUN)
    assert verdicts(result, "unchecked") == {"n0", "n1", "n2", "n3"}
    assert "via verbs is missing" in result.record["fleet"]["unchecked"][0]


def test_what_no_node_could_measure_is_not_clear_either(nodes, judge):
    for day in range(9):
        nodes.add_many(4, day=day, kinds=["h2d"] if day > 2 else ["h2d", "d2h"])
    assert "not been measured lately" in judge(COULD_NOT_RUN).record["fleet"]["unchecked"][0]
    shutil.rmtree(nodes.folder)
    nodes.folder.mkdir()
    for name in "abcd":
        record = nodes.record(name, kinds=[])
        record["facts"].append({"subject": "gpupath", "key": "run.cut_short", "value": "no driver"})
        write_record(nodes.folder / f"{name}.json", record)
    assert "could not finish" in judge(COULD_NOT_RUN).record["fleet"]["unchecked"][0]


@pytest.mark.parametrize("key", ["check.busy", "run.cut_short"])
def test_an_incomplete_check_is_not_clear_and_clears_no_fault(nodes, judge, key):
    record = nodes.add_many(5).record("n1", day=2, kinds=[])
    record["facts"].append(fact("gpupath", key, "GPU 0 is busy", "n1"))
    write_record(nodes.folder / "later.json", record)
    assert verdicts(judge(COULD_NOT_RUN), "unchecked") == {"n1"}
    nodes.add("n1", 1, {"findings": [{"id": "gpu-xid", "severity": "fault", "summary": "Xid"}]})
    assert verdicts(judge(FAULT)) == {"n1"}
    nodes.add_many(5, day=3)
    judge(CLEAN)


def test_a_node_that_stopped_reporting_is_named(nodes, judge):
    for day in range(8):
        nodes.add_many(6 if day < 2 else 5, day=day)
    assert verdicts(judge(COULD_NOT_RUN), "unchecked") == {"n5"}


def test_a_single_record_grows_old_too_and_one_from_the_future_clears_nothing(nodes, judge):
    old = nodes.add_many(5, day=30).add("n5", day=24)
    judge(CLEAN)
    old.unlink()
    nodes.add("n5", day=22)
    assert verdicts(judge(COULD_NOT_RUN), "unchecked") == {"n5"}
    nodes.add("n5", day=30, speed=0.5)
    nodes.add("n5", day=100_000)
    gap, = judge(COULD_NOT_RUN).record["fleet"]["unchecked"]
    assert gap.startswith("n5: ") and gap.endswith("in the future")
    nodes.add_many(6, day=100_000)
    judge(CLEAN)


@pytest.mark.parametrize("count, slow", [(4, 3), (12, 9), (64, 52)])
def test_a_few_healthy_nodes_keep_the_slow_rest_from_being_cleared(nodes, judge, count, slow):
    nodes.add_many(count).add_many(slow, speed=0.5)
    assert verdicts(judge(COULD_NOT_RUN), "unchecked") == {f"n{i}" for i in range(slow)}


@pytest.mark.parametrize("count, left", [(12, 7), (4, 4), (4, 0)])
def test_nodes_that_all_lost_gpus_are_held_to_their_past(nodes, judge, count, left):
    nodes.add_many(12).add_many(12, day=1).add_many(count, day=1, gpus=left)
    result = judge(FAULT)
    lost = result.findings["fleet-step"]
    assert verdicts(result) == {f"n{i}" for i in range(count)}
    assert lost["summary"].endswith(f"the number of GPUs went from 8 to {left}")
    assert when(1) in lost["evidence"][0]["text"]
    nodes.add_many(12, day=2)
    judge(CLEAN)


def test_a_node_that_is_slow_again_and_again_is_a_suspect(nodes, judge):
    for day in range(9):
        nodes.add_many(6, day=day, kinds=["h2d"])
        nodes.add("n1", day, kinds=["h2d"], speed=1 if day % 3 == 2 else 0.5)
    slow = judge(CLEAN).findings["fleet-slow"]
    assert (slow["severity"], slow["subjects"]) == ("suspect", ["node/n1"])
    for day in range(9, 20):
        nodes.add_many(6, day=day, kinds=["h2d"])
    assert "fleet-slow" not in judge(CLEAN).findings


def test_a_name_may_pass_to_a_machine_with_fewer_and_other_gpus(nodes, judge):
    nodes.add_many(4, model="A100").add_many(4, day=1, model="GB200", gpus=4, speed=2)
    judge(CLEAN)


def test_a_step_with_no_change_has_nothing_to_undo(nodes, judge):
    for day in range(6):
        nodes.add_many(4, day=day, speed=0.8 if day > 2 else 1)
    step = judge(FAULT).findings["fleet-step"]
    assert "no recorded fact changed" in step["summary"] and not step.get("undo")


@pytest.mark.parametrize("noise", NOISES)
def test_noise_over_time_makes_no_step(nodes, judge, noise):
    fleet = Fleet(nodes.folder, int(os.environ.get("SEED", 1)), NOISES[noise])
    for day in range(25):
        fleet.add_many(20, day=day)
    fleet.add("n3", 9, speed=0.5)
    result = judge(CLEAN)
    assert "fleet-step" not in result.findings and "now and then" not in "".join(summaries(result))


@pytest.mark.parametrize("days, step", [(10, 6), (10, 9), (2, 1)])
def test_the_whole_fleet_steps_down_after_a_driver_update(nodes, judge, days, step):
    for day in range(days):
        nodes.add_many(8, day=day, kinds=("h2d", "latency"),
                       **({"speed": 0.87, "driver": "580.2"} if day >= step else {}))
    result = judge(FAULT)
    summary, = summaries(result)
    assert summary.endswith(
        f"at the run of {when(step)}, when the NVIDIA driver version went from 570.1 to 580.2")
    assert [each["record"] for each in result.record["fleet"]["groups"][0]["steps"]] \
        == [f"{nodes.folder}/n{i}-{step}-check.json" for i in range(8)]


def test_one_node_s_step_counts_until_it_recovers(nodes, judge):
    for day in range(12):
        nodes.add("n0", day, **({"speed": 0.8, "firmware": "28.41"} if 5 <= day < 9 else {}))
        if day in (5, 8):
            step = judge(COULD_NOT_RUN if day == 5 else FAULT).findings["fleet-step"]
            assert when(5) in step["summary"] and "28.39 to 28.41" in step["summary"]
    nodes.add_many(4, "other", day=11)
    step = judge(CLEAN).findings["fleet-step"]
    assert step["severity"] == "harmless" and step["summary"].endswith(f"recovered by {when(9)}")


@pytest.mark.quick
def test_files_that_were_not_read_are_named(nodes, judge, gpupath):
    folder = nodes.add_many(5).folder
    whole = (folder / "n0-0-check.json").read_text()
    (folder / "copy").mkdir()
    (folder / "copy/again.json").write_text(whole, encoding="utf-16")
    (folder / "copy/loop").symlink_to(folder)
    (folder / "log.jsonl").write_text("\n".join(json.dumps(nodes.record("n9", day))
                                                for day in (0, 1)))
    for name, text in {"README": "hello", "package.json": '{"name": "x"}', ".part": "{"}.items():
        (folder / name).write_text(text)
    os.mkfifo(folder / "pipe")
    judge(CLEAN, "-o", folder / "fleet.json")
    fleet = judge(CLEAN).record["fleet"]
    assert (fleet["records"], fleet["duplicates"], len(fleet["unread"])) == (8, 1, 4)
    gpupath.run("fleet", folder, "-o", folder / "n0-0-check.json").expect(USAGE, "is an input")

    for text, reason in [
        (whole[:-40], "it is cut short"), ("", "it is empty"), ("ssh: timed out", "it is not JSON"),
        (whole.replace('"format": 1', '"format": 2'), "the record has format 2"),
        (whole.replace('"ok"', '"fine"'), "the record is damaged"), ("{,}", "it is not JSON"),
        (f"[{whole}]", "it has results"), (whole.replace('"format"', '"f"'), "it has results"),
    ]:
        (folder / "n5.json").write_text(text)
        assert f"not read: {folder}/n5.json: {reason}" \
            in gpupath.run("fleet", folder).expect(COULD_NOT_RUN).stdout


def test_no_record_is_a_usage_error(gpupath, nodes):
    gpupath.run("fleet").expect(USAGE, "needs a folder")
    gpupath.run("fleet", nodes.folder).expect(USAGE, "no record")
    gpupath.run("fleet", nodes.folder / "absent").expect(USAGE, "No such file")


@pytest.mark.quick
def test_no_damage_clears_a_slow_node(nodes, judge):
    generator = random.Random(int(os.environ.get("SEED", 1)))
    nodes.add_many(200, "sound", gpus=2)
    for number in range(300):
        path = nodes.add(f"slow{number}", speed=0.7, gpus=2)
        text = path.read_bytes()
        at = generator.randrange(len(text) if number % 2 else 120)
        patch = generator.choice([b"", *b'\0 \xff \\u0000 9 x { } [ ] " , },{'.split()])
        path.write_bytes(text[:at] + patch + text[at + generator.choice([0, 1, 1, 40]):])
    result = judge(FAULT)
    assert all(name.startswith("sound") for name in verdicts(result, "clear"))
    assert not any(each["foreign"] for each in result.record["fleet"]["unread"])


@pytest.mark.quick
def test_damaged_records_are_read_or_named(nodes, gpupath):
    generator = random.Random(1)
    texts = [each.read_text() for each in SAVED.glob("*.json")]
    for number in range(300):
        lines = generator.choice(texts).replace('"machine": "', f'"machine": "{number % 9}')\
            .splitlines()
        for at in generator.sample(range(len(lines)), 8):
            if ": " in lines[at] and lines[at][-1] not in "[{":
                value = generator.choice(["null", "-1", "1e300", '""', "[]", "{}", "[{}]", "0"])
                lines[at] = f"{lines[at].split(': ')[0]}: {value}{',' * (lines[at][-1] == ',')}"
        (nodes.folder / f"{number}.json").write_text("\n".join(lines))
    for form in "json", "html", "csv", "prometheus":
        assert gpupath.run("fleet", nodes.folder, "--format", form).status in (FAULT, COULD_NOT_RUN)


@pytest.mark.parametrize("name", ["write", "copy", "latency", "collective"])
def test_the_records_of_other_commands(nodes, judge, name):
    record = json.loads((SAVED / f"{name}.json").read_text())
    text, own = json.dumps({**record, "findings": []}), record["facts"][0]["machine"]
    for number in range(5):
        (nodes.folder / f"{number}.json").write_text(text.replace(f'"{own}"', f'"n{number}"'))
    assert all(each["usual"] for each in judge(CLEAN).record["fleet"]["groups"][0]["results"])


@pytest.mark.parametrize("form", [lambda each: each, of_latencies])
def test_a_cluster_s_nodes_are_the_fleet_s(nodes, judge, form):
    write_record(nodes.folder / "fabric.json", cluster(form(matrix(8, node(2, rate=0.85 * FULL)))))
    nodes.add_many(6)
    result = judge(FAULT)
    assert sizes(result) == [8] and verdicts(result) == {"n2"}


@pytest.mark.parametrize("rate, named", [
    (lambda a, b: 0.3 * FULL if {a, b} == {1, 2} else FULL, [1, 2]),
    (everywhere(0.3 * FULL), range(8))])
def test_a_fault_of_the_fabric_is_no_all_clear(nodes, judge, gpupath, tmp_path, rate, named):
    write_record(tmp_path / "fabric.json", cluster(confirmed(8, rate)))
    found = gpupath.json("explain", tmp_path / "fabric.json", status=FAULT).record["findings"]
    write_record(nodes.folder / "fabric.json", {**cluster(confirmed(8, rate)), "findings": found})
    assert verdicts(judge(FAULT)) == {f"n{number}" for number in named}


def test_real_snapshots_and_a_narrow_link(nodes, judge, gpupath, on):
    snapshot = nodes.folder / "n0.json"
    on(eight_gpus()).run("snapshot", snapshot).expect(CLEAN)
    record = json.loads(snapshot.read_text())
    for number in range(5):
        for each in record["facts"]:
            each["machine"] = f"n{number}"
            if number == 4 and (each["subject"], each["key"]) == ("pci/0000:39:00.0", "pci.width"):
                each["value"] = 8
        write_record(nodes.folder / f"n{number}.json", record)
        if number == 3:
            judge(CLEAN)
    assert summaries(judge(FAULT)) == [
        "on n4, the PCIe width of a NIC is x8 (0000:39:00.0), and not x16 "
        "as on 4 of 5 nodes of its type"]


def test_anonymized_records_are_told_apart_by_their_files(nodes, judge, gpupath, tmp_path):
    private = Fleet(tmp_path / "private")
    for number in range(5):
        path = private.add(f"ash{number}", speed=0.7 if number == 2 else 1)
        gpupath.run("report", path, "--anonymize", "-o", nodes.folder / f"{number}.json")
    shutil.copy(nodes.folder / "1.json", nodes.folder / "again.json")
    result = judge(FAULT)
    assert sizes(result) == [5] and verdicts(result) == {f"{nodes.folder}/2.json"}


@pytest.fixture
def troubled(nodes):
    for day in range(6):
        nodes.add_many(5, "ash", day=day)
        nodes.add("ash2", day, **({"speed": 0.5, "firmware": "28.41"} if day > 2 else {}))
    (nodes.folder / "ash9.json").write_text("{")
    return nodes.folder


@pytest.mark.parametrize("form", ["text", "markdown", "html", "csv", "prometheus", "json"])
def test_every_format_saved_and_anonymized(troubled, gpupath, tmp_path, form):
    shown = gpupath.run("fleet", troubled, "--format", form, "-o", tmp_path / "fleet.json")
    assert "ash2" in shown.expect(FAULT).stdout
    assert gpupath.run("report", tmp_path / "fleet.json", "--format", form).stdout == shown.stdout
    public = gpupath.run("fleet", troubled, "--format", form, "--anonymize").expect(FAULT).stdout
    assert not any(f"ash{number}" in public for number in range(10)) and "pytest" not in public


@pytest.mark.quick
def test_csv_and_metrics(troubled, gpupath, tmp_path):
    rows = list(csv.DictReader(gpupath.run("fleet", troubled, "--format", "csv", "-o",
                                           tmp_path / "fleet.json").stdout.splitlines()))
    assert len(rows) == 10 and {each["time"] for each in rows} == {when(5)}
    assert {(each["machine"], each["verdict"]) for each in rows if float(each["ratio"]) < 0.6} \
        == {("ash2", "outlier")}
    metrics = gpupath.run("fleet", troubled, "--format", "prometheus").stdout
    assert metrics.count('verdict="outlier"} 1') == 1 and 'verdict="fault"} 1' in metrics
    assert gpupath.run("explain", tmp_path / "fleet.json").status != CLEAN


def test_csv_rows_have_their_time_and_machine_after_the_old_columns(gpupath):
    record = json.loads((SAVED / "write.json").read_text())
    titles, row, *_ = csv.reader(gpupath.run("report", SAVED / "write.json", "--format", "csv")
                                 .stdout.splitlines())
    at = titles.index("load_beside") + 1
    assert row[at:at + 2] == [record["started"], record["measurements"][0]["from"]["machine"]]
