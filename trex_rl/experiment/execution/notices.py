"""What a user should know about the output that a command has come into."""

import shlex
from collections.abc import Iterator

from trex_rl.experiment.planning.schedule import Schedule
from trex_rl.experiment.storage.records import State, code_version
from trex_rl.files.store import Store


def resume_command(store: Store) -> str:
    return f"trex-rl resume {shlex.quote(str(store))}"


def notices(schedule: Schedule) -> Iterator[str]:
    store, results = schedule.store, schedule.results.values()
    yield from schedule.damage
    if others := sum(bool(set(result.state.codes) - {code_version()}) for result in results):
        yield (
            f"Another version of trex-rl trained {others} of the trials in {store}. They are kept, "
            "and ranked apart from this version's; force=true retrains them."
        )
    if edited := _edited_since(schedule):
        yield (
            f"Your code or its data has changed since {edited} of the trials in {store} ran, so "
            "they are trained anew. The earlier ones stay in the table."
        )
    asked = schedule.results
    if stopped := _stopped_earlier(schedule):
        yield (
            f"{stopped} unfinished trials in {store} have other settings than this command gives. "
            f"This finishes them: {resume_command(store)}"
        )
    if left := sum(each.role == "grid" and each.id not in asked for each in schedule.forgotten):
        yield (
            f"An earlier command planned {left} other trials in {store} that never began. They "
            "leave the plan, until that command is run again."
        )


def _stopped_earlier(schedule: Schedule) -> int:
    """Of the same algorithms, stages and seeds, as after an upgrade that changed a recipe."""
    places = {
        (r.record.algorithm, r.record.stage, r.record.seed) for r in schedule.results.values()
    }
    return sum(
        State.read(schedule.store / record.path).status == "unfinished"
        for key, record in schedule.manifest.trials.items()
        if key not in schedule.results
        and (record.algorithm, record.stage, record.seed) in places
        and record.role == "grid"
        and not record.blocked
    )


def _edited_since(schedule: Schedule) -> int:
    """How many trials yet to start have a stored twin that ran other code of the user's."""
    ran = {
        (record.command, record.user_code)
        for key, record in schedule.manifest.trials.items()
        if key not in schedule.results
    }
    new = (result.record for result in schedule.results.values() if not result.state.run_id)
    asked = {record.command: record.user_code for record in new}
    return len({command for command, code in ran if asked.get(command, code) != code})
