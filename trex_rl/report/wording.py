"""Numbers as people read them, the same in the terminal and in the report."""

from collections.abc import Mapping, Sequence
from typing import Any

EMPTY = "-"
LISTED = 4


def figure(value: float | None) -> str:
    if value is None:
        return EMPTY
    return (
        f"{value:,.0f}"
        if abs(value) >= 1000
        else f"{value:.4g}"
        if abs(value) >= 100
        else f"{value:.3g}"
    )


def bracketed(interval: tuple[float, float] | None) -> str:
    """With more digits where the usual ones would make its ends look the same."""
    if interval is None:
        return ""
    ends = [figure(end + 0.0) for end in interval]
    if ends[0] == ends[1]:
        ends = [f"{end + 0.0:,.6g}" for end in interval]
    return f"[{', '.join(ends)}]"


def listed(names: Sequence[str], joint: str = "and") -> str:
    """Such as "a, b and c". A long list ends with how many more there are."""
    if len(names) > LISTED:
        names = [*names[: LISTED - 1], f"{len(names) - LISTED + 1:,} more"]
    *first, last = names
    return f"{', '.join(first)} {joint} {last}" if first else last


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def tally(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def rounded_count(count: float) -> str:
    """Such as 1.25M."""
    rounded = float(f"{count:.3g}")
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if rounded >= size:
            return f"{rounded / size:g}{unit}"
    return f"{rounded:g}"


def disk_size(size: float) -> str:
    text = rounded_count(size)
    return f"{text[:-1]} {text[-1]}B" if text[-1].isalpha() else f"{text} B"


def rough_duration(seconds: float) -> str:
    """To two digits, in the unit that suits it."""
    unit, size = ("s", 1) if seconds < 100 else ("min", 60) if seconds < 6000 else ("h", 3600)
    return f"{float(f'{seconds / size:.2g}'):,g} {unit}"
