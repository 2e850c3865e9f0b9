"""Isaac Lab's four recorders, which sample the process that they live in."""

import subprocess
import sys
import time

import psutil
import pynvml
import pytest

from isaaclab_bench import recorders
from isaaclab_bench.recorders import CPUInfoRecorder, GPUInfoRecorder, MemoryInfoRecorder, VersionInfoRecorder
from tests.support.fake_nvml import GIB, Card, uuid_of
from tests.support.puppet import burn


def rows(recorder):
    return {row.name: row.value for row in recorder.get_data().measurements}


def metadata(recorder):
    return {row.name: row.data for row in recorder.get_data().metadata}


def test_the_public_names_are_isaac_labs():
    assert {getattr(recorders, name).__name__ for name in recorders.__all__} == {
        *(f"{kind}InfoRecorder" for kind in ("CPU", "GPU", "Memory", "Version")),
        *("BenchmarkMonitor", "MeasurementData", "MeasurementDataRecorder"),
    }


def test_runtime_data_is_empty_before_the_first_update(driver):
    driver(Card(0))
    assert CPUInfoRecorder().get_runtime_data() == {"cpu_utilization": {}}
    assert GPUInfoRecorder().get_runtime_data() == {"gpu_utilization": {}}
    assert MemoryInfoRecorder().get_runtime_data() == {"memory_utilization": {}}


@pytest.mark.parametrize(("cards", "updates"), [(0, 0), (0, 2), (1, 0)])
def test_gpu_peak_rows_are_there_without_a_gpu_or_a_sample(driver, cards, updates):
    if cards:
        driver(Card(0))
    recorder = GPUInfoRecorder()
    for _ in range(updates):
        recorder.update()
    assert rows(recorder) == {
        f"GPU {name} {part}": 0 for name in ("Memory Used", "Utilization") for part in ("n", "peak")
    }
    assert recorder.get_initial_data()["gpu_metadata"]["available"] is bool(cards)
    assert bool(metadata(recorder)) is bool(cards)


def test_memory_peak_rows_are_there_without_a_sample():
    found = rows(MemoryInfoRecorder())
    for kind in ("RSS", "VMS", "USS"):
        assert (found[f"System Memory {kind} peak"], found[f"System Memory {kind} n"]) == (0, 0)


def test_gpu_rows_have_isaac_labs_names_order_and_units(driver):
    driver(card := Card(0))
    recorder = GPUInfoRecorder()
    recorder.update()
    card.used, card.utilization = 2 * GIB, 30
    recorder.update()
    assert [(row.name, row.value, row.unit) for row in recorder.get_data().measurements] == [
        ("GPU Memory Used", 1.5, "GB"),
        ("GPU Memory Used std", 0.71, "GB"),
        ("GPU Memory Used n", 2, ""),
        ("GPU Memory Used peak", 2, "GB"),
        ("GPU Utilization", 20, "%"),
        ("GPU Utilization std", 14.14, "%"),
        ("GPU Utilization n", 2, ""),
        ("GPU Utilization peak", 30, "%"),
    ]
    (device,) = recorder.get_runtime_data()["gpu_utilization"]["devices"]
    assert (device["memory_used_peak_bytes"], device["utilization_mean_percent"]) == (2 * GIB, 20)


def test_gpu_rows_are_numbered_by_cuda_ordinal(driver, monkeypatch):
    driver(*map(Card, range(4)))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,2")
    recorder = GPUInfoRecorder()
    recorder.update()
    assert [rows(recorder)[f"GPU {ordinal} Memory Used"] for ordinal in (0, 1)] == [4, 3]


