"""The result files of each protocol."""

from tracker.evaluation.results.base import ResultFiles
from tracker.evaluation.results.boxes import Boxes
from tracker.evaluation.results.masks import Masks
from tracker.evaluation.results.trajectories import Trajectories

RESULT_FILES: dict[str, ResultFiles] = {
    "one-pass": Boxes(),
    "vot-reset": Trajectories(("baseline",), resets=True),
    "vot-anchor": Trajectories(("baseline",), anchored=True),
    "long-term": Trajectories(("longterm", "unsupervised"), confident=True),
    "davis": Masks(),
}
