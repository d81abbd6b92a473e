"""What is concluded from a cluster's matrices, and how they are shown, by way of saved records."""

import csv
import json

import pytest

from harness import CLEAN, FAULT, USAGE
from matrices import FULL, HALF, confirmed, everywhere, matrix, node, of_latencies
from saved import write_record


def pair(*ends, rate=HALF):
    return lambda a, b: rate if {a, b} == set(ends) else FULL


@pytest.fixture
def explain(gpupath, tmp_path):
    def run(matrices, *arguments, facts=()):
        (tmp_path / "run.json").write_text(json.dumps({
            "format": 1, "started": "2026-01-01T00:00:00Z", "facts": facts, "measurements": [],
            "findings": [], "matrices": matrices}, indent=1))
        return gpupath.run("explain", tmp_path / "run.json", *arguments)
    return run


CASES = {
    "sound": ([matrix(8)], []),
    "within the noise": ([matrix(8, node(2, rate=0.85 * FULL))], []),
    "a node of three": ([confirmed(3, node(2))], ["fault slow-node node/n2 nic/mlx5_0"]),
    "two nodes of five": ([confirmed(5, node(1, 2))], ["fault slow-node node/n1 nic/mlx5_0",
                                                       "fault slow-node node/n2 nic/mlx5_0"]),
    "a node not tried alone": ([matrix(8, node(2))], ["suspect slow-node node/n2 nic/mlx5_0"]),
    "a node that only sends slowly": ([confirmed(8, lambda a, b: HALF if a == 4 else FULL)],
                                      ["fault slow-node node/n4 nic/mlx5_0"]),
    "every rail of a node": ([confirmed(8, node(2)), confirmed(8, node(2), rail=1)],
                             ["fault slow-node node/n2 nic/mlx5_0 nic/mlx5_1"]),
    "one rail of a node": ([matrix(8), confirmed(8, node(2), rail=1),
                            confirmed(8, node(2), pattern="cross-rail")],
                           ["fault slow-nic node/n2 nic/mlx5_1"]),
    "a link": ([confirmed(8, pair(1, 6))], ["fault slow-link node/n1 node/n6 nic/mlx5_0"]),
    "a link not tried alone": ([matrix(8, pair(1, 6))], ["suspect slow-link"]),
    "congestion": ([matrix(8, pair(1, 6), everywhere(FULL))], ["suspect fabric-congestion"]),
    "a congested node": ([matrix(8, node(1), everywhere(FULL))], ["suspect fabric-congestion"]),
    "a broken link": ([confirmed(8, pair(1, 6, rate=None))],
                      ["fault transfers-fail node/n1 node/n6 nic/mlx5_0"]),
    "most nodes broken": ([confirmed(7, node(2, 3, 4, 5, 6, rate=None))],
                          [f"fault transfers-fail node/n{n} nic/mlx5_0" for n in range(2, 7)]),
    "a dead rail": ([matrix(4), matrix(4, everywhere(None), rail=1)], ["fault transfers-fail"]),
    "rails apart": ([matrix(4), matrix(4, everywhere(None), pattern="cross-rail")],
                    ["suspect rails-isolated"]),
    "all slow": ([confirmed(8, everywhere(HALF))], ["fault slow-fabric"]),
    "all slow on every rail": ([confirmed(8, everywhere(HALF), rail=rail, pattern=pattern)
                                for pattern in ("pairs", "cross-rail") for rail in range(2)],
                               ["fault slow-fabric"]),
    "all slow on fast sockets": ([matrix(8, everywhere(HALF), via="tcp")], ["suspect slow-fabric"]),
    "all capped": ([matrix(8, everywhere(HALF), rate=HALF)], []),
    "small messages": ([matrix(8, everywhere(HALF), size=512)], []),
    "loopback": ([confirmed(4, node(1), server="loopback")], []),
    "a fair share": ([matrix(4), matrix(4, everywhere(FULL / 3), pattern="many-to-one")], []),
    "a collapse": ([matrix(4), matrix(4, lambda a, b: FULL / (9 if b == 3 else 3),
                                      pattern="many-to-one")], ["suspect incast-collapse node/n3"]),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(explain, case):
    matrices, expected = CASES[case]
    result = explain(matrices, "--json")
    assert [" ".join([each["severity"], each["id"], *each["subjects"]])
            for each in result.record["findings"]] == expected
    result.expect(FAULT if any(each.startswith("fault") for each in expected) else CLEAN)


def test_the_summary_has_the_order_statistics(explain):
    gigabits = {(0, 1): 300, (0, 2): 0.5, (1, 0): 388, (1, 2): 7, (2, 0): 389, (2, 1): 40}
    text = explain([matrix(3, lambda a, b: gigabits[a, b] * 1e9 / 8)]).stdout
    assert "500 Mb/s 389 Gb/s 170 Gb/s" in " ".join(text.split()) and "388 Gb/s is usual" in text


def test_a_fabric_that_is_slow_only_under_load_is_told_apart(explain):
    slow = explain([matrix(8, everywhere(HALF), everywhere(FULL))], "--json").expect(FAULT)
    assert "a pair alone is fast" in slow.findings["slow-fabric"]["summary"]


def test_wrong_bytes_stand_even_if_the_retest_passes(explain):
    once = matrix(4, pair(0, 1, rate=None), everywhere(FULL))
    once["nodes"][0]["failures"] = [{"to": 1, "cause": "wrong-bytes", "reason": "byte 7 differs"}]
    finding = explain([once], "--json").expect(FAULT).findings["wrong-bytes"]
    assert finding["subjects"] == ["node/n0", "node/n1"]


def test_odd_nodes_are_listed_and_many_culprits_folded(explain):
    facts = [{"machine": f"n{n}", "subject": f"nic/mlx5_{rail}", "key": "nic.firmware",
              "value": "1.0" if n in (0, 30) else "2.0"} for n in range(60) for rail in range(2)]
    result = explain([confirmed(60, node(*range(12)))], "--json", facts=facts).expect(FAULT)
    assert len(result.record["findings"]) == 8 + 1 + 1
    assert result.findings["slow-node"]["summary"] == \
        "4 more like those above, on n8, n9, n10 and n11"
    assert result.findings["host-differs"]["summary"] == \
        "on n0 and n30, the NIC firmware is 1.0, and not 2.0 as on the rest"


def test_every_format_shows_the_matrix(explain):
    saved = confirmed(3, lambda a, b: None if (a, b) == (0, 2) else 47.13e9)
    saved["nodes"][1]["machine"] = "=a|b\033[2J"
    assert explain([saved], "--json").record["matrices"][0]["nodes"][0]["bytes_per_second"] == \
        [47.13e9, None]
    text = explain([saved]).stdout
    assert ["0", "n0", "-", "377", "fail"] in [line.split() for line in text.splitlines()]
    assert "\033" not in text
    assert "| 0 | n0 | \\- | 377 | fail |" in explain([saved], "--format", "markdown").stdout
    rows = list(csv.DictReader(explain([saved], "--format", "csv").stdout.splitlines()))
    assert len(rows) == 6 and rows[0]["to_machine"].startswith("'=a|b")
    assert [(row["status"], row["from_nic"], row["bytes_per_second"]) for row in rows[:2]] == \
        [("ok", "mlx5_0", "47130000000"), ("failed", "mlx5_0", "")]


@pytest.mark.parametrize("damage, message", [
    ({"to": [1, 3]}, "'to' names no node"),
    ({"to": [1]}, "not lists of one length"),
    ({"bytes_per_second": [1, "fast"]}, "neither above zero nor null"),
    ({"failures": [{"to": -1}]}, "'to' names no node"),
])
def test_a_damaged_matrix_is_refused(explain, damage, message):
    saved = matrix(3)
    saved["nodes"][0].update(damage)
    explain([saved]).expect(USAGE, message)


def test_a_large_cluster_fits_a_page_and_survives_its_file(program, gpupath, tmp_path):
    live = program("tests/simulated-cluster").run(201, 2, tmp_path / "run.json").expect(FAULT)
    assert len(live.stdout.splitlines()) < 80 and "blocks of 13 nodes" in live.stdout
    saved = json.loads((tmp_path / "run.json").read_text())
    assert [(each["id"], each["subjects"][0]) for each in saved["findings"]] == [
        ("slow-node", "node/node0007"), ("slow-nic", "node/node0011"),
        ("slow-link", "node/node0003"), ("host-differs", "node/node0009")]
    again = gpupath.json("explain", tmp_path / "run.json", status=FAULT).record
    assert (again["findings"], again["matrices"]) == (saved["findings"], saved["matrices"])


def test_a_higher_latency_is_worse_but_a_few_more_switches_are_no_fault(explain):
    explain([of_latencies(confirmed(8, node(2, rate=0.6 * FULL)))]).expect(CLEAN)
    late = [of_latencies(confirmed(8, node(2, rate=FULL / 4)))]
    assert "n2 is slow with 7 of 7 peers: 8.00 µs, where 2.00 µs is usual" \
        in explain(late).expect(FAULT).stdout
    rows = csv.DictReader(explain(late, "--format", "csv").stdout.splitlines())
    assert {(row["bytes_per_second"], row["latency_p50"]) for row in rows} \
        == {("", seconds) for seconds in ("2e-06", "8e-06")}
    metrics = explain(late, "--format", "prometheus").stdout
    assert 'statistic="max"} 8e-06' in metrics and "bytes_per_second" not in metrics


@pytest.mark.parametrize("matrices, nodes", [
    ([matrix(12)], ""),
    ([confirmed(12, node(2, 3, 4, 11))], "n[2-4,11]"),
    ([matrix(60, node(*range(5, 17)))], "n[5-16]"),  # more than are told, and none tried alone
    ([confirmed(8, pair(1, 6))], "n[1,6]"),
    ([matrix(8, pair(1, 6), everywhere(FULL))], ""),
])
def test_the_nodes_to_exclude(explain, matrices, nodes):
    assert explain(matrices, "--json").record.get("exclude", "") == nodes
    assert (f"--exclude={nodes}\n" in explain(matrices).stdout) == bool(nodes)


def test_the_list_holds_only_host_names_and_no_made_up_ones(explain, gpupath, tmp_path):
    slow = confirmed(20, node(1, 2, 3, 4))
    for row, name in zip(slow["nodes"][1:], ["ash07.example.org", "ash08#2", "a;id", "rank#4"]):
        row["machine"] = name
    assert explain([slow], "--json").record["exclude"] == "ash[07-08]"
    public = explain([slow], "--json", "--anonymize")
    assert "ash0" not in public.stdout and "exclude" not in public.record
    path = write_record(tmp_path / "public.json", public.record)
    for _ in range(2):  # explain's own record is not marked by its command line
        again = gpupath.run("explain", path, "--json")
        assert "slow-node" in again.findings and "exclude" not in again.record
        write_record(path, again.record)


def test_an_expectation_blames_the_node_and_not_its_peers(explain):
    def held(rail):
        facts = [{"subject": "gpupath", "key": "check.expected", "value": {"remote": 0.95 * FULL}}]
        return [each["subjects"] for each in explain([rail], "--json", facts=facts)
                .record["findings"] if each["id"] == "expectation-missed"]

    assert held(matrix(3)) == []
    assert held(matrix(3, node(1, rate=0.9 * FULL))) == [["node/n1"]]
    assert held(matrix(4, pair(1, 2, rate=0.9 * FULL))) == [["node/n1", "node/n2"]]
    assert held(matrix(2, everywhere(1.8 * FULL), bidirectional=True)) == [["node/n0", "node/n1"]]
