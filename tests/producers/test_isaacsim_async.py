"""`BaseIsaacBenchmarkAsync` without Kit."""

import asyncio
import json
import tempfile
import unittest

import pytest

import isaaclab_bench
from tests.producers.isaacsim_support import only_file, write_stage

pytestmark = pytest.mark.filterwarnings("error")  # A coroutine that nobody awaited only warns.


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def faults(case):
    result = unittest.TestResult()
    case.run(result)
    return "".join(text for _, text in result.errors + result.failures)


def test_a_case_written_for_kit_runs_under_unittest(tmp_path):
    path = str(write_stage(tmp_path))

    class Case(isaaclab_bench.BaseIsaacBenchmarkAsync):
        async def setUp(self):
            await super().setUp()

        async def test_scene(self):
            await self.set_phase("loading")
            await self.fully_load_stage(path)
            await self.store_measurements()
            assert self.stage.GetPrimAtPath("/World/Robot/Arm")
            await self.set_phase("benchmark", warmup_frames=30)
            await self.store_measurements()

        async def tearDown(self):
            await super().tearDown()

    case = Case("test_scene")
    assert isinstance(case, unittest.IsolatedAsyncioTestCase)
    assert faults(case) == ""
    case = Case("test_scene")
    case.debug()
    for name in "metrics_test_scene.json", "metrics_test_scene.2.json":
        loading, benchmark = json.loads((tmp_path / name).read_text())
        assert loading["measurements"][0]["name"] == "test_scene loading Runtime"
        assert benchmark["phase_name"] == "benchmark"


@pytest.mark.parametrize("is_async", [False, True])
def test_fixtures_and_frames_run_in_order_on_one_loop(is_async):
    calls, loops = [], set()

    def note(call="frame"):
        calls.append(call)
        loops.add(asyncio.get_running_loop())

    async def update():
        note()

    class Case(isaaclab_bench.BaseIsaacBenchmarkAsync):
        async def setUp(self):
            note("setUp")
            await super().setUp("OmniPerfKPIFile", update=update if is_async else note)

        async def asyncSetUp(self):
            note("asyncSetUp")

        async def test_frames(self):
            assert not asyncio.get_running_loop().get_debug()
            await self.run_warmup(2)
            await self.set_phase("p", warmup_frames=1)
            await self.run_frames(4)
            await self.store_measurements()
            await self.store_custom_measurement("p", isaaclab_bench.SingleMeasurement("x", 5, ""))

        async def asyncTearDown(self):
            note("asyncTearDown")

        async def tearDown(self):
            note("tearDown")
            await super().tearDown()

    case = Case("test_frames")
    assert faults(case) == ""
    assert calls == ["setUp", "asyncSetUp", *["frame"] * 7, "asyncTearDown", "tearDown"]
    assert len(loops) == 1
    phase = only_file(case)["p"]
    assert (phase["Num App Updates"], phase["x"]) == (3, 5)


def test_a_failing_test_fails_and_keeps_its_marked_phase():
    class Case(isaaclab_bench.BaseIsaacBenchmarkAsync):
        async def test_missing(self):
            await self.set_phase("loading")
            await self.fully_load_stage("absent.usd")

    case = Case("test_missing")
    assert "Cannot load the stage absent.usd" in faults(case)
    (phase,) = only_file(case)
    assert "absent.usd" in phase["metadata"][-2]["data"]


def test_a_set_up_that_skips_ours_is_named():
    class Case(isaaclab_bench.BaseIsaacBenchmarkAsync):
        def setUp(self):
            pass

        async def test_phase(self):
            await self.set_phase("p")

    assert "await super().setUp()" in faults(Case("test_phase"))


class TestUnderPytest(isaaclab_bench.BaseIsaacBenchmarkAsync):
    async def test_the_benchmark_is_named_after_the_method(self):
        assert self.benchmark_name == "test_the_benchmark_is_named_after_the_method"
