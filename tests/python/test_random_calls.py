"""No sequence of calls crashes the process, with garbage collection and threads."""

from pathlib import Path

import pytest

CALLS = 8000


@pytest.mark.parametrize(("seed", "threads"), [(1, 1), (2, 4)])
def test_random_calls(python, seed, threads):
    output = python(Path(__file__).with_name("random_calls.py"), str(seed), str(CALLS // threads), str(threads))
    successes, ops_left = map(int, output.split())
    assert successes > CALLS // 5
    assert ops_left == 0
