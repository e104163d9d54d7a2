import cv2
import numpy as np

from siamtrack import Box, Tracker
from siamtrack.geometry import overlap
from tests.core.scenes import RED, follow, ground, line, overlaps, walk


def test_the_mask_of_a_part_stays_in_its_box():
    frames, boxes = walk(line((200, 160), (230, 160), 15), length=110)
    x, y, w, h = boxes[0]
    for result in follow(Tracker("siammask"), frames, (x, y, 0.6 * w, h)):
        assert Box.of_mask(result.mask).w < 1.25 * result.box.w < 0.9 * w


def test_a_mask_carries_a_whole_object_through_a_sudden_change_of_shape():
    frames, boxes = [], []
    for axes in [(40, 14)] * 6 + [(12, 44)] * 8:
        frames.append(cv2.ellipse(ground(), (200, 160), axes, 0, 0, 360, RED, cv2.FILLED))
        boxes.append(Box.around(200.5, 160.5, 2 * axes[0] + 1, 2 * axes[1] + 1))
    results = follow(Tracker("siammask"), frames, boxes[0])
    assert not any(r.lost for r in results)
    assert overlaps(results[10:], boxes[10:]).min() > 0.7
    assert overlap(Box.of_mask(results[-1].mask), boxes[-1]) > 0.8


def test_a_mask_does_not_carry_a_target_that_has_gone():
    frames, boxes = walk([*line((200, 160), (210, 160), 6), *[None] * 4])
    results = follow(Tracker("siammask"), frames, boxes[0])
    assert np.flatnonzero([r.lost for r in results]).tolist() == [6, 7, 8, 9]
