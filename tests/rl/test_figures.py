"""All four libraries report the true figures of envs whose figures are known."""

import statistics
from pathlib import Path

import pytest

from isaaclab_bench.schema import Figures, check_content
from isaaclab_bench.schema.metrics import metrics_of
from isaaclab_bench.schema.storage.writing import bundle_json
from tests.support import learning_tasks as tasks
from tests.support.learning_tasks import LIBRARIES, ROLLOUT

pytestmark = pytest.mark.slow
each_library = pytest.mark.parametrize("library", LIBRARIES)


def lengths_ending_in(first_step, last_step):
    return [
        length for length in tasks.Scripted.lengths for step in range(first_step, last_step + 1) if not step % length
    ]


def problems(bundle):
    return [problem for verdict in check_content(bundle_json(bundle)) for problem in verdict.problems]


@each_library
def test_returns_lengths_and_frames_are_exact(run, library):
    trained = run("training", library, tasks.Scripted, "--max_iterations", 3, "--ema_alpha", 0.5)
    episodes = [lengths_ending_in(index * ROLLOUT + 1, (index + 1) * ROLLOUT) for index in range(3)]
    means = [statistics.fmean(lengths) for lengths in episodes]
    assert trained.learning.ep_length.series_per_iter == means
    assert trained.learning.reward.series_per_iter == [mean / 2 for mean in means]
    assert trained.learning.ep_length.final_ema == pytest.approx(means[0] / 4 + means[1] / 4 + means[2] / 2)
    assert trained.evidence.training.episodes_per_iter == list(map(len, episodes))
    runtime, figures = trained.runtime, trained.evidence.training
    frames = int(Path("frames.txt").read_text())
    assert runtime.steps_per_iteration * runtime.iterations_completed == frames
    assert runtime.total_fps.mean == pytest.approx(frames / sum(figures.iteration_times_s))
    assert runtime.collection_fps.mean == pytest.approx(frames / sum(figures.collection_times_s))
    assert (
        runtime.total_fps.mean < runtime.collection_fps.mean < runtime.environment_step_timing.environment_step_fps.mean
    )
    assert runtime.environment_step_timing.environment_step_calls == 3 * ROLLOUT - 1
    assert (trained.success_rate, figures.target, problems(trained)) == (None, None, [])

    played = run("play", library, tasks.Scripted, "--checkpoint", "latest", "--num_steps", 45, "--warmup_steps", 5)
    lengths = lengths_ending_in(1, 50)
    assert (played.ep_length.mean, played.reward.mean) == (statistics.fmean(lengths), statistics.fmean(lengths) / 2)
    assert (played.ep_length.std, played.ep_length.peak) == (pytest.approx(statistics.stdev(lengths)), 40)
    assert (played.runtime.iterations_completed, int(Path("frames.txt").read_text()), problems(played)) == (45, 200, [])


def test_play_for_a_duration_counts_the_steps_that_it_took(run):
    run("training", "rsl_rl", tasks.Scripted, "--max_iterations", 1)
    played = run("play", "rsl_rl", tasks.Scripted, "--checkpoint", "latest", "--duration", 0.3, "--warmup_steps", 5)
    assert 0.29 <= played.runtime.total_wall_time_s <= 0.4 + 2 * played.evidence.steps.max_s
    steps = 5 + played.runtime.iterations_completed
    assert (int(Path("frames.txt").read_text()), problems(played)) == (4 * steps, [])
    assert played.ep_length.mean == pytest.approx(statistics.fmean(lengths_ending_in(1, steps)))


def test_pooled_episodes_are_labelled_beside_equally_weighted_ones(run):
    run("training", "rsl_rl", tasks.ShortAndLong, "--max_iterations", 1)
    played = run("play", "rsl_rl", tasks.ShortAndLong, "--checkpoint", "latest", "--num_steps", 99, num_envs=2)
    metrics = metrics_of(played)
    assert metrics["episode_length"].value == pytest.approx(200 / 11)
    assert (metrics["episode_length"].note, metrics["length_by_env"].value) == ("pooled over 11 episodes", 55)


def test_without_a_finished_episode_there_is_no_value(run):
    trained = run("training", "rsl_rl", tasks.Lengthy, "--max_iterations", 4)
    assert trained.learning.reward.series_per_iter == [None, None, 40, None]
    assert trained.learning.reward.final_raw == 40
    short = run("training", "rsl_rl", tasks.Lengthy, "--max_iterations", 1, "--no_series")
    assert Figures(short).get("/learning/reward/final_raw") is None
    assert (short.learning.reward.series_per_iter, short.evidence.training.iteration_times_s) == (None, None)
    assert short.evidence.training.steady_fps is None
    played = run("play", "rsl_rl", tasks.Lengthy, "--checkpoint", "latest", "--num_steps", 5)
    assert (played.reward, played.evidence.episodes.count) == (None, 0)
    assert metrics_of(played)["reward"].note == "no episode finished; try more steps"


