"""docs/facts.md describes exactly the keys of the table."""

import re

from harness import ROOT

UNITS = {"RATE": "bytes/s"}


def test_every_key_is_documented_with_its_unit_and_meaning():
    table = (ROOT / "src/record/fact_keys.h").read_text()
    rows = re.findall(r'KEY\(FACT_\w+,\s*"(.+?)",\s*UNIT_(\w+),\s*"(.+?)"\)', table)
    declared = [(name, UNITS.get(unit, unit.lower()), meaning) for name, unit, meaning in rows]
    documented = re.findall(r"^\| `(\w+\.\w+)` \| (.+?) \| (.+?) \|",
                            (ROOT / "docs/facts.md").read_text(), re.M)
    assert len(declared) == table.count("KEY(FACT_")
    assert sorted(declared) == sorted(documented)
