"""Print how throughput grows with the number of environments. Usage: python scaling.py [TASK]"""

import sys
from pathlib import Path

from isaaclab_bench import BenchmarkOutputConfig, BenchmarkRuntimeRequest, run_runtime_benchmark

task = sys.argv[1] if len(sys.argv) > 1 else "CartPole-v1"
output = BenchmarkOutputConfig(Path("out/scaling"))

for num_envs in (16, 256, 4096):
    bundle = run_runtime_benchmark(BenchmarkRuntimeRequest(task, num_envs, num_steps=200, output=output)).bundle
    print(f"{num_envs:>5} envs: {bundle.runtime.total_fps.mean:>12,.0f} frames/s")
