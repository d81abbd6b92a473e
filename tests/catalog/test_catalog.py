"""The files of findings/, and a site's own through --rules."""

import random
import re

import pytest
import yaml

from harness import CLEAN, FAULT, ROOT, USAGE

FILES = {file.stem: yaml.safe_load(file.read_text())
         for file in sorted((ROOT / "findings").glob("*.yaml"))}
DISRUPTS = re.compile(r"reboot|firmware's|power off|cut (the|their) power|isolation|"
                      r"reseat the card|memory channels|reset the GPUs")
NO_DISRUPTION = re.compile(r"(survives?|until) a reboot")
CHANGES_A_SETTING = re.compile(
    r"\b(set|unset|raise) [A-Z]|(remove|raise) \{variable|modprobe|setpci|mlxconfig|ip link set|"
    r"/etc/|command line|firmware's settings|--cap-add|^install (an?|the) ")
SAYS_NOTHING = re.compile(r"nothing|none is needed|(run|launch)( it)? as before|program back")
START = "ash:7:7 [0] NCCL INFO NCCL version 2.21.5+cuda12.4\n"

SITE = r"""id: scratch-full
severity: fault
summary: '{folder} is full'
fix: run du -s {folder}
next: run df
platforms:
  guest:
    fix: enlarge the disk
    undo: shrink it
messages:
  - match: 'quota exceeded in (?<folder>.*)'
    means: error
    sample: quota exceeded in /scratch
    not: no quota exceeded in /scratch
"""


def listed(value):
    return [value] if isinstance(value, str) else value


def cases():
    for name, file in FILES.items():
        for case, keys in file.get("cases", {"": {}}).items():
            yield f"{name}/{case}".rstrip("/"), {**file, **keys}


def samples():
    """Each with the event that it must give, where it gives one."""
    for name, keys in cases():
        for message in keys.get("messages", []):
            yield from ((line, message.get("event", name)) for line in listed(message["sample"]))
    for file in FILES.values():
        for message in file.get("signs", []):
            yield from ((line, message["event"]) for line in listed(message["sample"])
                        if "event" in message)


@pytest.fixture
def explain(gpupath, tmp_path):
    def run(rules, log):
        (tmp_path / "site.yaml").write_text(rules)
        return gpupath.run("explain", "--json", "--rules", tmp_path, input=log)
    return run


def test_the_built_in_files_pass_the_checks_of_a_site_s(gpupath):
    """That tries every sample, and every line that must not match."""
    gpupath.run("explain", "--rules", ROOT / "findings", input=START).expect(CLEAN)
    assert [name for name, file in FILES.items()
            if file["id"] != name or not {"group", "meaning"} <= set(file)] == []


def test_every_sample_is_read_behind_a_launcher_s_prefix(gpupath):
    def gives(line, event):
        result = gpupath.run("explain", "--json", input=f"{START}[1,0]<stderr>:{line}\n")
        is_decoded = event in ("call-failed", "completion-failed")
        return result.facts("log.event") if is_decoded else event in result.facts("log.event")

    missed = [line for line, event in samples() if not gives(line, event)]
    assert missed == [] and len(list(samples())) > 50


def test_every_sample_of_a_failure_is_a_fault(gpupath):
    lines = [line for sign in FILES["job-failed"]["signs"] for line in listed(sign["sample"])
             if {"error", "fatal", "exit"} & set(listed(sign.get("means", [])))]
    missed = [line for line in lines
              if gpupath.run("explain", input=f"{START}[1,0]<stderr>:{line}\n").status != FAULT]
    assert missed == [] and len(lines) > 50


def test_every_case_that_the_program_names_exists(gpupath):
    named = {name.decode() for name in re.findall(rb"(?<=\0)[a-z0-9-]+/[a-z0-9-]+(?=\0)",
                                                  gpupath.path.read_bytes())}
    named = {name for name in named if name.split("/")[0] in FILES}
    assert len(named) > 100 and named <= {name for name, _ in cases()}


def test_every_suspect_says_what_would_settle_it():
    assert [name for name, keys in cases()
            if keys["severity"] == "suspect" and "summary" in keys and "next" not in keys] == []


def fixes():
    """Each with the undo that is printed under it."""
    merged = ({**keys, **own} for _, keys in cases() if keys["severity"] != "harmless"
              for own in ({}, *keys.get("platforms", {}).values()))
    return {(words["fix"], words.get("undo", "")) for words in merged if words.get("fix")}


def test_a_fix_that_changes_a_setting_has_its_undo():
    changes = {(fix, undo) for fix, undo in fixes() if CHANGES_A_SETTING.search(fix)}
    assert len(changes) > 90 and [fix for fix, undo in changes if not undo] == []


def test_no_undo_says_that_there_is_nothing_to_undo():
    assert [undo for _, undo in fixes() if SAYS_NOTHING.search(undo)] == []


