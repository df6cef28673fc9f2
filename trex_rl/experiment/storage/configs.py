"""Every planned trial's config, so that a sweep can be finished without its command."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from trex_rl.files.digests import digest

Values = dict[str, Any]
Change = tuple[tuple[str, ...], Any]
"""A key's path, and its value."""


class Configs(BaseModel):
    """A few whole configs, and for each trial what it changes in one of them."""

    bases: dict[str, Values] = {}
    trials: dict[str, tuple[str, list[Change]]] = {}
    _base_names: dict[tuple[str, str], str] = {}

    def add(self, key: str, values: Values) -> None:
        kind = (values["algorithm"]["name"], values["stage"]["name"])
        if kind not in self._base_names:
            self._base_names[kind] = digest(values, 16)
            self.bases[self._base_names[kind]] = values
        name = self._base_names[kind]
        self.trials[key] = (name, list(_changes(self.bases[name], values)))

    def get(self, key: str) -> Values | None:
        if key not in self.trials:
            return None
        name, changes = self.trials[key]
        values = deepcopy(self.bases[name])
        for path, value in changes:
            group = values
            for part in path[:-1]:
                group = group[part]
            group[path[-1]] = deepcopy(value)
        return values

    def keep(self, keys: Collection[str]) -> None:
        self.trials = {key: stored for key, stored in self.trials.items() if key in keys}
        self.bases = {name: self.bases[name] for name, _ in self.trials.values()}


def _changes(base: Any, value: Any, path: tuple[str, ...] = ()) -> Iterator[Change]:
    if isinstance(base, dict) and isinstance(value, dict) and list(base) == list(value):
        for key in base:
            yield from _changes(base[key], value[key], (*path, key))
    elif repr(base) != repr(value):  # 1, 1.0 and true are equal, and a user's code may mind.
        yield path, value
