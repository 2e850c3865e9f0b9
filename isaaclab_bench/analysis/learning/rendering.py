"""A comparison of learning as text, Markdown and LaTeX, and its curves as CSV."""

from __future__ import annotations

import math
import textwrap
import unicodedata
from collections.abc import Callable, Iterator
from itertools import zip_longest

from isaaclab_bench._table import table
from isaaclab_bench._text import printable, quantity
from isaaclab_bench.analysis.exports.tables import Record, csv_text
from isaaclab_bench.analysis.learning.courses import Course
from isaaclab_bench.analysis.learning.estimates import LEVEL
from isaaclab_bench.analysis.learning.groups import Tables, spelt
from isaaclab_bench.analysis.learning.result import LearningComparison, LearningEstimate, LearningRow, LearningTable
from isaaclab_bench.analysis.learning.wording import goal_words, listed
from isaaclab_bench.analysis.markdown import cell, code, markdown_table, prose

_CURVES = ("frames", "seconds", "episodes", "return", "recent_return", "episode_length", "success_rate")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*-`"}  # Bare, they would be read by the \\ before them, or form ligatures.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}"}
)


def _frames(value: float) -> str:
    return f"{value:,.0f}"


def _return(value: float) -> str:
    """Returns near a task's ceiling differ in their fourth digit."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _estimate(estimate: LearningEstimate | None, form: Callable[[float], str]) -> str:
    if estimate is None:
        return "n/a"
    if estimate.value is not None:
        value = form(estimate.value)
    else:
        value = "never" if estimate.more_than is None else f"> {form(estimate.more_than)}"
    if estimate.low is None or estimate.value is None:
        return value
    return f"{value} [{form(estimate.low)}, {'open' if estimate.high is None else form(estimate.high)}]"


def _has_times(result: LearningTable) -> bool:
    return any(row.frames for row in result.rows)


def _reference(result: LearningTable) -> LearningRow | None:
    return next((row for row in result.rows if row.improvement_over), None)


def _grid(result: LearningTable) -> tuple[list[str], list[list[str]]]:
    reference = _reference(result)

    def improvement(row: LearningRow) -> str:
        assert reference is not None
        return "-" if row is reference else _estimate(row.improvement_over.get(reference.name), "{:.2f}".format)

    columns: dict[str, Callable[[LearningRow], str]] = {"Agent": lambda row: row.name}
    if _has_times(result):
        columns["Reached"] = lambda row: f"{'n/a' if row.reached is None else row.reached} of {len(row.seeds)}"
        columns["Seconds"] = lambda row: _estimate(row.seconds, quantity)
        columns["Frames"] = lambda row: _estimate(row.frames, _frames)
    else:
        columns["Seeds"] = lambda row: str(len(row.seeds))
    columns["Final return"] = lambda row: _estimate(row.iqm, _return)
    if reference:
        columns["P(improvement)"] = improvement
    return list(columns), [[text(row) for text in columns.values()] for row in result.rows]


def legend(result: LearningTable) -> Iterator[str]:
    goal = result.target_success or result.target_return
    if goal is not None and _has_times(result):
        # A level is rounded down, so that it claims no more than the interval has.
        levels = {len(row.seeds): row.frames.level for row in result.rows if row.frames and row.frames.level}
        stated = [f"{math.floor(level * 100)}% for {count} seeds" for count, level in sorted(levels.items())]
        interval = f", with an interval of {listed(stated)}" if stated else ""
        yield f"Seconds and frames: the Kaplan-Meier median until {goal_words(goal)}{interval}."
    if any(row.iqm for row in result.rows):
        interval = f", with a {LEVEL:.0%} bootstrap interval" * any(row.iqm and row.iqm.level for row in result.rows)
        yield f"Final return: the interquartile mean (IQM) after {quantity(result.final_frames, 'frames')}{interval}."
    if reference := _reference(result):
        yield f"P(improvement): the chance that a seed ends higher than a seed of {reference.name}."


def _differences(result: LearningTable) -> Iterator[tuple[str, str]]:
    for row in result.rows:
        if row.differing:
            yield row.name, ", ".join(f"{key}={spelt(value)}" for key, value in row.differing.items())


def _plain_lines(result: LearningTable, width: int | None) -> Iterator[str]:
    def wrapped(text: str, indent: str = "") -> str:
        line = printable(text)
        return textwrap.fill(line, width, initial_indent=indent, subsequent_indent="  ") if width else indent + line

    headers, rows = _grid(result)
    yield wrapped(f"{result.title}: {result.answer}")
    yield table(rows, headers=headers, right=range(1, len(headers)), width=width)
    yield from map(wrapped, legend(result))
    if differences := list(_differences(result)):
        yield "Hyperparameters that differ within a library:"
        yield table(differences, width=width)
    yield from (wrapped(f"note: {note}") for note in result.notes)


def plain_text(comparison: LearningComparison, width: int | None = None) -> str:
    parts = ["\n".join(_plain_lines(result, width)) for result in comparison.tables]
    return "\n\n".join([*parts, *(f"note: {note}" for note in comparison.notes)]) + "\n"


def _markdown_lines(result: LearningTable) -> Iterator[str]:
    names = [row.name for row in result.rows]
    headers, rows = _grid(result)
    yield from (f"### {code(result.title)}", "", prose(result.answer, names), "")
    yield from markdown_table(headers, range(1, len(headers)), ([cell(name), *figures] for name, *figures in rows))
    yield from (f"- {prose(line, names)}" for line in legend(result))
    yield from (f"- {code(name)} has {code(values)}." for name, values in _differences(result))
    yield from (f"- {prose(note, names)}" for note in result.notes)
    yield ""


def markdown(comparison: LearningComparison) -> str:
    lines = [line for result in comparison.tables for line in _markdown_lines(result)]
    return "\n".join([*lines, *(f"{note}\n" for note in comparison.notes)])


def _tex(text: str) -> str:
    """pdfLaTeX stops at a character that its fonts lack, so all but accented Latin letters go by their code."""

    def settable(sign: str) -> str:
        is_accented = "\xc0" <= sign <= "\xff" and unicodedata.decomposition(sign)
        return sign if sign.isascii() or is_accented else f"<U+{ord(sign):04X}>"

    return "".join(map(settable, printable(text))).translate(_LATEX)


def _tex_figure(text: str) -> str:
    """Figures are ours, and hold no sign that needs escaping."""
    return text.replace(">", "$>$").replace("open]", r"$\infty$)").replace("-", "$-$")


def _latex_lines(result: LearningTable) -> Iterator[str]:
    headers, rows = _grid(result)
    differences = (f"{name} has {values}." for name, values in _differences(result))
    caption = " ".join([f"{result.title}: {result.answer}", *legend(result)])
    yield from (r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{_tex(caption)}}}")
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield from (
        rf"\begin{{tabular}}{{l{'r' * (len(headers) - 1)}}}",
        r"\toprule",
        rf"{' & '.join(headers)} \\",
        r"\midrule",
    )
    yield from (rf"{' & '.join([_tex(row[0]), *map(_tex_figure, row[1:])])} \\" for row in rows)
    yield from (r"\bottomrule", r"\end{tabular}}")
    if notes := [*differences, *result.notes]:
        yield rf"\par\smallskip\raggedright {_tex(' '.join(notes))}"
    yield r"\end{table}"


def latex(comparison: LearningComparison) -> str:
    lines = [line for result in comparison.tables for line in _latex_lines(result)]
    return "\n".join(
        [r"% Needs \usepackage{booktabs,graphicx}.", *(f"% {note}" for note in comparison.notes), *lines, ""]
    )


def _records(title: str, name: str, course: Course, *, is_counted: bool) -> Iterator[Record]:
    run = course.run
    facts: Record = {"task": title, "agent": name, "seed": run.seed, "run_id": run.run_id, "status": run.status}
    # Where Isaac Lab has dropped entries, it is not known which iteration each belongs to.
    is_whole = "frames" in course.curves
    entries = list(zip_longest(*(course.curves.get(curve, ()) for curve in _CURVES))) or [(None,) * len(_CURVES)]
    for number, values in enumerate(entries, start=1):
        place: Record = {"counted": is_counted, "iteration": number if is_whole else None}
        yield facts | place | dict(zip(_CURVES, values, strict=True))


def curves_csv(tables: Tables) -> str:
    """Return a line for each iteration of each run. A run without curves has one line, with no figures."""
    records = [
        record
        for title, groups in tables.groups.items()
        for group in groups
        for courses in (group.seeds, group.repeats)
        for course in courses
        for record in _records(title, group.name, course, is_counted=courses is group.seeds)
    ]
    return csv_text(records)
