"""Where a step's time goes and what changed in it, from the profiles of `explain`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from isaaclab_bench._text import quantity
from isaaclab_bench.analysis.explanation import wording
from isaaclab_bench.analysis.explanation.result import Change, Explanation, PartCost
from isaaclab_bench.analysis.explanation.stored import explain_pairs, explain_runs, profiled_pairs
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.drawing.axes import unit_axis
from isaaclab_bench.analysis.report.drawing.bars import BAR_OPACITY, MOST_BARS, Bar, bar_chart, extent
from isaaclab_bench.analysis.report.drawing.canvas import Key
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import (
    MOST_ROWS,
    Cell,
    Chart,
    Evidence,
    Finding,
    Kind,
    Part,
    Table,
    Text,
    as_notes,
    left_out,
    one_sentence,
    span,
)
from isaaclab_bench.analysis.runs import MINUTE, Run, format_time
from isaaclab_bench.analysis.searches import BISECT_LABEL
from isaaclab_bench.schema import BenchmarkBundle

_Path = tuple[str, ...]
_LONGEST_NAME = 30


@dataclass(frozen=True)
class Profile:
    run: Run
    """This is the newest of its runs."""
    explanation: Explanation
    before: Explanation | None = None
    """This is the baseline's step alone."""

    @property
    def anchor(self) -> str:
        return f"why-{self.run.started:%Y%m%d-%H%M%S-%f}"


def profiles_in(profiled: Sequence[tuple[Run, BenchmarkBundle]]) -> list[Profile]:
    """Return them newest first."""
    runs, found = {id(bundle): run for run, bundle in profiled}, []
    for pairs, max_pairs in profiled_pairs(bundle for _, bundle in profiled):
        newest = runs[id(pairs[-1][1])]
        found.append(Profile(newest, explain_pairs(pairs, max_pairs), explain_runs([old for old, _ in pairs])))
    paired = {each.run.ab.test for each in found if each.run.ab}
    repeats: dict[object, list[tuple[Run, BenchmarkBundle]]] = {}
    for run, bundle in profiled:
        if not (run.ab and run.ab.test in paired):  # An edit between two profiles leaves no trace in their versions.
            alike = run.identity if run.is_edited or not run.commit else tuple(run.versions.items())
            repeats.setdefault((run.workload, alike), []).append((run, bundle))
    found += (Profile(each[-1][0], explain_runs([bundle for _, bundle in each])) for each in repeats.values())
    return sorted(found, key=lambda each: each.run.started, reverse=True)


def finding_of(entry: Entry, profile: Profile) -> Finding:
    explanation, speed = profile.explanation, profile.explanation.speed
    sentences = wording.sentences(explanation)
    if not (speed and speed.is_certain and speed.ratio < 1 and explanation.causes):
        return Finding(Kind.PROFILE, f"For {entry.title}, {one_sentence(sentences)}.", profile.anchor, entry.number)
    cause = explanation.causes[0]
    is_size_told = entry.comparisons or BISECT_LABEL in profile.run.labels
    lead = f"For {entry.title}," if is_size_told else f"{entry.title} is {sentences[0].removesuffix('.')}, and"
    sentence = f"{lead} {one_sentence(sentences[1:])}{f', mostly at {cause.line}' * bool(cause.line)}."
    advice = f"Look at {cause.line or cause.source or cause.name}, where the time was added."
    return Finding(Kind.CAUSE, sentence, profile.anchor, entry.number, 1 - speed.ratio, advice)


def _by_path(parts: Sequence[PartCost]) -> dict[_Path, PartCost]:
    found: dict[_Path, PartCost] = {}
    path: _Path = ()
    for part in parts:
        path = (*path[: part.depth], part.name)
        found[path] = part
    return found


def _time(part: PartCost) -> float | None:
    """A part that never ran has no known cost."""
    return part.seconds_per_step if part.seconds_per_step or part.calls_per_step != 0 else None


def _tree(profile: Profile) -> Iterator[tuple[PartCost, float | None, str]]:
    """Yield each part with its time on the baseline's side, and that in words. A small function is in no tree."""
    before = _by_path(profile.before.parts) if profile.before else {}
    for path, part in _by_path(profile.explanation.parts).items():
        seconds = _time(before[path]) if path in before else None
        is_new = part.name in profile.explanation.new_parts or any(
            each.is_new and each.name == part.name for each in profile.explanation.causes
        )
        yield part, seconds, "new" if is_new and seconds is None else quantity(seconds, "s")


def _brief(name: str) -> str:
    """A chart has no room for a long function's module. Its source is in the readout."""
    return name.rpartition(":")[2] if len(name) > _LONGEST_NAME else name


