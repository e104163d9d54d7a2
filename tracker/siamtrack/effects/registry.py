"""Every effect, a row each. `--help` reads it, so renderers are named, not imported."""

from dataclasses import dataclass

from siamtrack.errors import InputError
from siamtrack.formats.registry import Kind, Masks

DEFAULT_EFFECT = "annotate"
SPELLINGS = {"stabilize": "stabilise", "cut-out": "cutout"}
_VIDEO = "A video, with the sound kept."
_BLUR = "Tracks carefully, both ways. Under doubt, it hides everywhere that a target might be."


@dataclass(frozen=True, kw_only=True)
class Effect(Kind):
    renderer: str  # `module:Class` of a `base.Renderer`
    suffix: str = ".mp4"
    images: bool = True
    steadies: bool = False  # needs the video's `motion.Motion`, which takes a pass of its own
    alpha: bool = False  # draws BGRA where the file can hold it


EFFECTS = {
    "annotate": Effect(
        title="Boxes, masks and trails",
        note=_VIDEO,
        renderer="siamtrack.effects.annotate:Annotate",
        masks=Masks.USED,
    ),
    "blur": Effect(
        title="Blur the targets",
        note=_BLUR,
        renderer="siamtrack.effects.blur:Blur",
        careful=True,
        whole_track=True,
        hides=True,
        smooths=False,
    ),
    "blur-mask": Effect(
        title="Blur the targets by their masks",
        note=_BLUR,
        renderer="siamtrack.effects.blur_mask:MaskBlur",
        careful=True,
        masks=Masks.NEEDED,
        whole_track=True,
        hides=True,
        smooths=False,
    ),
    "follow": Effect(
        title="A steady crop that follows",
        note="Keeps the targets in view, and takes out the camera's shake.",
        renderer="siamtrack.effects.follow:Follow",
        whole_track=True,
        crops=True,
        steadies=True,
    ),
    "stabilise": Effect(
        title="Stabilise on the target",
        note="Locks on to the first target that is shown, so that it stands still.",
        renderer="siamtrack.effects.stabilise:Stabilise",
        whole_track=True,
        crops=True,
        steadies=True,
        smooths=False,
    ),
    "cutout": Effect(
        title="Cut out the targets",
        note="Keeps only their masks. A target with none is tracked again to make them.",
        renderer="siamtrack.effects.cutout:Cutout",
        masks=Masks.WANTED,
        alpha=True,
        smooths=False,
    ),
}


def check_effect(name: str) -> str:
    """Gives the name as `EFFECTS` spells it."""
    name = SPELLINGS.get(name, name)
    if name not in EFFECTS:
        raise InputError(f"unknown effect {name!r}: choose from {', '.join(EFFECTS)}")
    return name
