"""`trex-rl eval` over several values or policies, and with `--limits`."""

import argparse
import json
import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from trex_rl.cli.outputs import FIGURES, check_output, write_output
from trex_rl.cli.policy_groups import by_setting
from trex_rl.cli.subject import Subject, idle_note, stage_key
from trex_rl.cli.terminal import Terminal, plain_table
from trex_rl.config.overrides import Override, parse_override
from trex_rl.errors import BadInputError, unknown
from trex_rl.evaluation import limits
from trex_rl.evaluation.axes import check_axis, only_tests, why_idle
from trex_rl.evaluation.metrics import headline_goals, metric_names
from trex_rl.experiment.storage.results import shown
from trex_rl.report.curves import PLOTTED_SETTINGS
from trex_rl.report.limit_map import Point, brackets_note, map_file, point
from trex_rl.report.paper_figures import MAX_PANELS
from trex_rl.report.wording import bracketed, counted, figure, listed

MAX_VALUES = 400
"""Of all axes together."""
Grid = dict[tuple[str, int], list[Subject]]
"""The seeds of each setting, at each place among the axes' values."""


def show_map(
    terminal: Terminal, sources: list[str], overrides: list[str], options: argparse.Namespace
) -> None:
    check_output(options.to, "--to", (".csv", *FIGURES))
    parsed = {each.key: (each, text) for text in overrides for each in [parse_override(text)]}
    axes = [each for each, _ in parsed.values() if each.varies]
    fixed = [text for each, text in parsed.values() if not each.varies]
    groups = _groups(terminal, sources, fixed, options)
    _check_axes(axes, next(iter(groups.values()))[0], fixed, options)
    cells = list(product(*(axis.choices for axis in axes)))
    grid: Grid = {
        (label, place): [
            Subject(source, [*fixed, *map(Override.spelt, axes, cell)], options) for source in seeds
        ]
        for label, seeds in groups.items()
        for place, cell in enumerate(cells)
    }
    subjects = [subject for seeds in grid.values() for subject in seeds]
    _leave_out_idle_tests(terminal, axes, subjects)
    metrics = _metrics(subjects, options)
    points: list[Point] = []
    for (label, place), seeds in grid.items():
        values = dict(zip((axis.key for axis in axes), cells[place], strict=True))
        points.append(point(label, values, [each.evaluation() for each in seeds], metrics))
    if options.json:
        print(json.dumps([each.row() for each in points], indent=1))
    else:
        _show_points(terminal, points, subjects[0], len(groups) > 1 or not axes)
    if options.to:
        write_output(terminal, options.to, map_file(points, options.to.suffix.lower()))


def show_limits(
    terminal: Terminal, sources: list[str], overrides: list[str], options: argparse.Namespace
) -> None:
    groups = {
        label: [Subject(source, overrides, options) for source in seeds]
        for label, seeds in _groups(terminal, sources, overrides, options).items()
    }
    episodes, seconds = options.episodes or limits.EPISODES, options.seconds or limits.SECONDS
    cells: dict[str, dict[str, list[str]]] = {}
    rows: list[dict[str, Any]] = []
    for label, seeds in groups.items():
        first, test = seeds[0], seeds[0].tests[0]
        scenes = [each.scene(test) for each in seeds]
        assert scenes[0].stage
        for axis in limits.axes_of(scenes[0].stage):
            key = f"stage.{axis.key}"
            probed = scenes[0].stage.model_copy(update=axis.changes(axis.easiest))
            if why := why_idle(probed, None, axis.key.split(".")):
                terminal.warn(f"{idle_note(key, test, why)}, so it is left out.")
                continue
            limit = limits.find_limit(scenes, axis, episodes, seconds, first.threads)
            name = f"{key} ({axis.unit})" if axis.unit else key
            cells.setdefault(name, {})[label] = _limit_cells(axis, limit)
            searched = sorted([axis.easiest, axis.hardest])
            rows.append({"setting": label, "key": key, **limit._asdict(), "searched": searched})
    if options.json:
        print(json.dumps(rows, indent=1))
        return
    heads = ["limit"] if len(groups) == 1 else groups
    table = plain_table(first.stage.name)
    for head in (each for label in heads for each in (label, "mostly by")):
        table.add_column(head, justify="right", overflow="fold")
    for name, found in cells.items():
        table.add_row(name, *(each for label in groups for each in found.get(label, ["", ""])))
    terminal.out.print(table)
    terminal.say(
        f"At each limit, one episode in ten fails within {seconds:g} s"
        f"{f' of the test {test}' if test else ''}. Brackets hold a {limits.CONFIDENCE:.0%} "
        f"interval, from {counted(episodes, 'episode')} an axis and seed."
    )


