import json
from pathlib import Path

import pytest

from tests.support.node import validate_with_ajv


@pytest.mark.slow
@pytest.mark.parametrize("task", ["CartPole-v1", "Bench-Cartpole-v0"])
def test_strict_ajv_accepts_a_real_bundle_and_rejects_a_broken_one(bench, task):
    assert bench("runtime", "--task", task, "--num_envs", 256, "--device", "cpu", "--output_path", "out").code == 0
    (path,) = Path("out").iterdir()
    assert validate_with_ajv(path).returncode == 0
    data = json.loads(path.read_text())
    data["runtime"]["total_fps"]["std"] = -1
    path.write_text(json.dumps(data))
    broken = validate_with_ajv(path)
    assert broken.returncode == 1
    assert "/runtime/total_fps/std" in broken.stdout
