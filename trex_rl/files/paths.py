"""Where the bundled files are."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ and sweeps/ inside the package, a checkout beside it.
_DATA = PACKAGE if (PACKAGE / "conf").is_dir() else PACKAGE.parent
CONF = _DATA / "conf"
SWEEPS = _DATA / "sweeps"
PRETRAINED = PACKAGE / "pretrained"