def _tree_chart(profile: Profile) -> Chart:
    tree, is_paired = list(_tree(profile)), profile.before is not None
    costliest = sorted(range(len(tree)), key=lambda at: (-tree[at][0].seconds_per_step, at))[:MOST_BARS]
    names = {part.name for part, *_ in tree}
    blamed = {
        name for each in profile.explanation.causes for name in ([each.name] if each.name in names else each.parts)
    }
    bars = [
        Bar(
            _brief(part.name),
            f"{was} → " * is_paired + quantity(_time(part), "s"),
            _time(part),
            details=(f"{part.share:.1%} of the step", part.source or ""),
            colour="bad" if part.name in blamed else "main",
            depth=part.depth,
            before=before,
        )
        for part, before, was in (tree[at] for at in sorted(costliest))
    ]
    canvas = bar_chart(unit_axis("Time in a step", "s", extent(bars)), bars)
    keys = {"muted": "Baseline", "main": "Candidate", "bad": "Candidate, a cause"}
    drawn = {"muted", *(bar.colour for bar in bars)} if is_paired else set()
    canvas.legend(
        [
            Key(name, colour, "box", opacity=BAR_OPACITY + 0.3 * (colour != "muted"))
            for colour, name in keys.items()
            if colour in drawn
        ]
    )
    notes = ["A part includes those that are indented below it."] * any(part.depth for part, *_ in tree)
    notes += ["The times of functions are sampled, and so are rough."] * any(":" in name for name in names)
    caption = " ".join((*notes, *left_out(len(tree), MOST_BARS, "parts")))
    return Chart("The parts of a step", canvas, caption)


def _change_bar(change: Change) -> Bar:
    added, colour = change.added_seconds_per_step, "bad" if change.added_seconds_per_step > 0 else "good"
    figure, interval = f"{'+' * (added > 0)}{quantity(added, 's')}", (change.low, change.high)
    details = span(interval, "s"), change.line or change.source or ""
    return Bar(_brief(change.name), figure, added, interval, details, colour=colour if change.is_certain else "muted")


def _change_chart(explanation: Explanation) -> Chart:
    bars = list(map(_change_bar, wording.notable_changes(explanation)[:MOST_BARS]))
    canvas = bar_chart(unit_axis("Time added to a step", "s", extent(bars)), bars, 0)
    keys = {"bad": "Slower", "good": "Faster", "muted": "May be noise"}
    drawn = (Key(name, colour, "dot") for colour, name in keys.items() if colour in {bar.colour for bar in bars})
    canvas.legend([*drawn, Key("95% interval", "ink")])
    return Chart("What changed in a step", canvas, "Each part's own time, without the parts inside it.")


def _tree_table(profile: Profile) -> Table:
    tree, is_paired = list(_tree(profile)), profile.before is not None
    rows = [
        [
            Cell(part.name, depth=part.depth),
            *[Cell(was)] * is_paired,
            Cell(quantity(_time(part), "s")),
            Cell("n/a" if _time(part) is None else f"{part.share:.1%}"),
            Cell(quantity(part.syncs_per_step)),
            Cell(part.source or ""),
        ]
        for part, _, was in tree[:MOST_ROWS]
    ]
    columns = ("Part", *(("Baseline", "Candidate") if is_paired else ("Time",)), "Share", "Syncs a step", "Source")
    return Table("The step's tree", columns, rows, range(1, len(columns) - 1), left_out(len(tree), MOST_ROWS, "parts"))


def _places_table(explanation: Explanation) -> Iterator[Table]:
    rows = [
        [
            Cell(each.name),
            Cell(each.source or ""),
            Cell(quantity(each.seconds_per_step, "s")),
            Cell(f"{each.share:.1%}"),
        ]
        for each in explanation.functions[:MOST_BARS]
    ]
    if rows:
        yield Table("The costliest functions", ("Function", "Costliest line", "Own time", "Share"), rows, (2, 3))
    rows = [[Cell(each.source), Cell(each.call), Cell(quantity(each.per_step))] for each in explanation.syncs or ()]
    if rows:
        yield Table("Where the host waits for the device", ("Line", "Call", "Syncs a step"), rows[:MOST_ROWS], (2,))


def panel_of(profile: Profile, title: str) -> Iterator[Part]:
    explanation = profile.explanation
    notes = [
        *as_notes(wording.remarks(explanation)),
        f"Profiled on {format_time(profile.run.started, MINUTE)}.",
    ]
    yield Text(title, explanation.summary, notes, anchor=profile.anchor, topics=("explanation",), is_narrow=True)
    yield _tree_chart(profile)
    if explanation.speed and wording.notable_changes(explanation):
        yield _change_chart(explanation)
    yield _tree_table(profile)
    yield from () if explanation.speed else _places_table(explanation)


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    """Each workload gets its newest profile of two sides, and its newest of one."""
    own = [each for each in contents.profiled if each[0].labels.get(BISECT_LABEL) not in contents.bisections]
    newest: dict[tuple[Entry, bool], Profile] = {}
    for profile in profiles_in(own):
        newest.setdefault((entries.nearest(profile.run.workload), profile.before is not None), profile)
    for (entry, is_paired), profile in newest.items():
        # A profile from before a test that no longer regresses is about code that has been mended.
        is_outdated = entry.comparisons and profile.run.started < entry.all_runs[0].started
        is_outdated = is_outdated and not any(each.verdict == "regression" for each in entry.comparisons)
        title = "What changed in the step" if is_paired else "Where a step's time goes"
        evidence.findings += [] if is_outdated else [finding_of(entry, profile)]
        evidence.panels[entry.number].append(panel_of(profile, title + ", before this comparison" * bool(is_outdated)))
