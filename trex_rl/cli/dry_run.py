"""`--dry-run`: the plan, and what it adds up to."""

from trex_rl.cli.terminal import Terminal
from trex_rl.experiment.estimate.probe import ProbeError
from trex_rl.experiment.estimate.rehearsal import Rehearsal
from trex_rl.experiment.estimate.totals import estimate
from trex_rl.experiment.execution import capacity
from trex_rl.experiment.planning.sweep_plan import Plan
from trex_rl.experiment.storage.records import MANIFEST, Record
from trex_rl.experiment.storage.results import Result, load_results
from trex_rl.report.wording import counted, disk_size, duration, rough_duration


def show_plan(plan: Plan, address: str | None, terminal: Terminal, measuring: bool) -> None:
    earlier = load_results(plan.store) if plan.store.exists(MANIFEST) else []
    outline = Rehearsal(plan, 1, lambda _: 1)
    # The first turn of a trial tells what becomes of it.
    running = {turn.attempt.id: turn.action for turn in reversed(outline.turns)}
    resting = {key: each.status for key, each in outline.results.items() if key not in running}
    if plan.space:
        for each in plan.space.planner.varying:
            terminal.say(f"  {each.key}: {each.override.values}")
        judged = (each for each in earlier if each.record.role == "search" and not plan.force)
        resting |= {each.record.id: "done" for each in judged if each.record.id not in running}
    else:
        actions = running | resting
        terminal.say("\n".join(_line(each.record, actions[each.record.id]) for each in plan.grid))
    blocked = list(resting.values()).count("blocked")
    gated = f", {blocked:,} blocked by a gate" * bool(blocked)
    about = "about " * bool(plan.space and running)
    terminal.say(
        f"\nTrials: {len(running):,} to run, {len(resting) - blocked:,} kept{gated}\n"
        f"Steps:  {about}{sum(turn.steps for turn in outline.turns):,}"
    )
    if measuring and running:
        _show_estimate(outline, earlier, len(running), address, terminal)


def _line(record: Record, action: str) -> str:
    swept = "".join(f" {key}={record.values[key]}" for key in record.swept)
    source = record.continues or record.parent
    after = f" after {source}" if source else ""
    return f"  {action:6} {record.id}  {record.budget:,} steps{swept}{after}"


def _show_estimate(
    outline: Rehearsal, earlier: list[Result], count: int, address: str | None, terminal: Terminal
) -> None:
    requests = outline.plan.resources
    room = capacity.slots(capacity.expected_nodes(address), requests) or capacity.limit(requests)
    try:
        found = estimate(outline, earlier, room or count)
    except ProbeError as error:
        terminal.warn(f"No estimate of disk and time: {error}")
        return
    pace = f"{counted(min(room or count, count), 'trial')} at a time"
    if address is None:
        place = f"on this machine, {pace}"
    elif room:
        place = f"on the cluster, {pace}"
    else:
        place = "if every trial gets a core at once; the cluster did not tell its size"
    source = "earlier trials"
    if found.measured:
        source = "a short measurement on this machine's CPU"
        if any(each.gpus or each.env_runners for each in requests):
            source += ", without GPUs or rollout workers"
    terminal.say(
        f"Disk:   about {disk_size(float(f'{found.size:.2g}'))}\n"
        f"Time:   about {rough_duration(found.seconds)} {place}\n"
        f"        ({duration(found.trial_seconds)} of trials in all, by {source})"
    )
