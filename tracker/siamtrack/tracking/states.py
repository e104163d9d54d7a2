"""The frame loop's states, and its verdicts on a frame."""

from enum import Enum, auto


class State(Enum):
    TRACKING = auto()
    MISSED = auto()  # lost for a frame or two: a good match near the last place resumes the track
    LOST = auto()  # the whole frame is searched, and every candidate must be verified
    SWITCHED = auto()  # a recheck has just moved the box to a better match


class Verdict(Enum):
    # The frame is reported as tracked:
    ACCEPTED = auto()  # the local search's candidate is the target
    PROPAGATED = auto()  # the last mask found it
    REDETECTED = auto()  # a candidate passed verification
    # The frame is reported as lost:
    WEAK = auto()  # no candidate scores enough
    UNVERIFIED = auto()  # one does, but it needs verification and has not passed
    LOOKALIKE = auto()  # one does, but it is more like a known lookalike than like the target
    CUT = auto()  # the scene has changed
    SWITCHED = auto()  # a recheck found a better match than the object being followed
