"""Which card's figures a CUDA ordinal gets."""

import pynvml
import pytest

from tests.support.fake_nvml import GIB, Card, uuid_of


def uuids(usage):
    return [gpu.uuid for gpu in usage.gpus]


@pytest.mark.parametrize(
    ("variable", "numbers"),
    [
        ("2,3", [2, 3]),
        ("1,0", [1, 0]),
        (" 3, 1", [3, 1]),
        (f"{uuid_of(2)},{uuid_of(3)}", [2, 3]),
        (f"{uuid_of(1)},{uuid_of(0)}", [1, 0]),
        ("GPU-333,GPU-1", [3, 1]),
        ("2,-1,3", [2]),
        ("1,7,0", [1]),
    ],
)
def test_visible_devices_choose_and_order_the_cards(driver, measure, monkeypatch, variable, numbers):
    driver(*map(Card, range(4)))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    usage = measure("cuda:0")
    assert uuids(usage) == [uuid_of(number) for number in numbers]
    assert usage.resources.gpu_mem_gb.mean == numbers[0] + 1
    assert usage.resources.gpu_util_pct.mean == 10 * (numbers[0] + 1)
    by_ordinal = {key: gpu.mem_gb.mean for key, gpu in usage.resources.devices.items()}
    assert by_ordinal == {str(ordinal): number + 1 for ordinal, number in enumerate(numbers)}


def test_the_run_gets_the_figures_of_its_own_ordinal(driver, measure, monkeypatch):
    driver(Card(0), Card(1))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,0")
    assert measure("cuda:1").resources.gpu_mem_gb.mean == 1


@pytest.mark.parametrize("variable", ["", "-1", "GPU-"])
def test_a_variable_that_names_no_single_card_hides_all(driver, measure, monkeypatch, variable):
    driver(Card(0), Card(1))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", variable)
    usage = measure()
    assert (usage.hardware.gpu_devices, usage.resources.devices) == ([], {})


def test_indices_follow_the_bus_and_not_nvml(driver, measure, monkeypatch):
    driver(Card(0, bus=0x81), Card(1, bus=0x17))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert uuids(measure("cuda:0")) == [uuid_of(1)]


def test_the_workers_uuids_overrule_the_environment(driver, measure, monkeypatch):
    driver(Card(0), Card(1))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    usage = measure("cuda:0", [uuid_of(1), uuid_of(0)])
    assert uuids(usage) == [uuid_of(1), uuid_of(0)]
    assert usage.resources.gpu_mem_gb.mean == 2


def test_the_order_of_unlike_cards_is_not_guessed(driver, measure, monkeypatch):
    driver(Card(0, name=b"NVIDIA T4"), Card(1))
    usage = measure("cuda:0")
    assert usage.gpus == []
    assert "models differ" in usage.unmeasured["/hardware/gpu_devices"]
    assert "models differ" in usage.unmeasured["/resources/gpu_mem_gb"]
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert uuids(measure("cuda:0")) == [uuid_of(0), uuid_of(1)]


def test_an_unreadable_card_does_not_shift_the_others(driver, measure):
    driver(Card(0, errors={"UUID": pynvml.NVML_ERROR_GPU_IS_LOST}), Card(1))
    assert "GpuIsLost" in measure("cuda:0").unmeasured["/resources/gpu_mem_gb"]
    usage = measure("cuda:1", [uuid_of(0), uuid_of(1)])
    assert usage.resources.gpu_mem_gb.mean == 2
    assert {"/resources/devices/0/mem_gb", "/hardware/gpu_devices/0/mem_gb"} <= usage.unmeasured.keys()


def test_a_card_is_described(driver, measure):
    driver(Card(0))
    usage = measure("cuda")
    (device,), (figures,) = usage.hardware.gpu_devices, usage.gpus
    assert (device.name, device.mem_gb, device.compute_cap) == ("NVIDIA H100", 80, "9.0")
    assert (figures.driver_version, figures.cuda_version, figures.mig) == ("580.65.06", "12.8", False)


def test_a_name_that_is_not_text_costs_only_the_name(driver, measure):
    driver(Card(0, name=b"\xf8\x95"))
    usage = measure("cuda:0")
    assert (usage.hardware.gpu_devices[0].name, usage.resources.gpu_mem_gb.mean) == ("unknown", 1)


def test_a_cpu_run_is_not_given_a_cards_figures(driver, measure):
    driver(Card(0))
    usage = measure("cpu")
    assert usage.resources.gpu_mem_gb.mean == 0
    assert "not a CUDA device" in usage.unmeasured["/resources/gpu_mem_gb"]
    assert usage.resources.devices["0"].mem_gb.mean == 1


def test_a_watch_makes_no_call_that_starts_cuda(driver, torch_cuda, measure):
    driver(Card(0))
    measure("cpu")
    assert set(torch_cuda.used) <= {"is_initialized"}


def test_no_gpu_gives_no_devices_and_no_figures(measure):
    usage = measure()
    assert (usage.hardware.gpu_devices, usage.resources.devices, usage.gpus) == ([], {}, [])
    assert "LibraryNotFound" in usage.unmeasured["/resources/gpu_mem_gb"]
    assert "LibraryNotFound" in usage.unmeasured["/resources/gpu_util_pct"]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (pynvml.NVML_ERROR_DRIVER_NOT_LOADED, "DriverNotLoaded"),
        (pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, "LibRmVersionMismatch"),
    ],
)
def test_cuda_without_nvml_lists_the_device_and_says_why_it_has_no_figures(driver, measure, code, name):
    driver(Card(0), init_error=code)
    usage = measure("cuda:0", [uuid_of(0)])
    assert uuids(usage) == [uuid_of(0)]
    assert name in usage.unmeasured["/resources/gpu_mem_gb"]


def partitioned(*numbers):
    return Card(0, instances=[Card(number, total=10 * GIB) for number in numbers])


@pytest.mark.parametrize(
    "from_torch", [[], [uuid_of(0)], [uuid_of(6)], [uuid_of(6, "MIG")]], ids=["none", "board", "bare", "instance"]
)
def test_mig_gives_the_instances_memory_and_no_utilization(driver, measure, monkeypatch, from_torch):
    driver(partitioned(5, 6))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", uuid_of(6, "MIG"))
    usage = measure("cuda:0", from_torch)
    assert [(gpu.uuid, gpu.mig, gpu.util_peak_pct) for gpu in usage.gpus] == [(uuid_of(6, "MIG"), True, None)]
    assert [(gpu.mem_gb, gpu.compute_cap) for gpu in usage.hardware.gpu_devices] == [(10, "9.0")]
    assert usage.resources.gpu_mem_gb.mean == 7
    assert "MIG" in usage.unmeasured["/resources/gpu_util_pct"]


@pytest.mark.parametrize("from_torch", [[], [uuid_of(0)]], ids=["none", "board"])
def test_an_unnamed_mig_instance_is_read_only_if_it_is_the_only_one(driver, measure, from_torch):
    driver(partitioned(5))
    assert measure("cuda:0", from_torch).resources.gpu_mem_gb.mean == 6
    driver(partitioned(5, 6))
    assert "MIG" in measure("cuda:0", from_torch).unmeasured["/resources/gpu_mem_gb"]
