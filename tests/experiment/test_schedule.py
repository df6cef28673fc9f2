"""The build graph and the search, with made-up scores written where a trial would write them."""

import pytest
from helpers import QUICK

from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.planning.schedule import Schedule
from trex_rl.experiment.search.draws import Search
from trex_rl.experiment.storage.records import State
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store

SEARCH = [*QUICK, "algorithm.lr=tag(log,interval(1e-5,1e-1))", "algorithm.epochs=2,4", "seed=0,1"]


def opened(folder, *overrides):
    sweep = Sweep(Planner(["video.enabled=false", *overrides, f"output={folder}"]))
    schedule = Schedule(sweep)
    return schedule, sweep.space and Search(sweep.space, schedule)


def complete(schedule, attempt, **metrics):
    folder = schedule.store / attempt.trial.record.path
    state = State.read(folder)
    state.activity, state.timesteps = "", int(attempt.until * attempt.trial.config.timesteps)
    if attempt.until < 1:
        state.rung_metrics[attempt.rung] = metrics
        state.rung_scores[attempt.rung] = metrics[attempt.trial.record.objective]
    else:
        state.status, state.episodes = "done", 30
        folder.write_json("eval.json", metrics)
    state.write(folder)
    schedule.ended(attempt.id)


def search(
    folder,
    *overrides,
    attempts=10**6,
    score=lambda config: -abs(config.algorithm.lr - 1e-3) - config.seed,
):
    schedule, searching = opened(folder, *overrides)
    given = []
    while len(given) < attempts:
        searching.advance()
        schedule.manifest.write(schedule.store)
        if not (attempt := schedule.next_attempt()):
            break
        given.append(attempt)
        value = score(attempt.trial.config)
        if value == "fail":
            schedule.ended(attempt.id, "broke", retry=False)
        else:
            complete(schedule, attempt, **{attempt.trial.config.stage.objective: value})
    return searching.draws, given


def test_a_child_starts_when_its_own_parent_is_done(tmp_path):
    schedule, _ = opened(tmp_path, "stage=balance,locomotion", "seed=0,1")
    _, second = schedule.next_attempt(), schedule.next_attempt()
    assert schedule.next_attempt() is None
    complete(schedule, second, survival_rate=1)
    assert schedule.next_attempt().trial.parent is second.trial


@pytest.mark.parametrize(
    ("gates", "survival", "blocked"),
    [("block", 0.5, True), ("block", None, True), ("block", 1, False), ("report", 0.5, False)],
)
def test_a_gate_blocks_all_later_stages_or_only_reports(tmp_path, gates, survival, blocked):
    schedule, _ = opened(tmp_path, "stage=balance,locomotion,hunting", f"gates={gates}")
    complete(schedule, schedule.next_attempt(), survival_rate=survival)
    assert [result.status == "blocked" for result in schedule.results.values()] == [
        False,
        blocked,
        blocked,
    ]
    assert schedule.idle == blocked


def test_retries_are_counted_only_while_no_progress_is_saved(tmp_path):
    schedule, _ = opened(tmp_path, "stage=balance,locomotion", "retries=1")
    for saved in range(1, 5):
        attempt = schedule.next_attempt()
        State(saved_timesteps=saved).write(schedule.store / attempt.trial.record.path)
        assert schedule.ended(attempt.id, "lost")
    assert not schedule.ended(schedule.next_attempt().id, "broke")
    assert [(result.status, result.note) for result in schedule.results.values()] == [
        ("failed", "broke"),
        ("blocked", f"{attempt.id} failed"),
    ]
    assert opened(tmp_path, "stage=balance,locomotion")[0].next_attempt().id == attempt.id


@pytest.mark.parametrize("more", ["video.enabled=true", "evaluation.episodes=50"])
def test_a_done_trial_keeps_its_result_when_a_later_addition_fails(tmp_path, more):
    schedule, _ = opened(tmp_path, "stage=balance")
    complete(schedule, schedule.next_attempt(), survival_rate=1, episode_length=900)
    for _ in range(2):  # Each new command tries again.
        schedule, _ = opened(tmp_path, "stage=balance,locomotion", more)
        parent, child = schedule.plan.grid
        schedule.ended(schedule.next_attempt().id, "broke", retry=False)
        result = schedule.request(parent)
        assert (result.status, result.score, result.note) == ("done", 900, "broke")
        assert schedule.next_attempt().id == child.record.id
        assert schedule.next_attempt() is None


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_a_search_prunes_whole_settings_and_confirms_on_fresh_seeds(tmp_path, sampler):
    draws, _ = search(tmp_path, *SEARCH, f"search.sampler={sampler}")
    assert len(draws) == 20
    assert all(
        draw.scores[0] == pytest.approx(-abs(draw.choices["algorithm.lr"] - 1e-3) - 0.5)
        for draw in draws
    )
    assert max(draws, key=lambda draw: draw.scores[0]).outcome == "complete"
    assert sum(draw.outcome == "pruned" for draw in draws) >= 8
    results = load_results(Store(tmp_path))
    confirming = [result.record for result in results if result.record.role == "confirm"]
    assert {record.seed for record in confirming} == {2, 3, 4, 5, 6}
    assert sum(not record.swept for record in confirming) == 5
    fates = {(result.record.setting, result.status) for result in results}
    assert len(fates) == len({setting for setting, _ in fates})


