"""The same script and the same run under Isaac Lab's package and under ours."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.flat_files import files_in, outline

pytestmark = pytest.mark.isaaclab

THEIRS, OURS = PACKAGES = ("isaaclab.benchmark", "isaaclab_bench")
SCRIPT = Path(__file__).parents[1] / "support" / "producer_script.py"

# All that our files hold beyond Isaac Lab's.
PEAKS_THAT_IT_LACKS = r"GPU (Memory Used|Utilization) (peak|n)'"
DROPPED_BY_IT = {"omniperf": r"'(correct|parts)'", "osmo": r"'(correct|parts|(spread|real)_(mean|std|n))'"}
# It takes the repository around its virtual environment, which is ours, for its own checkout.
WRONG_CHECKOUT = r"version_info( |', ')dev'|^(commit|branch): "


def without_checkout(rows):
    return [row for row in rows if not re.search(WRONG_CHECKOUT, str(row))]


def run(*arguments, folder):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_same_flat_files(theirs, ours):
    assert list(ours) == list(theirs)
    for name in (name for name in theirs if not name.endswith("_schema")):
        added = [PEAKS_THAT_IT_LACKS, *(pattern for key, pattern in DROPPED_BY_IT.items() if key in name)]
        expected = without_checkout(outline(theirs[name]))
        found = [row for row in outline(ours[name]) if row in expected or not re.search("|".join(added), str(row))]
        assert found == expected, name


def keys_of(data, above=""):
    if not isinstance(data, dict):
        return []
    return [key for name, value in data.items() for key in (f"{above}/{name}", *keys_of(value, f"{above}/{name}"))]


def box_labels(printed):
    return [re.sub(r"\d[-\d.:Te]*", "N", line).strip("| ") for line in printed.splitlines() if line.startswith("| ")]


def test_one_producer_script_gives_the_same_files(tmp_path):
    printed = {package: run(SCRIPT, package, package, folder=tmp_path) for package in PACKAGES}
    for producer, count in (("custom", 10), ("methods", 9), ("latency", 1)):
        theirs, ours = (files_in(tmp_path / package / producer) for package in PACKAGES)
        assert len(theirs) == count
        assert_same_flat_files(theirs, ours)
    theirs, ours = (files_in(tmp_path / package / "custom") for package in PACKAGES)
    assert ours["custom_schema"] == theirs["custom_schema"]
    assert ours["custom_json"][1:3] == theirs["custom_json"][1:3]
    paths = re.findall("^path: (.*)", printed[OURS], re.MULTILINE)
    assert sorted(tmp_path / path for path in paths) == sorted((tmp_path / OURS).glob("*/*"))
    assert [line for line in box_labels(printed[OURS]) if line != "correct: True"] == without_checkout(
        box_labels(printed[THEIRS])
    )


@pytest.mark.thorough
def test_a_runtime_benchmark_gives_the_same_files(tmp_path):
    # Long enough for two CPU samples, without which we write no deviation.
    task = ("--task", "Isaac-Cartpole-Direct", "--num_envs", 16, "--num_steps", 200, "--warmup_steps", 2)
    for package in PACKAGES:
        output = ("--benchmark_formatter", "schema,json,osmo,omniperf,summary", "--output_path", package)
        script = f"from {package} import run_benchmark_cli; run_benchmark_cli()"
        run("-c", script, "runtime", *task, "--device", "cpu", *output, folder=tmp_path)
    theirs, ours = (files_in(tmp_path / package) for package in PACKAGES)
    assert len(theirs) == 9
    assert_same_flat_files(theirs, ours)
    their_keys, our_keys = (
        keys_of(files["benchmark_runtime_Isaac-Cartpole-Direct_schema"]) for files in (theirs, ours)
    )
    # Without a GPU, Isaac Lab lists one all the same.
    expected = [key for key in their_keys if key in our_keys or not key.startswith("/resources/devices/")]
    assert [key for key in our_keys if not key.startswith("/evidence")] == expected
