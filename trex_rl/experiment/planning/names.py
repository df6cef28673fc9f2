"""Gives each setting a short name that no other setting of the output has."""

from contextlib import suppress

from trex_rl.errors import BadInputError
from trex_rl.experiment.storage.records import Manifest
from trex_rl.files.store import Store

SHORT, LONG = 8, 16


class SettingNames:
    def __init__(self, output: str) -> None:
        self._fingerprints: dict[str, str] = {}
        # A laptop that submits a job need not reach the output. The driver complains if it cannot.
        with suppress(BadInputError):
            manifest = Manifest.read(Store(output))
            for record in manifest.trials.values() if manifest else ():
                if record.fingerprint:
                    self._fingerprints[record.setting.partition("-")[0]] = record.fingerprint

    def name(self, fingerprint: str) -> str:
        """Its first digits, or more of them if another setting has those."""
        short, long = fingerprint[:SHORT], fingerprint[:LONG]
        taken = self._fingerprints.get(short, fingerprint) != fingerprint
        name = long if taken or long in self._fingerprints else short
        self._fingerprints[name] = fingerprint
        return name
