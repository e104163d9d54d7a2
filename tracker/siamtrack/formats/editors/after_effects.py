"""The text that After Effects puts on the clipboard for keyframes, and takes from it.

It has version 6's form, which every later version reads, and which other programs expect.
"""

import numpy as np

from siamtrack.formats.editors.paths import KeyframesWriter
from siamtrack.formats.rows import Subject


class AfterEffectsWriter(KeyframesWriter):
    def text_of(self, subject: Subject, stop: int) -> str:
        frames, boxes = self.paths.keyframes(subject, stop)
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])  # one for both axes, so that nothing is squashed
        scales = 100 * sizes / sizes[:1]
        facts = {
            "Units Per Second": f"{round(self.clip.source.fps, 3):g}",
            "Source Width": self.clip.size[0],
            "Source Height": self.clip.size[1],
            "Source Pixel Aspect Ratio": 1,
            "Comp Pixel Aspect Ratio": 1,
        }
        properties = {
            "Position": (_axes("pixels"), (f"{x:z.3f}\t{y:z.3f}\t0" for x, y in centres.tolist())),
            "Scale": (_axes("percent"), (f"{s:.3f}\t{s:.3f}\t100" for s in scales.tolist())),
            "Rotation": ("degrees", ["0"] * len(frames)),
        }
        lines = ["Adobe After Effects 6.0 Keyframe Data", ""]
        lines += (f"\t{name}\t{value}" for name, value in facts.items())
        for name, (units, values) in properties.items():
            lines += ["", name, f"\tFrame\t{units}"]
            lines += map("\t{}\t{}".format, frames.tolist(), values, strict=True)
        return "\n".join([*lines, "", "End of Keyframe Data", ""])


def _axes(unit: str) -> str:
    return "\t".join(f"{axis} {unit}" for axis in "XYZ")
