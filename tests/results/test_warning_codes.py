import re
from pathlib import Path
from typing import get_args

import bench
from bench.results.warning_codes import WARNINGS, rank
from bench.store.summary import Notice
from bench.store.trial import Ending


def test_every_code_in_the_source_has_a_row():
    source = "".join(path.read_text("utf-8") for path in Path(bench.__file__).parent.rglob("*.py"))
    codes = {*re.findall(r'Notice\(\s*"(\w+)"', source), *get_args(Ending)}
    assert codes - {"done", "hopeless", "growing_stage", "growing_queue"} - WARNINGS.keys() == set()


def test_a_warning_that_invalidates_outranks_its_code():
    assert rank(Notice("unscored", "")) == "decision"
    assert rank(Notice("unscored", "", invalidates=True)) == "invalid"