def test_once_cuda_starts_torch_settles_the_order_and_samples_stay_with_their_card(driver, torch_cuda):
    driver(Card(0), Card(1))
    recorder = GPUInfoRecorder()
    recorder.update()
    torch_cuda.uuids = [uuid_of(1), uuid_of(0)]
    recorder.update()
    assert (rows(recorder)["GPU 0 Memory Used"], rows(recorder)["GPU 0 Memory Used n"]) == (2, 2)
    found = metadata(recorder)
    assert (found["gpu_device_count"], found["gpu_current_device"], found["cuda_version"]) == (2, 1, "12.8")
    assert found["gpu_devices"]["0"] == {
        "name": "NVIDIA H100",
        "total_memory_gb": 80,
        "compute_capability": "9.0",
        "multi_processor_count": 132,
    }


def test_torchs_bytes_never_stand_in_for_a_failed_sample(driver, torch_cuda):
    driver(card := Card(0))
    torch_cuda.uuids = [card.uuid]
    recorder = GPUInfoRecorder()
    recorder.update()
    card.fail_memory(pynvml.NVML_ERROR_GPU_IS_LOST)
    recorder.update()
    found = rows(recorder)
    assert (found["GPU Memory Used"], found["GPU Memory Used n"], found["GPU Utilization n"]) == (1, 1, 2)


def test_gpus_that_cannot_be_recorded_are_warned_of(driver, torch_cuda, caplog):
    driver(Card(0, name=b"NVIDIA T4"), Card(1))
    recorder = GPUInfoRecorder()
    assert "models differ" in caplog.text
    torch_cuda.uuids = [uuid_of(7)]
    recorder.update()
    assert "cuda:0 is not recorded" in caplog.text


def test_no_recorder_makes_a_call_that_starts_cuda(driver, torch_cuda):
    driver(Card(0))
    for recorder in (CPUInfoRecorder(), GPUInfoRecorder(), MemoryInfoRecorder(), VersionInfoRecorder()):
        recorder.update()
        recorder.get_initial_data(), recorder.get_runtime_data(), recorder.get_data()
    assert set(torch_cuda.used) == {"is_initialized"}


def test_cpu_use_leaves_out_the_idle_time_before_the_first_update():
    recorder = CPUInfoRecorder()
    time.sleep(0.3)
    started, cpu_before = time.perf_counter(), time.process_time()
    recorder.update()
    burn(0.5)
    recorder.update()
    expected = 100 * (time.process_time() - cpu_before) / (time.perf_counter() - started)
    assert rows(recorder)["CPU Utilization"] == pytest.approx(expected, rel=0.2)
    assert rows(recorder)["CPU Utilization n"] == 2


def test_physical_cores_holds_the_logical_count_as_in_isaac_lab(monkeypatch):
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 16 if logical else 8)
    recorder = CPUInfoRecorder()
    assert metadata(recorder)["physical_cores"] == recorder.get_initial_data()["cpu_metadata"]["physical_cores"] == 16


def test_an_update_does_not_read_uss(monkeypatch):
    recorder = MemoryInfoRecorder()
    with monkeypatch.context() as patch:
        patch.setattr(psutil.Process, "memory_full_info", lambda process: pytest.fail("this stalls the loop"))
        recorder.update()
        recorder.update()
    found = rows(recorder)
    assert list(found)[:4] == [f"System Memory RSS{part}" for part in ("", " std", " peak", " n")]
    assert (found["System Memory RSS n"], found["System Memory USS n"]) == (2, 0 if psutil.MACOS else 1)


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS keeps no high-water mark")
def test_a_spike_between_updates_is_the_peak_and_torch_stays_unloaded(pytestconfig):
    # A new process, since this one's high-water mark is whatever earlier tests left.
    script = """
import sys
from isaaclab_bench.recorders import GPUInfoRecorder, MemoryInfoRecorder, VersionInfoRecorder
from tests.support.puppet import spike
GPUInfoRecorder().update(), VersionInfoRecorder()
recorder = MemoryInfoRecorder()
spike(96, 0.05)
recorder.update()
figures = recorder.get_runtime_data()["memory_utilization"]
print((figures["rss_peak"] - figures["rss_mean"]) / 2**20, "torch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath, text=True).split()
    assert float(printed[0]) == pytest.approx(96, abs=5)
    assert printed[1] == "False"