def _limit_cells(axis: limits.Axis, limit: limits.Limit) -> list[str]:
    low, high = sorted([axis.easiest, axis.hardest])

    def number(value: float) -> str:
        nearest = f"{float(f'{min(max(value, low), high):.2g}'):g}"
        return "<" * (value < low) + ">" * (value > high) + nearest

    interval = f" [{', '.join(map(number, limit.interval))}]" * (low <= limit.value <= high)
    return [number(limit.value) + interval, limit.cause or "-"]


def _groups(
    terminal: Terminal, sources: list[str], overrides: list[str], options: argparse.Namespace
) -> dict[str, list[str]]:
    groups = by_setting([*sources, *filter(None, [options.against])], overrides)
    if len(groups) > PLOTTED_SETTINGS:
        terminal.warn(
            f"Only the first {PLOTTED_SETTINGS} of {len(groups):,} settings are evaluated. "
            "Name the folders of the trials to choose others."
        )
    return dict(list(groups.items())[:PLOTTED_SETTINGS])


def _check_axes(
    axes: Sequence[Override], source: str, fixed: list[str], options: argparse.Namespace
) -> None:
    for axis in axes:
        if not axis.choices or axis.key == "stage":
            raise BadInputError(f"{axis.key} cannot vary like that. An axis lists its values: 0,5.")
    if math.prod(len(axis.choices) for axis in axes) > MAX_VALUES:
        raise BadInputError(f"The axes may have {MAX_VALUES} combinations of values at most.")
    # The stage's own keys may be needed to make it, as a model is, so those take a first value.
    named = [axis.spelt(axis.choices[0]) for axis in axes if axis.key == "stage.model"]
    stage = Subject(source, [*fixed, *named], options).stage
    for axis in axes:
        if key := stage_key(axis, stage):
            check_axis(stage, key)
        elif axis.key != "seed":
            raise BadInputError(
                f"{axis.key} changes nothing in the episodes. An axis is a key of the stage, "
                "or the seed. A setting of the training needs retraining, with trex-rl sweep."
            )


def _leave_out_idle_tests(
    terminal: Terminal, axes: Sequence[Override], subjects: Sequence[Subject]
) -> None:
    """Their episodes would be the same at every value, and flatten the mean."""
    first, notes = subjects[0], {}
    if len({(each.stage.name, *each.tests) for each in subjects}) > 1:
        raise BadInputError("Policies side by side need the same stage, with the same tests.")
    for axis, test in product(axes, first.tests):
        key = stage_key(axis, first.stage)
        whys = [key and why_idle(each.stage, test, key) for each in subjects]
        if all(whys):
            notes[test] = idle_note(axis.key, test, str(whys[0]))
    kept = [test for test in first.tests if test not in notes]
    if not kept:
        raise BadInputError(" ".join(f"{note}." for note in notes.values()))
    for note in notes.values():
        terminal.warn(f"{note}, so that test is left out.")
    for note in set.intersection(*({*each.idle_notes(kept)} for each in subjects)):
        terminal.warn(note)
    for subject in subjects:
        subject.stage = only_tests(subject.stage, [test for test in kept if test])


def _metrics(subjects: Sequence[Subject], options: argparse.Namespace) -> list[str]:
    stage = subjects[0].stage
    known = set.intersection(*({*metric_names(each.stage)} for each in subjects))
    usual = [name for name in (*headline_goals(stage), *stage.gate) if name in known]
    metrics = list(dict.fromkeys(options.metric or usual or ["episode_return"]))
    for name in metrics:
        if name not in known:
            raise BadInputError(unknown("--metric", name, known))
    if options.to and options.to.suffix.lower() in FIGURES and len(metrics) > MAX_PANELS:
        raise BadInputError(f"A figure has at most {MAX_PANELS} metrics.")
    return metrics


def _show_points(terminal: Terminal, points: list[Point], first: Subject, labelled: bool) -> None:
    head, *others = ["setting"] * labelled + [*points[0].values, *points[0].metrics]
    table = plain_table(head)
    for name in others:
        table.add_column(name, justify="right", overflow="fold")
    for each in points:
        cells = (
            f"{figure(mean)} {bracketed(ends)}".strip() for mean, ends in each.metrics.values()
        )
        table.add_row(*[each.setting] * labelled, *map(shown, each.values.values()), *cells)
    terminal.out.print(table)
    tests = list(first.stage.tests)
    where = f" of the test{'s' * (len(tests) > 1)} {listed(tests)}" if tests else ""
    terminal.say(
        f"Each row has {counted(first.episodes, 'episode')}{where}. {brackets_note(points)}"
    )
