"""A comparison as Markdown for a pull request, and as JUnit XML for a CI system."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from isaaclab_bench._text import printable
from isaaclab_bench.analysis.verdicts import Comparison, WorkloadComparison
from isaaclab_bench.analysis.wording import COLUMNS, FIGURE_COLUMNS, headline, method, metric_row, remarks, spoken


def _code(text: str) -> str:
    """Text from a file, as a code span: in one, no markup, link, mention or emoji takes effect."""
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
        yield f"### {_code(workload.title)}: {spoken(workload.verdict)}\n"
        if workload.metrics:
            yield _table_row(COLUMNS)
            yield _table_row("---:" if index in FIGURE_COLUMNS else "---" for index in range(len(COLUMNS)))
            for metric in workload.metrics:
                label, *cells = metric_row(metric)
                is_from_a_file = metric.name.startswith("phase_")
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
    """A case for each workload. One without a verdict is an error, or is skipped if that verdict is `tolerated`."""
    tags = {"regression": "failure", "inconclusive": "error", "not_comparable": "error"} | dict.fromkeys(
        tolerated, "skipped"
    )
    cases = [
        (each.title, tags.get(each.verdict), spoken(each.verdict), _details(each)) for each in comparison.workloads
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
