import csv
import io
import subprocess
import sys
from pathlib import Path

import av
import numpy as np

RED_BOX, BLUE_BOX = "10,16,20,20", "150,76,20,20"  # the squares on frame 0


def table(source):
    text = source.read_text(encoding="utf-8") if isinstance(source, Path) else source
    return list(csv.DictReader(io.StringIO(text)))


def boxes_of(rows):
    return np.array([[float(row[key] or "nan") for key in "xywh"] for row in rows])


def frames_of(rows):
    return [int(row["frame"]) for row in rows]


def refused(result, message):
    """Bad input gets one line that names the cause, a failing status and no results."""
    assert result.status != 0 and result.out == ""
    assert result.err.count("\n") == 1 and message in result.err, result.err


def cut_short(source, path):
    """Like a download that stopped: the index promises more frames than are there."""
    with av.open(source) as old, av.open(path, "w", options={"movflags": "faststart"}) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                new.mux(packet)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    return path


def process(*arguments, before="", **options):
    """The command as a process of its own, after the statements `before`."""
    code = f"{before}\nfrom siamtrack.cli.main import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **pipes, **options)
