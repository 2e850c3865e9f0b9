"""The work and the time of a flat file's run. No unit or mean that a file states is taken on trust."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field

from isaaclab_bench.schema.storage.flat.rows import Rows, fault

_STEP_TIMES = "Environment step times"
_DIAGNOSTIC = "Serialized Diagnostic "
# With rsl_rl's times in seconds or milliseconds, a rollout would come out a thousand or a million times too long.
_LONGEST_ROLLOUT = 8000


@dataclass(frozen=True)
class Stats:
    """None means that the file does not say."""

    mean: float | None = None
    std: float | None = None
    peak: float | None = None

    @classmethod
    def of(cls, values: list[float]) -> Stats:
        if not values:
            return cls()
        mean = statistics.fmean(values)
        return cls(mean, math.dist(values, [mean] * len(values)) / math.sqrt(max(len(values) - 1, 1)), max(values))

    def times(self, factor: float) -> Stats:
        return Stats(*(None if each is None else each * factor for each in (self.mean, self.std, self.peak)))


@dataclass
class Speed:
    """Times are in seconds. The means of `rate` and `collection` are means of rates."""

    num_envs: int | None
    world_size: int = 1
    frames: int | None = None
    """An iteration holds this many."""
    count: int | None = None
    total_s: float | None = None
    time: Stats = Stats()
    rate: Stats = Stats()
    """It is in iterations a second."""
    collection: Stats = Stats()
    stated_fps: float | None = None
    times: list[float] = field(default_factory=list)
    is_diagnostic: bool = False
    notices: list[str] = field(default_factory=list)

    def set_times(self, times: list[float]) -> None:
        self.times, self.count, self.total_s = times, len(times), math.fsum(times)
        self.time, self.rate = Stats.of(times), Stats.of([1 / each for each in times if each])

    def set_mean(self, mean_s: float | None, count: int | None, longest_s: float | None = None) -> None:
        """Every iteration does the same work, so their mean time gives work over time."""
        self.count, self.time = count, Stats(mean_s, None, longest_s)
        self.total_s = mean_s * count if mean_s and count else None


def stated_stats(rows: Rows, name: str) -> Stats:
    return Stats(*(rows.amount("runtime", f"{word} {name}") for word in ("Mean", "Std", "Max")))


def _summary(rows: Rows, name: str) -> Stats:
    return Stats.of(values) if (values := rows.series(name)) else stated_stats(rows, name)


def _multiple(frames: float, num_envs: int | None, what: str) -> int:
    """Round frames that were worked out from rates, which may have been through 32-bit floats."""
    unit = num_envs or 1
    whole = round(frames / unit) * unit
    if not (whole and math.isclose(frames, whole, rel_tol=1e-3)):
        raise fault(f"{what} give {frames:,.6g} frames an iteration, which is no multiple of num_envs", num_envs)
    return whole


def _non_rl(rows: Rows, speed: Speed) -> None:
    if times := rows.series(_STEP_TIMES):
        speed.set_times([milliseconds / 1000 for milliseconds in times])
    else:
        mean, longest = (rows.seconds("runtime", f"{word} {_STEP_TIMES}") for word in ("Mean", "Max"))
        speed.set_mean(mean, rows.integer(rows.home("num_frames"), "num_frames"), longest)
    # The "FPS" are steps a second. The "effective FPS" are those times the envs and the ranks.
    steps, effective = (_summary(rows, f"Environment step {name}").mean for name in ("FPS", "effective FPS"))
    speed.stated_fps = effective
    if steps and effective:
        frames = _multiple(effective / steps, speed.num_envs, "its two rates")
        if speed.num_envs is None:
            speed.num_envs = frames
            speed.notices.append("The file does not state num_envs. It is taken from its rates, and covers all ranks.")
        speed.world_size = frames // speed.num_envs
    speed.frames = speed.num_envs


def _training(rows: Rows, speed: Speed, rollout: str, update: str, to_seconds: float) -> None:
    rollouts, updates = rows.series(rollout), rows.series(update)
    if len(rollouts) != len(updates):
        raise fault(f"{rollout!r} has {len(rollouts):,} entries, and {update!r} has {len(updates):,}")
    if rollouts:
        speed.set_times([(first + second) * to_seconds for first, second in zip(rollouts, updates, strict=True)])
        return
    first, second = (stated_stats(rows, name).mean for name in (rollout, update))
    # Where the success test passed, which can stop a run early, that row holds the number of iterations that ran.
    ran = max(rows.integer("train", "Success Converged At Iter", -1) or 0, 0)
    count = ran or rows.integer(rows.home("max_iterations"), "max_iterations")
    speed.set_mean(None if first is None or second is None else (first + second) * to_seconds, count)
    if speed.total_s and not ran:
        speed.notices.append(
            "The file does not count its iterations, so they and the timed window rest on max_iterations. "
            "The rate does not."
        )


def _frames(rows: Rows, speed: Speed, time: str, rate: str, to_seconds: float) -> int | None:
    """No row holds the frames of an iteration, but the shortest time and the highest rate are those of one."""
    shortest = min(rows.series(time), default=None) or rows.amount("runtime", f"Min {time}")
    if not (shortest and (highest := _summary(rows, rate).peak)):
        return None
    return _multiple(shortest * to_seconds * highest, speed.num_envs, f"{time!r} and {rate!r}")


def _rsl_rl(rows: Rows, speed: Speed) -> None:
    to_seconds = 1000  # The script divided seconds by 1000, and called the result milliseconds.
    _training(rows, speed, "Collection Time", "Learning Time", to_seconds)
    speed.frames = _frames(rows, speed, "Collection Time", "Collection FPS", to_seconds)
    if speed.frames and speed.num_envs and speed.frames >= _LONGEST_ROLLOUT * speed.num_envs:
        steps = speed.frames // speed.num_envs
        raise fault(f"'Collection Time' is not in the script's unit of 1000 s, or a rollout had {steps:,} steps")
    speed.collection, speed.stated_fps = _summary(rows, "Collection FPS"), _summary(rows, "Total FPS").mean
    # Where the script meant to multiply the rates by the number of ranks, it repeated their list.
    if speed.times and (ranks := len(rows.series("Total FPS")) // len(speed.times)) > 1:
        speed.world_size, speed.num_envs = ranks, speed.num_envs and speed.num_envs * ranks


def _rl_games(rows: Rows, speed: Speed) -> None:
    # The times are seconds, whatever their unit says, and the one that is named after all three parts is the update's.
    everything = "Environment + Inference + Policy update"
    _training(rows, speed, "Environment + Inference step time", f"{everything} time", 1)
    speed.frames = _frames(rows, speed, "Environment only step time", "Environment only FPS", 1)
    speed.collection = _summary(rows, "Environment + Inference FPS")
    speed.stated_fps = _summary(rows, f"{everything} FPS").mean


def _workflow(rows: Rows, speed: Speed) -> None:
    mode = rows.text("benchmark_info", "environment_step_measurement_mode")
    is_labelled = any(name.startswith(_DIAGNOSTIC) for name in rows.phases.get("runtime", ()))
    speed.is_diagnostic, label = is_labelled or mode == "serialized_synchronized", _DIAGNOSTIC * is_labelled
    speed.world_size = rows.integer("benchmark_info", "world_size", 1) or 1
    speed.frames = rows.integer("runtime", "Steps per Iteration")
    speed.count = rows.integer("runtime", "Iterations Completed")
    speed.total_s = rows.amount("runtime", f"{label}Total Wall Time")
    speed.time = stated_stats(rows, f"{label}Iteration Time").times(1e-3)
    speed.rate = stated_stats(rows, f"{label}Iterations per Second")
    speed.collection = stated_stats(rows, f"{label}Collection FPS")
    speed.stated_fps = stated_stats(rows, f"{label}Total FPS").mean
    if rows.kind != "training":
        speed.num_envs = speed.num_envs or speed.frames or None


_SCRIPTS: dict[str, Callable[[Rows, Speed], None]] = {
    "benchmark_non_rl": _non_rl,
    "benchmark_rsl_rl_train": _rsl_rl,
    "benchmark_rlgames_train": _rl_games,
}


def speed_of(rows: Rows) -> Speed:
    speed = Speed(rows.integer(rows.home("num_envs"), "num_envs", 1))
    _SCRIPTS.get(rows.workflow, _workflow)(rows, speed)
    if rows.workflow in _SCRIPTS and not (speed.time.mean or speed.stated_fps):
        raise fault("it holds no time and no rate, so the run ended before it timed anything")
    return speed
