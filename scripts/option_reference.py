"""Writes docs/options.md from the declared options and the table of metrics."""

from dataclasses import MISSING

from isaaclab_bench.options.flags import format_default
from isaaclab_bench.options.option import as_request_option, choices_of, flag_of, options_of
from isaaclab_bench.options.requests import REQUEST_TYPES
from isaaclab_bench.rl.library import LIBRARIES
from isaaclab_bench.schema.metrics import METRICS

INTRODUCTION = """\
# Options and metrics

This page is generated from the declarations in the code. `isaaclab-bench runtime --help` lists the same flags.

## Options

An option has a flag, and a field in the [request](runtime.md) that Python code builds. A sweep file takes either name
as a key, without the hyphens and without `launcher.`. Flags take hyphens as well as underscores.
"""
LIBRARY_INTRODUCTION = """\
## Options of the RL libraries

Each is a flag, and a key in a sweep file. From Python, give them as `library_options={"algorithm": "IPPO"}`, or in
Isaac Lab's way as `backend_args=("--algorithm", "IPPO")`.
"""
METRIC_INTRODUCTION = """\
## Metrics

`show`, `compare`, `history`, the exports and the report use these names. A metric that has a better direction is
compared and tracked, and `--metric NAME` makes it [decide the verdict](compare.md). A threshold is the smallest change
that counts; where none is listed, `--threshold` holds. Each startup phase is a metric too, as `phase_NAME_s`.
"""


def table(columns, rows):
    return ["| " + " | ".join(row) + " |" for row in (columns, ["---"] * len(columns), *rows)] + [""]


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def flags(name, option):
    if option.usage != "flag":
        return f"`{option.metavar}`" if option.usage == "positional" else ""
    older = [f"--{option.older_flag}"] if option.older_flag else []
    return code([f"--{flag_of(name, option)}", *option.aliases, *older])


def meaning(option):
    sentences = [option.help]
    if choices := choices_of(option):
        sentences.append(f"one of {code(choices)}")
    if option.minimum is not None:
        high = option.maximum
        sentences.append(f"at least {option.minimum}" if high is None else f"from {option.minimum} to {high}")
    if option.above is not None:
        sentences.append(f"above {option.above}")
    if option.needs:
        sentences.append(f"needs `--{option.needs}`")
    if option.default is True:
        sentences.append("the field is `False` for that")
    if not option.in_sweep:
        sentences.append("not in a sweep")
    return "; ".join(sentences)


def default(option):
    return "required" if option.default is MISSING else code(filter(None, [format_default(option)]))


def request_tables():
    """One for each heading of the help. An option that differs between the workflows gets a row for each form."""
    sections = {}
    for workflow, kind in REQUEST_TYPES.items():
        for name, option in options_of(kind).items():
            field = ".".join(filter(None, (option.owner, name)))
            row = (flags(name, option), f"`{field}`", default(option), meaning(option))
            sections.setdefault(option.group or "task", {}).setdefault(row, []).append(workflow)
    for title in sorted(sections, key=lambda title: title != "task"):
        rows = sorted(sections[title].items(), key=lambda item: (item[0][2] != "required", item[0][1]))
        yield f"### {title[0].upper()}{title[1:]}\n"
        yield from table(
            ("Flag", "Field", "Default", "Meaning", "Workflows"),
            [(*row, "all" if len(used) == len(REQUEST_TYPES) else ", ".join(used)) for row, used in rows],
        )


def library_rows():
    for plugin, library in LIBRARIES.usable(only_ours=True):
        for workflows, options in (("training, play", library.options), ("training", library.training_options)):
            for name, option in options.items():
                yield f"`--{name}`", plugin.name, meaning(as_request_option(option)), workflows


def metric_rows():
    for metric in METRICS.values():
        threshold = f"{metric.threshold:.0%}" if metric.threshold else ""
        name = f"`{metric.name}`" + (f" (or `{metric.alias}`)" if metric.alias else "")
        yield name, metric.label, metric.unit, metric.better or "", threshold, ", ".join(metric.kinds)


def option_reference():
    return "\n".join(
        [
            INTRODUCTION,
            *request_tables(),
            LIBRARY_INTRODUCTION,
            *table(("Flag", "Library", "Meaning", "Workflows"), library_rows()),
            METRIC_INTRODUCTION,
            *table(("Name", "Label", "Unit", "Better", "Threshold", "Workflows"), metric_rows()),
        ]
    )
