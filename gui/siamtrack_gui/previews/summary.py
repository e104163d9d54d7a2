"""What the preview says about its picture, and about how the export may differ."""

from siamtrack.effects.blur import Blur
from siamtrack.effects.motion import shown_places
from siamtrack.effects.registry import EFFECTS
from siamtrack.effects.stabilise import Stabilise
from siamtrack.formats.registry import Masks
from siamtrack.projects.previewing import Plan
from siamtrack.projects.target import Target


def lacking_masks(plan: Plan) -> list[Target]:
    wanted = EFFECTS[plan.kind].masks >= Masks.WANTED
    return [target for target in plan.targets if wanted and not target.gives_masks]


def summary_of(plan: Plan, unmeasured: range, sharp: bool) -> str:
    renderer, frames = plan.renderer, plan.renderer.clip.frames
    if lacking := lacking_masks(plan):
        return f"{lacking[0].name} has no masks, so its box stands in."
    if isinstance(renderer, Blur):
        cover = renderer.cover
        parts = [f"Blurred whole: {cover.whole.sum():,} frames. Widened: {cover.widened.sum():,}."]
        if sharp:
            parts.append("This frame is shown sharp, for drawing.")
        elif not all(target.is_checked for target in plan.targets):
            parts.append("The export tracks again in careful mode, and may differ.")
        return " ".join(parts)
    parts = ["{} \N{MULTIPLICATION SIGN} {} px.".format(*renderer.size)]
    if isinstance(renderer, Stabilise):
        parts.append(f"Locked on to {plan.targets[shown_places(renderer.clip)[0]].name}.")
    if unmeasured:
        parts.append(f"Measuring the camera's motion: {1 - len(unmeasured) / len(frames):.0%}.")
    elif EFFECTS[plan.kind].crops and frames.stop < renderer.clip.length(0):
        parts.append("The view may change as more is tracked.")
    return " ".join(parts)
