"""What a table's headings say about a box and its frame.

A heading is a set of words. One that holds any word not listed here is no known column, since that
word may change its meaning, as `centre` does that of `x`.
"""

from siamtrack.errors import InputError
from siamtrack.formats.table import without_remark, words_of

_SYNONYMS = {
    **dict.fromkeys(("center", "centroid", "middle", "mid", "ctr", "c"), "centre"),
    **dict.fromkeys(("bbox", "bb", "roi", "rect", "rectangle", "boxes"), "box"),
    **dict.fromkeys(("begin", "first", "from", "initial", "init"), "start"),
    **dict.fromkeys(("stop", "last", "until", "to", "final"), "end"),
    **dict.fromkeys(("timestamp", "timecode", "t"), "time"),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("msec", "millis", "millisecond", "milliseconds"), "ms"),
    **dict.fromkeys(("keyframe", "frameno", "framenum", "framenumber", "frameid"), "frame"),
    **dict.fromkeys(("frameidx", "frameindex"), "frame"),
    **{"width": "w", "height": "h", "upper": "top", "lower": "bottom"},
}
_FILLERS = {"px", "pixel", "pixels", "pos", "position", "coord", "coordinate", "coordinates"}
_FILLERS |= {"edge", "corner", "bounding", "of", "the", "in", "at", "optional"}
_PHRASES = {
    "box": "box, box x y w h, box xywh",
    "x": "x, left, x left, x top left, x1, x 1, xmin, x min, minx, xtl, x tl, bx",
    "y": "y, top, y top, y top left, y1, y 1, ymin, y min, miny, ytl, y tl, by",
    "x0": "x0, x 0",
    "y0": "y0, y 0",
    "x2": "x2, x 2, right, x right, x bottom right, xmax, x max, maxx, xbr, x br",
    "y2": "y2, y 2, bottom, y bottom, y bottom right, ymax, y max, maxy, ybr, y br",
    "cx": "cx, xc, x centre, xcentre, xcenter, centrex, centerx",
    "cy": "cy, yc, y centre, ycentre, ycenter, centrey, centery",
    "w": "w, bw",
    "h": "h, bh",
    "name": "name, target, target name, object name, target id, object id, track id, track",
    "label": "label, class, category, class name, label name, category name",
}
_COLUMNS = {
    frozenset(phrase.split()): column
    for column, phrases in _PHRASES.items()
    for phrase in phrases.split(",")
}
_WHEN = {"start", "end", "frame", "time", "when", "s", "ms"}
_WHEN_FILLERS = {"number", "no", "num", "nr", "n", "index", "idx", "id", "key", "hh", "mm", "ss"}
_WHEN_FILLERS |= {"0", "based", "zero", "frames"}

# Each moment has a column for frames or typed times, one for seconds and one for milliseconds.
FRAME_COLUMNS = ("frame", "frame_s", "frame_ms")
END_COLUMNS = ("end", "end_s", "end_ms")
SHAPE_COLUMNS = ("box", "x", "y", "x0", "y0", "x2", "y2", "cx", "cy", "w", "h")
BOX_COLUMNS = (*SHAPE_COLUMNS, "name", "label", *FRAME_COLUMNS)


def box_column(heading: str) -> str | None:
    """One of BOX_COLUMNS or END_COLUMNS. A remark on a number that is not understood is refused."""
    if column := _column(heading):
        return column
    column = _column(without_remark(heading))
    if column and column not in ("name", "label"):
        raise InputError(
            f"cannot tell what the column {heading!r} holds: give pixels under x,y,w,h, "
            "x1,y1,x2,y2 or cx,cy,w,h, and frames from 0 under frame, or seconds under time"
        )
    return column


def _column(heading: str) -> str | None:
    words = {_SYNONYMS.get(word, word) for word in words_of(heading)} - _FILLERS
    if words & _WHEN and words <= _WHEN | _WHEN_FILLERS and not {"start", "end"} <= words:
        in_frames = words & {"frame", "frames"} and "s" not in words
        seconds = words & {"time", "s"} and not in_frames
        unit = "_ms" if "ms" in words else "_s" if seconds else ""
        return ("end" if "end" in words else "frame") + unit
    return _COLUMNS.get(frozenset(words)) or _COLUMNS.get(frozenset(words - {"box"}))
