"""`siamtrack find`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from siamtrack.cli import options
from siamtrack.cli.options import say, settings_from, watching
from siamtrack.errors import InputError, OutputError, SiamtrackError

NO_MATCH = 1


def command(
    example: Annotated[
        Path, typer.Argument(metavar="EXAMPLE", description="A picture of the object.")
    ],
    source: Annotated[
        str, typer.Argument(metavar="INPUT", description="An image, a video or a folder of images.")
    ],
    box: Annotated[
        str | None,
        typer.Option(description="The object, if it does not fill the example.", metavar="X,Y,W,H"),
    ] = None,
    most: Annotated[
        int, typer.Option(description="How many matches to list.", metavar="N", ge=1)
    ] = 5,
    frame: Annotated[
        str,
        typer.Option(description="The first frame to search: a number or a time.", metavar="WHEN"),
    ] = "0",
    end: Annotated[
        str | None, typer.Option(description="The last frame to search.", metavar="WHEN")
    ] = None,
    every: Annotated[
        int | None,
        typer.Option(
            description="Search every Nth frame.",
            metavar="N",
            ge=1,
            show_default="two a second of video; every image",
        ),
    ] = None,
    heat_map: Annotated[
        Path | None,
        typer.Option(
            description="Draw the best frame with its scores and matches.", metavar="IMAGE"
        ),
    ] = None,
    force: options.Force = False,
    device: options.Device = "cpu",
    threads: options.Threads = 1,
    weights: options.Weights = None,
    certificate: options.Certificate = None,
) -> None:
    """Find an object in an image or a video, from one example of it.

    Prints the best matches as CSV. With no match, says so and exits with status 1.
    """
    from siamtrack import Finder
    from siamtrack.files import replacing, writing
    from siamtrack.formats.boxes import parse_box
    from siamtrack.formats.moments import parse_moment
    from siamtrack.jobs.find import Search, usual_step
    from siamtrack.jobs.keyframes import first_frame, stop_frame
    from siamtrack.media.images import check_image_name, read_image, write_image
    from siamtrack.media.sources import is_live, open_source
    from siamtrack.projects.outputs import check_places, weight_files
    from siamtrack.projects.progress import CancelledError

    if is_live(source) and end is None:
        raise InputError("a camera or a stream has no end of its own: add --end")
    settings = settings_from(device=device, threads=threads, weights=weights)
    if heat_map:
        check_image_name(heat_map)
        inputs = [example, None if is_live(source) else Path(source), certificate]
        check_places([(heat_map, False)], [*inputs, *weight_files(settings)], force)
    search = Search(Finder(read_image(example), parse_box(box) if box else None, settings), most)
    with open_source(source, certificate=certificate) as opened:
        start = first_frame(parse_moment(frame), opened)
        stop = stop_frame(parse_moment(end) if end else None, opened, start)
        step = every or usual_step(opened)
        total = (min(stop, opened.length or stop) if stop else opened.length or 0) - start
        failure: SiamtrackError | None = None
        with watching("Searching") as progress, closing(opened.frames(start, stop)) as frames:
            try:
                for done, picture in enumerate(frames):
                    if done % step == 0:
                        search.add(picture)
                    progress.advance(done + 1, total)
            except CancelledError:
                failure = CancelledError(f"interrupted; searched up to frame {picture.index}")
            except InputError as error:
                failure = error
    try:
        with writing("standard output"):
            sys.stdout.write(search.as_csv() if search.hits else "")
            sys.stdout.flush()
    except OutputError as error:  # the heat map may still fit
        failure = error
    if heat_map and (drawn := search.picture()) is not None:
        with replacing(heat_map) as temporary:
            write_image(temporary, drawn)
    if failure:
        raise failure
    if not search.hits:
        say(f"No match for {example} in {opened.name}")
        raise typer.Exit(NO_MATCH)
