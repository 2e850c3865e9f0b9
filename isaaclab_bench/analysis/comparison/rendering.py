"""A comparison laid out: for a terminal, as Markdown for a pull request, and as JUnit XML for a CI system."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from xml.etree import ElementTree

from isaaclab_bench._table import table
from isaaclab_bench._text import printable
from isaaclab_bench.analysis.comparison import wording
from isaaclab_bench.analysis.comparison.verdicts import Comparison, WorkloadComparison
from isaaclab_bench.analysis.comparison.wording import COLUMNS, format_verdict, metric_row, remarks
from isaaclab_bench.analysis.markdown import cell, code, markdown_table
from isaaclab_bench.schema.metrics import METRICS


def _text_lines(comparison: Comparison, tolerated: Collection[str], details: bool, width: int | None) -> Iterator[str]:
    yield printable(wording.answer(comparison, tolerated))
    if comparison.workloads:
        columns, rows = wording.summary(comparison)
        yield table(rows, headers=columns, right=wording.SUMMARY_FIGURE_COLUMNS, width=width)
    for workload in wording.worst_first(comparison) if details else ():
        yield f"\n{printable(workload.title)}: {format_verdict(workload.verdict)}"
        if workload.metrics:
            yield table(map(metric_row, workload.metrics), headers=COLUMNS, right=wording.FIGURE_COLUMNS, width=width)
        yield from (f"  {printable(line)}" for line in remarks(workload))
    if details and any(workload.metrics for workload in comparison.workloads):
        yield f"\n{wording.method(comparison)}"
    notes = [*(() if details else wording.shared_remarks(comparison)), *comparison.notes]
    yield from (f"note: {printable(line)}" for line in notes)
    yield from (f"FAILED: {printable(line)}" for line in comparison.failures)
    if comparison.advice:
        yield f"Advice: {printable(comparison.advice)}"
    yield f"Verdict: {wording.tally(comparison)}"


def plain_text(
    comparison: Comparison, tolerated: Collection[str] = (), *, details: bool = False, width: int | None = None
) -> str:
    return "\n".join(_text_lines(comparison, tolerated, details, width))


def _markdown_details(workload: WorkloadComparison) -> Iterator[str]:
    yield f"### {code(workload.title)}: {format_verdict(workload.verdict)}\n"
    if workload.metrics:
        rows = (
            [each.label if each.name in METRICS else cell(each.label), *metric_row(each)[1:]]
            for each in workload.metrics
        )
        yield from markdown_table(COLUMNS, wording.FIGURE_COLUMNS, rows)
    if lines := [f"- {code(line)}" for line in remarks(workload)]:
        yield from (*lines, "")


def _markdown_lines(comparison: Comparison, tolerated: Collection[str], sections: Iterable[str]) -> Iterator[str]:
    yield f"## Benchmark {wording.answer(comparison, tolerated, quote=code)}\n"
    if comparison.workloads:
        columns, rows = wording.summary(comparison, quote=cell)
        yield from markdown_table(columns, wording.SUMMARY_FIGURE_COLUMNS, rows)
    lines = [f"- **Failed:** {code(line)}" for line in comparison.failures]
    lines += [f"- **Advice:** {code(comparison.advice)}"] if comparison.advice else []
    lines += [f"- {code(line)}" for line in (*wording.shared_remarks(comparison), *comparison.notes)]
    yield from (*lines, "") if lines else ()
    yield from sections
    if comparison.workloads:
        yield "<details><summary>Details</summary>\n"
        for workload in wording.worst_first(comparison):
            yield from _markdown_details(workload)
        yield f"{wording.method(comparison)}\n\n</details>"


def markdown(comparison: Comparison, tolerated: Collection[str] = (), sections: Iterable[str] = ()) -> str:
    """`sections` are Markdown, and come before the details."""
    return "\n".join(_markdown_lines(comparison, tolerated, sections)) + "\n"


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "?", printable(text))


def _details(workload: WorkloadComparison) -> str:
    rows = (
        ", ".join(f"{name}: {text}" for name, text in zip(COLUMNS, metric_row(each), strict=True) if text)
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
