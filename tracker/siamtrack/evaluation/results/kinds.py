"""The result files of each protocol."""

from siamtrack.evaluation.results.base import ResultFiles
from siamtrack.evaluation.results.boxes import Boxes
from siamtrack.evaluation.results.masks import Masks
from siamtrack.evaluation.results.trajectories import Trajectories

RESULT_FILES: dict[str, ResultFiles] = {
    "one-pass": Boxes(),
    "vot-reset": Trajectories(("baseline",), resets=True),
    "vot-anchor": Trajectories(("baseline",), anchored=True),
    "long-term": Trajectories(("longterm", "unsupervised"), confident=True),
    "davis": Masks(),
}
