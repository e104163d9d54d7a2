"""A place in a video, as a user types it: a frame number or a time."""

import re
from typing import NamedTuple

from siamtrack.errors import InputError
from siamtrack.media.sources import Source

_SECONDS = r"(\d{1,9}(?:[.,]\d+)?)"
_CLOCK = re.compile(rf"(?:(\d{{1,4}}):)?(\d{{1,6}}):{_SECONDS}")


class Moment(NamedTuple):
    frame: int = 0
    seconds: float | None = None

    def index_in(self, source: Source) -> int:
        return self.frame if self.seconds is None else source.index_at(self.seconds)


def parse_moment(text: str) -> Moment:
    """`250` is a frame; `83.5s`, `1:23.5` and `0:01:23.5` are times."""
    text = text.strip().lower()
    if re.fullmatch(r"\+?\d{1,12}", text):
        return Moment(int(text))
    if plain := re.fullmatch(rf"{_SECONDS} ?s", text):
        return Moment(seconds=float(plain[1].replace(",", ".")))
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        if seconds < 60 and (minutes < 60 or clock[1] is None):
            return Moment(seconds=hours * 3600 + minutes * 60 + seconds)
    raise InputError(
        f"{text!r} is neither a frame number (from 0) nor a time such as 1:23.5 or 83.5s"
    )


def parse_range(text: str) -> tuple[Moment | None, Moment | None]:
    """The first and last of `100-250`, `0:04-0:10`, `100-`, `-250` or `100` alone."""
    first, dash, last = text.partition("-")
    return (
        None if dash and not first.strip() else parse_moment(first),
        None if dash and not last.strip() else parse_moment(last if dash else first),
    )


class Absence(NamedTuple):
    name: str | None
    first: Moment
    last: Moment


def parse_absence(text: str) -> Absence:
    """`100-250`, `0:04-0:10`, or with the target's name, `Ann=100-250`."""
    name, _, span = text.rpartition("=")
    first, dash, last = span.partition("-")
    return Absence(name or None, parse_moment(first), parse_moment(last if dash else first))
