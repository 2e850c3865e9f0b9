"""A metric is one row, and a number in `extra` can be one too."""

from pathlib import Path

import pytest

from isaaclab_bench import UsageError, compare, to_records, write_report
from isaaclab_bench.schema.metrics import METRICS, Metric
from tests.support.runs import around, runs, saved


def with_extra(key, value):
    return [runs([fps], {"/extra": {key: each}})[0] for fps, each in zip(around(1000), around(value), strict=True)]


def test_a_new_row_is_shown_compared_exported_and_reported(bench, monkeypatch):
    row = Metric("p90_s", "Step time, p90", "s", "/evidence/steps/p90_s", better="lower")
    monkeypatch.setitem(METRICS, row.name, row)
    old, new = (runs(around(1000), {"/evidence/steps/p90_s": seconds}) for seconds in (1.0, 2.0))
    assert "Step time, p90" in bench("show", saved("new", new)).out
    assert [compare(old, new, metrics=metrics).verdict for metrics in ((), ["p90_s"])] == ["unchanged", "regression"]
    assert to_records(new)[0]["p90_s"] == 2.0
    assert bench("convert", "new", "--to", "csv", "--output_path", "csv").code == 0
    assert ",p90_s,s,5,2.0," in Path("csv/summary.csv").read_text()
    assert row.label in write_report(new, "report.html").path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("key", "asked", "verdict"),
    [
        ("contacts", "extra.contacts:lower", "regression"),
        ("contacts", "extra.contacts:higher", "improvement"),
        ("solve_ms", "extra.solve_ms", "regression"),
        ("solve_ms", "extra.solve_ms:higher", "improvement"),
        ("items_per_s", "extra.items_per_s", "improvement"),
        ("a/b.c_s", "extra.a/b.c_s", "regression"),
    ],
)
def test_a_number_in_extra_can_decide(key, asked, verdict):
    old, new = with_extra(key, 10.0), with_extra(key, 12.0)
    found = compare(old, new, metrics=[asked])
    metric = found.workloads[0].metrics[-1]
    assert (found.verdict, metric.name, metric.ratio) == (verdict, f"extra.{key}", pytest.approx(1.2))
    assert compare(old, new).verdict == compare(old, new, metrics={asked: 0.5}).verdict == "unchanged"


def test_the_command_takes_it_and_keeps_its_key_as_text(bench):
    sides = [saved(side, with_extra("[x](y)|", value)) for side, value in (("old", 10.0), ("new", 12.0))]
    outcome = bench("compare", *sides, "--metric", "extra.[x](y)|:lower=0.1", "--markdown", "-")
    assert outcome.code == 1
    assert "| ` extra.[x](y)\\| ` | 10 | 12 | +20.0% |" in outcome.out


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ("extra.contacts", "extra.contacts:higher or extra.contacts:lower"),
        ("extra.contcts:lower", "No run has a number at extra.contcts. Did you mean extra.contacts"),
        ("iterations", "There is no metric 'iterations'"),
    ],
)
def test_what_would_pass_for_the_wrong_reason_is_refused(asked, words):
    with pytest.raises(UsageError, match=words):
        compare(with_extra("contacts", 1.0), with_extra("contacts", 1.0), metrics=[asked])


@pytest.mark.parametrize("value", ["12", True, 10**400])
def test_what_is_no_usable_number_is_not_measured(value):
    found = compare(
        with_extra("solve_ms", 10.0), runs(around(1000), {"/extra": {"solve_ms": value}}), metrics=["extra.solve_ms"]
    )
    assert found.workloads[0].metrics[-1].note == "not measured in the candidate"


def test_a_startup_phase_can_decide():
    old, new = (runs(around(1000), {"/runtime/startup_time_s/first_step": seconds}) for seconds in (1.0, 2.0))
    assert compare(old, new, metrics=["phase_first_step_s"]).verdict == "regression"
    with pytest.raises(UsageError, match="Did you mean phase_first_step_s"):
        compare(old, new, metrics=["phase_frist_step_s"])


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [(0, 0, "unchanged"), (0, 5, "not_comparable"), (1, None, "not_comparable"), (100, 101, "regression")],
)
def test_a_gate_on_a_count_never_passes_by_default(old, new, verdict):
    sides = (runs(around(1000), {"/extra": None if count is None else {"calls": count}}) for count in (old, new))
    assert compare(*sides, metrics={"extra.calls:lower": 0.01}).verdict == verdict
