"""Trackers named with changes, to compare settings, weights or constants in one run.

attention:update=off                an argument of `Tracker`
attention:weights=FOLDER
siamrpn:tuning.lost=0.3             a field of the head's `Tuning`
attention:motion.COASTING=0.8       a constant of a module in `siamtrack.tracking`
"""

import re
from ast import literal_eval
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from unittest.mock import patch

from siamtrack import Tracker
from siamtrack.heads.registry import REGISTRY


class Variant:
    def __init__(self, name: str, **options) -> None:
        head, *changes = re.split(r":(?=[\w.]+=)", name)
        self.patches, tuning = [], {}
        for key, text in (change.split("=", 1) for change in changes):
            owner, _, field = key.rpartition(".")
            if not owner:
                options[field] = int(text) if field == "threads" else text
            elif owner == "tuning":
                tuning[field] = literal_eval(text)
            else:
                module = import_module(f"siamtrack.tracking.{owner}")
                self.patches.append(patch.object(module, field, literal_eval(text)))
        self.tracker, method = Tracker(head, **options), REGISTRY[head]
        if tuning:
            self.patches.append(patch.object(method, "tuning", replace(method.tuning, **tuning)))

    def init(self, frame, box):
        return self.changed(self.tracker.init, frame, box)

    def update(self, frame):
        return self.changed(self.tracker.update, frame)

    def changed(self, method, *arguments):
        with ExitStack() as stack:
            for change in self.patches:
                stack.enter_context(change)
            return method(*arguments)
