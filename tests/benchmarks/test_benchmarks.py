import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("the benchmarks read /proc", allow_module_level=True)

from benchmarks.installations import Times, Work, time_each
from benchmarks.table import MemoryRow, Row, print_rows


def test_the_table_gives_each_ratio_and_names_the_goals_that_were_missed(capsys):
    slow, fast = Times(0.03, 0.06), Times(0.02, 0.03)
    rows = [
        Row("met", slow, fast).faster(1.4),
        Row("short", slow, fast).faster(1.6),
        Row("within", fast, slow).at_most(1.6),
        Row("over", fast, slow).at_most(1.4),
        MemoryRow("small", 200e6, 210e6, allowed=300e6),
        MemoryRow("large", 200e6, 310e6, allowed=300e6),
    ]
    print_rows({"all": rows})
    table, _, missed = capsys.readouterr().out.partition("Goals missed:")
    assert "| met | 20.0 ms | 0.1.0: 30.0 ms | 1.50 times as fast | 2.00 times as fast |" in table
    assert "| over | 30.0 ms | 0.1.0: 20.0 ms | 1.50 times as long | 2.00 times as long |" in table
    assert re.findall(r"^    (\w+):", missed, re.MULTILINE) == ["short", "over", "large"]


@pytest.mark.parametrize("count", [3, 20, 23])
def test_every_item_is_given_once_to_each_work(count):
    first, second = [], []
    time_each([Work(first.append), Work(second.append)], range(count))
    assert first == second == list(range(count))


def test_the_largest_benchmark_runs_at_toy_size_and_leaves_the_configured_data_alone(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", "--toy", "million", "batching", "index", "misses"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"IRISMATCH_DATABASE_URL": f"sqlite:///{tmp_path}/real.db"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"HTTP at 300: identify +\d", done.stdout)
    assert re.search(r"those that exact scores match +\d+, [1-9]", done.stdout)
    assert re.search(r"differ from exact scores +0 ", done.stdout)
    assert re.search(r"mates missed among 300, other +0 of [1-9]", done.stdout)
    assert list(tmp_path.iterdir()) == []
