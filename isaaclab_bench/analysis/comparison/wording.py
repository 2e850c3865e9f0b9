"""A comparison in words: for a terminal, as Markdown for a pull request, and as JUnit XML for a CI system."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.comparison.verdicts import Comparison, MetricComparison, WorkloadComparison
from isaaclab_bench.schema.metrics import METRICS

COLUMNS = ("Metric", "Baseline", "Candidate", "Ratio", "Interval", "Runs", "Verdict", "Note")
FIGURE_COLUMNS = (1, 2, 3, 4, 5)


def format_verdict(verdict: str) -> str:
    return verdict.replace("_", " ")


def headline(comparison: Comparison) -> str:
    counts = Counter(each.verdict for each in comparison.workloads)
    tally = ", ".join(f"{count} {format_verdict(verdict)}" for verdict, count in counts.items())
    detail = f" ({plural(len(comparison.workloads), 'workload')}: {tally})" if len(comparison.workloads) > 1 else ""
    return (
        "failed: runs are missing or did not complete" if comparison.failures else format_verdict(comparison.verdict)
    ) + detail


def method(comparison: Comparison) -> str:
    return (
        f"Ratios are candidate over baseline, with {comparison.confidence * 100:.5g}% intervals. "
        "Means are geometric, except of what can be 0 or less. A verdict in brackets does not count."
    )


def _ratio(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}" if abs(value) < 1000 else f"{value:.2g}"


def metric_row(metric: MetricComparison) -> tuple[str, ...]:
    verdict = (
        f"{format_verdict(metric.verdict)} at {metric.threshold * 100:g}%"
        if metric.ratio is not None
        else format_verdict(metric.verdict)
    )
    return (
        metric.label,
        quantity(metric.baseline, metric.unit),
        quantity(metric.candidate, metric.unit),
        _ratio(metric.ratio),
        "n/a" if metric.low is None else f"{_ratio(metric.low)} to {_ratio(metric.high)}",
        f"{metric.baseline_runs}, {metric.candidate_runs}",
        verdict if metric.decides else f"({verdict})",
        metric.note if metric.decides or metric.ratio is None else "",
    )


def remarks(workload: WorkloadComparison) -> Iterator[str]:
    word = "differs on purpose" if workload.metrics else "differs"
    yield from (f"{word}: {difference}" for difference in workload.differences)
    yield from (f"version: {difference}" for difference in workload.versions)
    yield from workload.notes


def _code(text: str) -> str:
    """Make text from a file a code span. In one, no markup, link, mention or emoji takes effect."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def _table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _markdown_lines(comparison: Comparison) -> Iterator[str]:
    yield f"## Benchmark: {headline(comparison)}\n"
    if lines := [f"- **Failed:** {_code(line)}" for line in comparison.failures] + [
        f"- {_code(line)}" for line in comparison.notes
    ]:
        yield from (*lines, "")
    for workload in comparison.workloads:
        yield f"### {_code(workload.title)}: {format_verdict(workload.verdict)}\n"
        if workload.metrics:
            yield _table_row(COLUMNS)
            yield _table_row("---:" if index in FIGURE_COLUMNS else "---" for index in range(len(COLUMNS)))
            for metric in workload.metrics:
                label, *cells = metric_row(metric)
                is_from_a_file = metric.name not in METRICS
                yield _table_row([_code(label).replace("|", "\\|") if is_from_a_file else label, *cells])
            yield ""
        if lines := [f"- {_code(line)}" for line in remarks(workload)]:
            yield from (*lines, "")
    yield method(comparison)


def markdown(comparison: Comparison) -> str:
    return "\n".join(_markdown_lines(comparison)) + "\n"


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "?", printable(text))


def _details(workload: WorkloadComparison) -> str:
    rows = (
        ", ".join(f"{name}: {cell}" for name, cell in zip(COLUMNS, metric_row(each), strict=True) if cell)
        for each in workload.metrics
    )
    return "\n".join(map(_xml_text, (*rows, *remarks(workload))))


def junit(comparison: Comparison, tolerated: Iterable[str] = ()) -> str:
    """Return a case for each workload. One without a verdict is an error, or is skipped if that is `tolerated`."""
    tags = {"regression": "failure", "inconclusive": "error", "not_comparable": "error"} | dict.fromkeys(
        tolerated, "skipped"
    )
    cases = [
        (each.title, tags.get(each.verdict), format_verdict(each.verdict), _details(each))
        for each in comparison.workloads
    ]
    cases += [(line, "failure", line, "") for line in comparison.failures]
    if not cases:
        cases.append(("comparison", tags[comparison.verdict], " ".join(comparison.notes), ""))
    counts = {
        key: str(sum(case[1] == tag for case in cases))
        for key, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped"))
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", {"name": "isaaclab-bench", "tests": str(len(cases)), **counts})
    for name, tag, message, details in cases:
        case = ElementTree.SubElement(suite, "testcase", classname="isaaclab-bench", name=_xml_text(name))
        if tag:
            ElementTree.SubElement(case, tag, message=_xml_text(message)).text = details
        else:
            ElementTree.SubElement(case, "system-out").text = details
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"
