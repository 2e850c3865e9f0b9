"""The size of a report of 10,000 bundles in 100 workloads, and how soon Chromium shows its first screen."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

import isaaclab_bench as bench
from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, run
from benchmarks.scale import write_another_run

BUNDLES, WORKLOADS, ROUNDS = 10_000, 100, 5

_REQUESTS: dict[str, bench.BenchmarkRequest] = {
    "runtime": bench.BenchmarkRuntimeRequest("CartPole-v1", num_steps=20_000),
    "training": bench.BenchmarkTrainingRequest("rsl_rl", "Bench-Cartpole-v0", num_envs=64, max_iterations=200),
}
# The script has run when the document is loaded, and a frame has been painted when the next one begins.
_READY = """() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(
    [performance.getEntriesByName("first-contentful-paint")[0].startTime, performance.now()]))))"""


def _seconds_to_show(page: Path) -> tuple[float, float]:
    """Return the median times until the first paint, and until the whole page is loaded and answers."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if program is None:
        raise RuntimeError("Install Chromium, or set CHROMIUM to its program.")
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        for _ in range(ROUNDS):
            tab = browser.new_page(offline=True, viewport={"width": 1440, "height": 900})
            tab.goto(page.resolve().as_uri())
            times.append(tab.evaluate(_READY))
            tab.close()
    painted, ready = (statistics.median(each) / 1000 for each in zip(*times, strict=True))
    return painted, ready


def figures(device: str) -> Iterator[Figure]:
    for kind, request in _REQUESTS.items():
        template = json.loads(bench.run_benchmark(request).output_paths[0].read_text(encoding="utf-8"))
        for number in range(BUNDLES):
            commit = hashlib.sha256(str(number // WORKLOADS).encode()).hexdigest()[:40]
            template["evidence"]["task_repository"] = {"commit": commit}
            write_another_run(template, number, Path(f"{kind}/{number}.json"), WORKLOADS)
        page = Path(f"{kind}.html")
        written = run(*COMMAND, "report", kind, "--output", page)
        name = f"{BUNDLES:,} {kind} bundles in {WORKLOADS} workloads"
        yield Figure(
            f"{name}, the page", page.stat().st_size / 1e6, "MB", 10, detail=f"written in {written.seconds:.0f} s"
        )
        painted, ready = _seconds_to_show(page)
        yield Figure(f"{name}, first screen", painted, "s", 1, detail=f"the whole page is ready after {ready:.2f} s")