def test_a_fix_that_disrupts_calls_for_a_maintenance_window():
    disruptive = [fix for fix, _ in fixes() if DISRUPTS.search(NO_DISRUPTION.sub("", fix))]
    assert len(disruptive) > 15
    assert [fix for fix in disruptive if "maintenance window" not in fix] == []


def test_a_site_s_file_adds_a_finding_and_its_text_stays_text(explain):
    result = explain(SITE, "[rank3]: quota exceeded in /a b;id\nAborted (core dumped)\n")
    (finding,) = result.expect(FAULT).record["findings"]
    assert (finding["summary"], finding["fix"]) == (
        "/a b;id is full; the first error came from rank 3", "run du -s '/a b;id'")


def test_a_fix_fits_the_platform(explain):
    result = explain(SITE, "[ 0.1] Hypervisor detected: KVM\nquota exceeded in /a\n")
    finding = result.findings["scratch-full"]
    assert (finding["fix"], finding["undo"]) == ("enlarge the disk", "shrink it")


@pytest.mark.parametrize("keys, undo", [("", None), ("undo: ''", None), ("undo: go", "go")])
def test_an_undo_is_shown_only_where_there_is_one(explain, keys, undo):
    result = explain(SITE + keys, "quota exceeded in /a\n")
    assert result.findings["scratch-full"].get("undo") == undo


@pytest.mark.parametrize("keys, expected", [
    ("", {"scratch-full": None, "shm-too-small": None}),
    ("replaces: shm-too-small", {"scratch-full": None}),
    ("unless: [shm-too-small/full]", {"shm-too-small": None}),
    ("unless: [shm-full]", {"shm-too-small": None}),
    ("explains: [shm-too-small]", {"scratch-full": None, "shm-too-small": "scratch-full"}),
    ("explained_by: [shm-too-small]", {"scratch-full": "shm-too-small", "shm-too-small": None}),
])
def test_precedence_is_declared(explain, keys, expected):
    result = explain(SITE + keys, "quota exceeded in /a\nNCCL WARN failed to extend /dev/shm/x\n")
    assert {name: each.get("caused_by") for name, each in result.findings.items()
            if name in ("scratch-full", "shm-too-small")} == expected


def test_a_site_s_file_takes_the_place_of_a_built_in_one(explain):
    own = (ROOT / "findings/duplicate-gpu.yaml").read_text().replace("two ranks opened", "we share")
    result = explain(own, "NCCL WARN Duplicate GPU detected\n")
    assert [each["summary"] for each in result.record["findings"]] == ["we share the same GPU"]


@pytest.mark.parametrize("old, new, line, words", [
    ("fault", "grave", 2, "one of fault, suspect, harmless"),
    ("severity", "severty", 2, "no key 'severty'"),
    ("'{folder} is full'", "{folder}", 3, "must be text"),
    ("'{folder} is full'", "'{folder} is full", 11, "did not find expected key"),
    (" '{folder} is full'", "", 1, "summary is missing"),
    ("next: run df", "fix: again", 5, "given twice"),
    ("guest", "moon", 8, "cannot be 'moon'"),
    ("(?<folder>.*)", "(?<folder>.*", 11, "missing closing parenthesis"),
    ("(?<folder>.*)", ".*", 11, "no (?<folder>"),
    ("quota exceeded in (", "(", 11, "plain characters"),
    ("sample: quota", "sample: no", 13, "does not find a message"),
    ("not: no ", "not: ", 14, "the pattern matches"),
    ("platforms:", "explains: [nothing]\nplatforms:", 6, "no finding 'nothing'"),
    ("scratch-full", "shm-too-small", 1, "lacks shm-too-small/full"),
    ("fault", "[" * 10000, 2, "nested too deeply"),
], ids=range(15))
def test_a_bad_file_is_refused_with_its_line(explain, old, new, line, words):
    explain(SITE.replace(old, new, 1), START).expect(USAGE, f"site.yaml:{line}: ", words)


@pytest.mark.parametrize("pattern", [r"(a+)+$", r"(a|aa)*b", r".*.*.*.*.*b"])
def test_no_pattern_hangs(explain, pattern):
    rules = SITE + f"  - match: 'aaaa(?<folder>{pattern})'\n    sample: [aaaaa, aaaab]\n"
    rules = rules.replace("[aaaaa, aaaab]", "aaaaa" if pattern.endswith("$") else "aaaab")
    explain(rules, START + "".join(f"b{'a' * (4000 - i)}!\n" for i in range(500))).expect(CLEAN)


def test_a_damaged_file_is_read_or_refused(explain):
    generator = random.Random(1)
    for _ in range(100):
        text = list(SITE)
        for _ in range(generator.randint(1, 3)):
            text[generator.randrange(len(text))] = generator.choice(
                ["", "\n", "\\", "&a ", "*a", "\0", *" :-[]{}'\"(|#é"])
        result = explain("".join(text), START + "quota exceeded in /a\n")
        assert result.status in (CLEAN, FAULT) or result.expect(USAGE, "site.yaml:")
