"""The frame loop's states, and its verdicts on a frame."""

from enum import Enum, auto


class State(Enum):
    TRACKING = auto()
    MISSED = auto()  # lost for a frame or two: a good match near the last place resumes the track
    HIDDEN = auto()  # behind a neighbour: it coasts, and is expected to come out again
    LOST = auto()  # the whole frame is searched, and every candidate must be verified
    SWITCHED = auto()  # a recheck has just moved the box to a better match


class Verdict(Enum):
    # The frame is reported as tracked:
    ACCEPTED = auto()  # the local search's candidate is the target
    UNCHANGED = auto()  # its pixels match so well that the network did not look
    IN_PLACE = auto()  # the network missed it, but its pixels are where they were expected
    PROPAGATED = auto()  # the last mask found it
    REDETECTED = auto()  # a candidate passed verification
    # The frame is reported as lost:
    WEAK = auto()  # no candidate scores enough
    UNVERIFIED = auto()  # one does, but it needs verification and has not passed
    LOOKALIKE = auto()  # one does, but it is more like a known lookalike than like the target
    HIDDEN = auto()  # a neighbour is where the target should be
    CUT = auto()  # the scene has changed
    SWITCHED = auto()  # a recheck found a better match than the object being followed