@each_library
def test_training_stops_when_the_policy_works(run, library):
    goal = ("--max_iterations", 20, "--success_threshold", 0.9, "--success_window", 2)
    bundle = run("training", library, tasks.SucceedsFromTheThirdIteration, "--check_success", *goal)
    figures = bundle.evidence.training
    assert bundle.learning.success_rate.series_per_iter == [0, 0, 1, 1]
    assert (figures.target.iteration, figures.target.frames, figures.checkpoint_iteration) == (4, 4 * ROLLOUT * 4, 4)
    assert figures.target.time_s == pytest.approx(bundle.runtime.total_wall_time_s)
    assert figures.target.holds_at_end
    assert (bundle.run.status, bundle.run.max_iterations, bundle.success_rate) == ("completed", 20, 1)


def test_the_target_is_recorded_without_stopping(run):
    goal = ("--max_iterations", 5, "--success_window", 1)
    figures = run("training", "rsl_rl", tasks.SucceedsFromTheThirdIteration, *goal).evidence.training
    assert (figures.target.iteration, figures.target.time_s) == (3, pytest.approx(sum(figures.iteration_times_s[:3])))


def test_queued_steps_do_not_pass_for_finished_ones(run):
    trained = run("training", "rsl_rl", tasks.Queueing, "--max_iterations", 2)
    played = run("play", "rsl_rl", tasks.Queueing, "--checkpoint", "latest")
    for bundle in (trained, played):
        assert bundle.runtime.collection_fps.mean <= 4 * 200 * 1.001
        assert bundle.evidence.steps.basis == "submission"
        assert bundle.runtime.startup_time_s.first_step >= 0.005


def test_the_first_iterations_cost_stands_apart(run):
    bundle = run("training", "rsl_rl", tasks.SlowAtFirst, "--max_iterations", 4)
    figures = bundle.evidence.training
    assert figures.first_iteration_s > 1 > bundle.runtime.startup_time_s.first_step
    assert figures.one_off_s == figures.first_iteration_s - statistics.median(figures.iteration_times_s[1:])
    assert figures.steady_fps == pytest.approx(3 * ROLLOUT * 4 / sum(figures.iteration_times_s[1:]))


def test_the_step_breakdown_works_in_both_workflows(run):
    for workflow, *more in (("training", "--max_iterations", 1), ("play", "--checkpoint", "latest", "--num_steps", 31)):
        timing = run(workflow, "sb3", "Bench-Cartpole-v0", *more, "--measure_sync_step").runtime.environment_step_timing
        assert (timing.environment_step_calls, timing.simulation_step_calls) == (31, 31)
        assert 0 < timing.outside_simulation_step_fraction < 1


@each_library
def test_any_space_gets_valid_actions(run, library):
    assert run("training", library, tasks.Nested, "--max_iterations", 1).success_rate == 0.25
    assert run("play", library, tasks.Nested, "--checkpoint", "latest", "--num_steps", 3).success_rate == 0.25


@pytest.mark.parametrize(("library", "algorithm"), [("skrl", "ippo"), ("skrl", "mappo"), ("sb3", "ppo")])
def test_several_agents_train_and_play(run, library, algorithm):
    choice = ("--algorithm", algorithm) if library == "skrl" else ()
    trained = run("training", library, tasks.TwoAgents, "--max_iterations", 2, *choice)
    assert (trained.learning.reward.series_per_iter, trained.evidence.agent.algorithm) == ([12, 12], algorithm)
    assert run("play", library, tasks.TwoAgents, "--checkpoint", "latest", *choice).reward.mean == 12


class FlagsOnlyItsSuccesses(tasks.Scripted):
    """Every fourth episode succeeds."""

    lengths = (4,)

    def info(self):
        return {} if self.steps % 16 else {"is_success": ~self.never}


def test_an_episode_without_the_success_flag_has_failed(run):
    trained = run("training", "rsl_rl", FlagsOnlyItsSuccesses, "--max_iterations", 2)
    assert trained.learning.success_rate.series_per_iter == [0.25, 0.25]
    assert (
        run("play", "rsl_rl", FlagsOnlyItsSuccesses, "--checkpoint", "latest", "--num_steps", 31).success_rate == 0.25
    )


def test_a_run_says_what_makes_its_figures_misleading(run):
    first = run("training", "rsl_rl", tasks.Scripted, "--max_iterations", 1)
    assert not first.evidence.notices
    odd = ("--checkpoint", "latest", "--success_threshold", 30, "--warmup_steps", ROLLOUT)
    resumed, threshold, warmup = run("training", "rsl_rl", tasks.Scripted, "--max_iterations", 1, *odd).evidence.notices
    assert f"resumes from {first.checkpoint_path}" in resumed
    assert "is 30, which no rate" in threshold
    assert f"covers all {ROLLOUT} steps" in warmup