@pytest.mark.parametrize("killed_after", [1, 4, 17])
def test_a_search_is_seeded_resumes_and_grows(tmp_path, killed_after):
    short = [*SEARCH, "search.trials=10", "search.confirm=0"]
    whole, all_attempts = search(tmp_path / "whole", *short)
    _, before = search(tmp_path, *short, attempts=killed_after)
    draws, after = search(tmp_path, *short)
    assert draws == whole
    assert [(attempt.id, attempt.until) for attempt in before + after] == [
        (attempt.id, attempt.until) for attempt in all_attempts
    ]
    grown, _ = search(tmp_path, *short, "search.trials=12")
    assert (grown[:10], len(grown)) == (whole, 12)
    assert (
        search(tmp_path / "other", *short, "search.seed=1", attempts=1)[0][0].choices
        != whole[0].choices
    )


@pytest.mark.parametrize("bad", ["fail", None])
def test_a_setting_with_a_failed_or_empty_seed_is_never_a_finalist(tmp_path, bad):
    def score(config):
        return bad if config.seed == 1 and config.algorithm.lr > 1e-3 else config.algorithm.lr

    _, attempts = search(tmp_path, *SEARCH, score=score)
    finalists = [
        attempt.trial.config.algorithm.lr for attempt in attempts if attempt.trial.config.seed > 1
    ]
    assert finalists
    assert max(finalists) <= 1e-3


def test_searching_a_late_stage_trains_its_parents_once_per_seed(tmp_path):
    late = [
        "stage=balance,locomotion",
        "gates=report",
        "locomotion.algorithm.lr=interval(1e-4,1e-2)",
        "search.trials=5",
    ]
    _, attempts = search(tmp_path, *late, "search.confirm_seeds=2")
    assert [
        attempt.trial.config.seed
        for attempt in attempts
        if attempt.trial.config.stage.name == "balance"
    ] == [
        0,
        1,
        2,
    ]


def test_the_gate_outranks_the_score_at_every_rung_and_a_new_gate_judges_again(tmp_path):
    def finalists(*gate):
        schedule, searching = opened(tmp_path, *SEARCH, *gate)
        while (searching.advance(), attempt := schedule.next_attempt())[1]:
            lr = attempt.trial.config.algorithm.lr
            complete(schedule, attempt, episode_return=lr, episode_length=1 / lr)
        schedule.manifest.write(schedule.store)
        records = schedule.manifest.trials.values()
        return {r.values["algorithm.lr"] for r in records if r.role == "confirm" and r.swept}

    assert min(finalists()) > 1e-3
    gated = finalists("+stage.gate.episode_length.min=1000")
    assert 1e-5 < min(gated) <= max(gated) <= 1e-3


def test_a_setting_that_blew_up_is_no_finalist(tmp_path):
    schedule, searching = opened(tmp_path, *SEARCH)
    while (searching.advance(), attempt := schedule.next_attempt())[1]:
        lr = attempt.trial.config.algorithm.lr
        assert attempt.trial.record.role == "search" or lr <= 1e-3
        complete(schedule, attempt, episode_return=lr, blow_up_rate=0.1 * (lr > 1e-3))
    assert any(result.record.role == "confirm" for result in schedule.results.values())


@pytest.mark.parametrize(("slots", "warnings"), [(2, 0), (64, 1)])
def test_a_search_draws_only_for_free_slots_and_says_when_tpe_cannot_learn(
    tmp_path, slots, warnings
):
    schedule, searching = opened(tmp_path, *SEARCH[:-1], "search.rungs=0", "search.confirm=0")
    said, running = [], []
    searching = Search(searching.space, schedule, said.append)
    while not searching.finished:
        searching.advance(may_draw=len(running) < slots)
        if attempt := schedule.next_attempt():
            running.append(attempt)
            assert len(running) <= slots
        elif running:
            complete(schedule, running.pop(0), episode_return=len(running))
    assert len(searching.draws) == 20
    assert len(said) == warnings
