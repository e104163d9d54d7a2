"""The tracker's side of TraX, the protocol by which the VOT toolkit drives trackers."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from siamtrack import Tracker, update_all
from siamtrack.errors import InputError, SiamtrackError
from siamtrack.evaluation.runs import Answer, answer_like, confidence_of
from siamtrack.formats.vot import Mask, Polygon, Region, bounding_box
from siamtrack.geometry import Box
from siamtrack.media.images import Channels, read_channels, to_bgr
from siamtrack.settings import Settings

try:
    import trax
except ImportError:
    raise InputError("trax needs the TraX library: pip install 'siamtrack[vot]'") from None


def serve(settings: Settings, multiple: bool = False) -> None:
    """Answers on standard output, or on the port in TRAX_SOCKET, until the client quits."""
    Tracker.from_settings(settings)  # bad weights are reported before the client is greeted
    formats = [trax.Region.RECTANGLE, trax.Region.POLYGON, trax.Region.MASK]
    try:
        name = f"siamtrack-{settings.head}"
        server = trax.Server(formats, [trax.Image.PATH], tracker_name=name, multiobject=multiple)
        try:
            _converse(server, settings)
        except SiamtrackError as error:
            with suppress(trax.TraxException):
                server.quit(str(error))
            raise
    except trax.TraxException as error:
        raise InputError(f"the TraX client broke off or broke the protocol ({error})") from error


def _converse(server: Any, settings: Settings) -> None:
    targets: dict[Tracker, Answer] = {}
    while (request := server.wait()).type != trax.TraxStatus.QUIT:
        if request.type == trax.TraxStatus.INITIALIZE:
            targets.clear()
        image = _frame(read_channels(Path(request.image["color"].path())))
        results = update_all(list(targets), image) if targets else []
        replies = [
            (_to_trax(answer(result)), {"confidence": confidence_of(result)})
            for answer, result in zip(targets.values(), results, strict=True)
        ]
        for given, _ in request.objects or ():
            region, tracker = _from_trax(given), Tracker.from_settings(settings)
            if (box := bounding_box(region)) is None:
                raise InputError("the TraX client gave an empty region to track")
            tracker.init(image, box)
            targets[tracker] = answer_like(region)
            replies.append((given, {}))
        if not replies:
            raise InputError("the TraX client sent a frame before any region to track")
        server.status(replies)


def _frame(channels: Channels) -> np.ndarray:
    """16 bits are left for the trackers, which hold their levels steady."""
    if len(channels) == 1 and channels[0].dtype == np.uint16:
        return channels[0][..., ::-1] if channels[0].ndim == 3 else channels[0]
    return to_bgr(channels)


def _from_trax(region: Any) -> Region:
    if region.type == trax.Region.RECTANGLE:
        return Box(*region.bounds())
    if region.type == trax.Region.POLYGON:
        return Polygon(np.array(list(region)))
    if region.type == trax.Region.MASK:
        return Mask.of(region.array(), *region.offset())
    return region.code


def _to_trax(region: Region) -> Any:
    if isinstance(region, Box):
        return trax.Rectangle.create(*region)
    if isinstance(region, Polygon):
        return trax.Polygon.create([tuple(point) for point in region.points.tolist()])
    if isinstance(region, Mask):
        return trax.Mask.create(region.window().astype(np.uint8), region.x, region.y)
    return trax.Special.create(region)
