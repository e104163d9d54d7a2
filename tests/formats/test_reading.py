"""Other tools' files, laid out as their source code writes them; and files that are wrong."""

import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from siamtrack.errors import InputError
from siamtrack.formats.davis import write_indices
from siamtrack.formats.linking import link
from siamtrack.media.sources import open_source
from tests.projects.scenes import FRAMES, SIZE

META = "<meta><job><stop_frame>59</stop_frame></job>{}</meta>".format(
    "<original_size><width>192</width><height>128</height></original_size>"
)
CSV = "frame,target,x,y,w,h\n0,Ann,10.5,20,30,40\n30,Ann,12,22,30,40\n"


def rows(track):
    return [[frame, *box] for frame, box in zip(track.frames, track.boxes.round(2), strict=True)]


def cvat(body):
    return {"a.xml": f'<?xml version="1.0"?>\n<annotations>{META}{body}</annotations>'}


def box(frame, x=10, more=""):
    return f'<box frame="{frame}" xtl="{x}" ytl="20" xbr="{x + 30}" ybr="40" {more}/>'


def coco(annotations, names=("frame_000000.PNG", "frame_000030.PNG"), width=192):
    images = [
        {"id": n, "file_name": name, "width": width, "height": 128}
        for n, name in enumerate(names, 1)
    ]
    annotations = [{"category_id": 3, "bbox": [10, 20, 30, 40]} | note for note in annotations]
    categories = [{"id": 3, "name": "car"}]
    return json.dumps({"annotations": annotations, "images": images, "categories": categories})


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "Match day\n\n" + CSV.upper().replace("ANN", "Ann") + ",,,,,\n",
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t"),
        CSV.replace("30,Ann", "30, A\N{FULLWIDTH LATIN SMALL LETTER N}N "),
        CSV + CSV.splitlines()[0],
        "Frame No,Track ID,xmin,ymin,xmax,ymax\n30,Ann,12,22,42,62\n0,Ann,10.5,20,40.5,60",
        "time,name,cx,cy,width,height\n0,Ann,25.5,40,30,40\n1.2,Ann,27,42,30,40",
        'frame,id,bbox\n0,Ann,"[10.5, 20, 30, 40]"\n30,Ann,"[12, 22, 30, 40]"',
        '{"frame":0,"name":"Ann","bbox":[10.5,20,30,40]}\n\n'
        '{"frame":30,"name":"Ann","bbox":[12,22,30,40]}',
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(imported, text):
    (track,) = imported({"labels.txt": text}).tracks
    assert rows(track) == [[0, 10.5, 20, 30, 40], [30, 12, 22, 30, 40]]
    assert (track.name, track.implied) == ("Ann", [])


def test_our_own_table_may_have_names_that_differ_in_case(imported):
    text = "frame,target,x,y,w,h,state\n0,a,1,2,3,4,tracked\n0,A,5,6,7,8,tracked"
    assert len(imported({"t.csv": text}).tracks) == 2


def test_a_lost_row_is_a_gap(imported):
    text = "frame,target,x,y,w,h,score,state,doubtful\n0,a,1,2,3,4,1,tracked\n"
    text += "1,a,,,,,,absent\n2,a,1,2,3,4,0.1,LOST\n3,a,,,,,,absent\n4,a,1,2,3,4,0.5,tracked,True"
    (track,) = imported({"t.csv": text}).tracks
    assert track.absent == [range(1, 2), range(3, 4)]
    assert (track.scores.tolist(), track.doubtful.tolist()) == ([1, 0.5], [False, True])


def test_a_table_implies_absence_where_a_label_was_due_unless_it_has_states(imported):
    frames = {"whole": (0, 10, 20, 30, 40), "middle": (15, 25), "once": (20,), "apart": (5, 35)}
    lines = [f"{frame},{name},1,2,3,4" for name in frames for frame in frames[name]]
    tracks = imported({"t.csv": "\n".join(["frame,name,x,y,w,h", *lines])}).tracks
    assert [track.implied for track in tracks] == [[], [range(6), range(35, FRAMES)], [], []]
    tracks += imported({"t.csv": "\n".join(["frame,name,x,y,w,h,state", *lines])}).tracks
    assert not any(track.absent for track in tracks) and not tracks[5].implied


def test_mot_counts_from_1_and_ignores_flagged_rows(imported):
    truth = "1,7,11,21,30,40,1,2,1.0\n1,8,90,21,30,40,0,1,1\n5,9,90,21,5,5,1,1,1\n"
    truth += "9,7,11,21,30,40,1,2,0.2\n20,9,90,21,5,5,1,1,1\n"
    found = imported({"s/gt/gt.txt": truth, "s/gt/labels.txt": "person\ncar", "s/seqinfo.ini": ""})
    car, person = found.tracks
    assert rows(car) == [[0, 10, 20, 30, 40], [8, 10, 20, 30, 40]]
    assert (car.name, car.label, person.label) == ("target 7", "car", "person")
    assert (car.implied, person.implied) == ([range(16, FRAMES)], [])
    assert "flagged" in found.notes[0]


def test_mot_from_cvat_counts_pixels_from_0(imported):
    files = {"gt/gt.txt": "1,1,10.0,20.0,30.0,40.0,1,1,1.0\r\n", "gt/labels.txt": "car"}
    assert rows(imported(files).tracks[0]) == [[0, 10, 20, 30, 40]]


@pytest.mark.parametrize("between", [",", ", ", " ", ";", "\t"])
@pytest.mark.parametrize("above", ["", "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"])
def test_mot_detections_keep_a_score_of_0(imported, between, above):
    text = above + "1,-1,11,21,30,40,0,-1,-1,-1\n2,-1,12,21,30,40,0.5,-1,-1,-1\n"
    found = imported({"t.txt": text.replace(",", between)})
    assert (found.format, found.tracks[0].scores.tolist()) == ("mot", [0, 0.5])


def test_cvat_keeps_interpolated_and_occluded_boxes_and_marks_outside_as_absent(imported):
    shapes = box(2, more='keyframe="1" occluded="1"') + box(3, 11, 'keyframe="0"')
    shapes += box(4, more='outside="1"') + box(6, more='outside="1"') + box(9)
    shapes += box(30, more='outside="1"')
    (track,) = imported(cvat(f'<track id="0" label="car">{shapes}</track>')).tracks
    assert rows(track) == [[2, 10, 20, 30, 20], [3, 11, 20, 30, 20], [9, 10, 20, 30, 20]]
    assert (track.label, track.absent) == ("car", [range(4, 9), range(30, FRAMES)])


def test_what_cvat_itself_interpolated_is_left_to_be_tracked(imported):
    def track(*keys):
        shapes = (box(n, more=f'keyframe="{n in keys:d}"') for n in range(keys[0], FRAMES))
        return f'<track label="car">{"".join(shapes)}</track>'

    files = cvat("<dumped>2024-05-01</dumped>" + track(0, 30) + track(5) + track(40))
    found = imported(files)
    assert [track.frames.tolist() for track in found.tracks] == [[0, 30], [5], [40]]
    assert [track.implied for track in found.tracks] == [[], [range(5)], [range(40)]]
    assert "left 131 interpolated" in found.notes[0]
    assert [len(track.frames) for track in imported(files, name="cvat-all").tracks] == [60, 55, 20]


def test_coco_from_cvat_may_have_turned_boxes(imported):
    text = coco([{"image_id": 1, "segmentation": [], "attributes": {"rotation": 90.0}}])
    assert rows(imported({"a.json": text}).tracks[0]) == [[0, 5, 25, 40, 30]]


def test_cvat_shapes_exported_as_tracks_of_one_frame_are_linked(imported):
    outside = 'outside="1"'
    shapes = (box(n, 10 + n) + box(n + 1, more=outside) for n in (0, 30))
    (track,) = imported(cvat("".join(f'<track label="a">{s}</track>' for s in shapes))).tracks
    assert (track.frames.tolist(), track.implied) == ([0, 30], [])


def test_cvat_for_images_has_masks_polygons_and_turned_shapes(imported):
    found = imported(
        cvat("""<image id="4" name="frame_000004" width="192" height="128">
        <mask label="m" rle="1, 4, 1" left="5" top="7" width="3" height="2"></mask>
        <polygon label="p" points="10.00,10.00;14.00,10.00;14.00,12.00;10.00,12.00"/>
        <box label="b" xtl="50" ytl="50" xbr="70" ybr="60" rotation="90.00"/>
        <ellipse label="e" cx="100" cy="50" rx="10" ry="10" rotation="45.00"/>
        <points label="x" points="1,1"/></image><image id="5" name="frame_000005"/>""")
    )
    tracks = {track.label: track for track in found.tracks}
    assert tracks["m"].masks[4].window().tolist() == [[0, 1, 1], [1, 1, 0]]
    assert tracks["p"].masks[4].window().sum() == 8
    assert [rows(tracks[label])[0] for label in "mpbe"] == [
        [4, 5, 7, 3, 2], [4, 10, 10, 4, 2], [4, 55, 45, 10, 20], [4, 90, 40, 20, 20],
    ]  # fmt: skip
    assert "left out 1" in found.notes[0] and not tracks["m"].implied


@pytest.mark.parametrize("key", ["track_id", "instance_id", "attributes"])
def test_coco_identities_win_over_place(imported, key):
    def note(image, track, x):
        identity = {"track_id": track} if key == "attributes" else track
        return {"image_id": image, key: identity, "bbox": [x, 20, 30, 40]}

    text = coco([note(1, 0, 10), note(1, 5, 99), note(2, 0, 99), note(2, 5, 10)])
    first, second = imported({"a.json": text}).tracks
    assert (first.boxes[:, 0].tolist(), second.name, second.label) == ([10, 99], "target 5", "car")


def test_coco_subsets_join_and_an_image_with_no_annotation_is_a_gap(imported):
    runs = {"size": [128, 192], "counts": [130, 3, 128 * 192 - 133]}
    names = [f"frame_{n:06d}.PNG" for n in range(30)]
    files = {
        "annotations/instances_train.json": coco([{"image_id": 1}], names),
        "annotations/instances_val.json": coco(
            [{"image_id": 1, "iscrowd": 1, "segmentation": runs, "bbox": []}, {"image_id": 2}],
            ["frame_000030.PNG", "frame_000000.PNG"],
        ),
    }
    (track,) = imported(files).tracks
    assert rows(track) == [[0, 10, 20, 30, 40], [30, 1, 2, 1, 3]]
    assert (list(track.masks), track.implied) == ([30], [])


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["frame_000000", "frame_000030"], [0, 30]),
        (["frame_000010", "frame_000030"], [10, 30]),
        (["000001", "000031"], [0, 30]),
        (["000030", "000060"], [29, 59]),
        (["clip_5", "clip_31"], [4, 30]),
        (["clip_000002", "other_000003", "clip_000004"], [2, 4]),
        (["frame_000000_jpg.rf.0af3b", "frame_000030_jpg.rf.77c1e"], [0, 30]),
    ],
)
def test_frames_come_from_the_names_of_labels(imported, names, frames):
    files = {f"labels/{name}.txt": "0 0.5 0.5 0.25 0.25" for name in names}
    assert imported(files).tracks[0].frames.tolist() == frames


def test_labels_match_a_folder_of_images_by_name(imported, tmp_path):
    (tmp_path / "frames").mkdir()
    for name in ("IMG_7", "IMG_9", "IMG_20"):
        Image.new("RGB", SIZE).save(tmp_path / f"frames/{name}.jpg")
    files = {f"labels/{name}.txt": "0 0.5 0.5 0.25 0.25" for name in ("IMG_9", "IMG_20")}
    with open_source(tmp_path / "frames") as source:
        assert imported(files, "labels", source=source).tracks[0].frames.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("row", "name", "score", "masked"),
    [
        ("1 0.5 0.5 0.25 0.25", None, 1, False),
        ("\ufeff1;0,5;0,5;0,25;0,25\r\n", None, 1, False),
        ("1 0.5 0.5 0.25 0.25 0.8", None, 0.8, False),
        ("1 0.5 0.5 0.25 0.25 4", "target 4", 1, False),
        ("1 0.5 0.5 0.25 0.25 0.8 1", "target 1", 0.8, False),
        ("1 0.375 0.375 0.625 0.375 0.5 0.625", None, 1, True),
        ("1 0.375 0.375 0.625 0.375 0.5 0.625 0.8 4", "target 4", 0.8, True),
        ("1 0.5 0.375 0.625 0.5 0.5 0.625 0.375 0.5", None, 1, False),
    ],
)
def test_the_forms_of_a_yolo_row(imported, row, name, score, masked):
    files = {"labels/train/0.txt": row, "labels/train/1.txt": "", "data.yaml": "names: [a, b]"}
    (track,) = imported(files, "data.yaml").tracks
    assert rows(track) == [[0, 72, 48, 48, 32]] and (track.label, track.implied) == ("b", [])
    assert (track.name, track.scores[0], bool(track.masks)) == (name, score, masked)


@pytest.mark.parametrize("between", ["\n", "\r\n", "\n\n", " 0.9\n"])
def test_yolo_rows_stay_with_their_files(imported, monkeypatch, between):
    monkeypatch.setattr("siamtrack.formats.yolo_reading._BATCH_FILES", 3)
    one, other = "0 0.2 0.2 0.1 0.1", "1 0.8 0.8 0.1 0.1"
    texts = [one + between + other, "\n", other, one, "", "", ""]
    found = imported({f"{n}.txt": text for n, text in enumerate(texts)})
    assert [track.frames.tolist() for track in found.tracks] == [[0, 3], [0, 2]]


def test_a_cvat_download_of_yolo_reads_without_unpacking_its_frames(imported, tmp_path):
    with zipfile.ZipFile(tmp_path / "job.zip", "w") as archive:
        archive.writestr("obj.names", "ball\n")
        archive.writestr("train.txt", "data/obj_train_data/frame_000000.PNG\n")
        archive.writestr("obj_train_data/frame_000000.PNG", "not a mask")
        archive.writestr("obj_train_data/frame_000000.txt", "0 0.5 0.5 0.25 0.25\n")
        archive.writestr("__MACOSX/obj_train_data/._frame_000000.txt", b"\0")
    assert imported({}, "job.zip").tracks[0].label == "ball"


def test_a_zips_errors_name_it_and_its_size_is_limited(imported, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "job.zip", "w") as archive:
        archive.writestr("annotations.xml", "<annotations>" + " " * 100)
    with pytest.raises(InputError, match=r"job\.zip.annotations\.xml is not valid XML"):
        imported({}, "job.zip")
    monkeypatch.setattr("siamtrack.formats.reading.MOST_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to over"):
        imported({}, "job.zip")


def test_vot_codes_are_gaps_and_empty_regions_absences(imported):
    lines = "10,10,20,10,20,30,10,30\n0\nNaN,NaN,NaN,NaN\n0,0,0,0\nm190,7,4,1,0,4\n1.5,2,3,4"
    (track,) = imported({"t.txt": lines}).tracks
    assert rows(track) == [[0, 10, 10, 10, 20], [4, 190, 7, 4, 1], [5, 1.5, 2, 3, 4]]
    assert track.absent == [range(3, 4)] and track.masks[4].box == (190, 7, 2, 1)


@pytest.mark.parametrize("mode", ["P", "L", "RGB"])
def test_davis_takes_this_videos_masks_without_the_void(imported, tmp_path, mode):
    indices = np.zeros(SIZE[::-1], np.uint8)
    indices[8:22, 8:22] = 255 * (mode != "RGB")
    indices[10:20, 10:20], indices[50:60, 50:70] = 1, 2
    for name in ("clip/00000", "clip/00005", "other/00009"):
        path = tmp_path / f"Annotations/480p/{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_indices(path, indices)
        (Image.fromarray(indices) if mode == "L" else Image.open(path).convert(mode)).save(path)
    assert sorted(map(rows, imported({}).tracks)) == [
        [[0, 10, 10, 10, 10], [5, 10, 10, 10, 10]],
        [[0, 50, 50, 20, 10], [5, 50, 50, 20, 10]],
    ]


def test_a_target_is_absent_between_labelled_frames_that_lack_it(imported):
    near, far = "0 0.1 0.1 0.1 0.1\n", "0 0.9 0.9 0.1 0.1\n"
    texts = {0: near + far, 5: near, 10: near, 15: near + far, 20: far}
    first, second = imported({f"{n}.txt": text for n, text in texts.items()}).tracks
    assert (first.implied, second.implied) == ([range(20, FRAMES)], [range(5, 11)])


@pytest.mark.parametrize("every", [1, 3, 10, 30])
@pytest.mark.parametrize("seed", range(5))
def test_linking_keeps_identities_through_a_crossing(seed, every):
    random = np.random.default_rng(seed)
    frames = np.repeat(np.arange(0, 240, every), 3)
    objects = np.tile([0, 1, 2], len(frames) // 3)
    x = np.choose(objects, [2.0 * frames, 480 - 2.0 * frames, 1.0 * frames])
    boxes = np.column_stack([x, np.choose(objects, [0, 6, 150]), np.full((len(x), 2), 20)])
    boxes += random.normal(0, 0.3, boxes.shape)
    order = random.permutation(len(x))
    linked = link(frames[order], boxes[order], np.zeros(len(x)))
    assert len(set(linked)) == len(set(zip(linked, objects[order], strict=True))) == 3


def test_linking_parts_classes_and_does_not_revive_a_far_or_old_track():
    frames, x = np.array([0, 0, 1, 1, 2, 2, 50, 50]), [0, 99, 0, 500, 0, 0, 0, 500]
    boxes = np.column_stack([x, np.zeros(8), np.full((8, 2), 10)])
    assert link(frames, boxes, np.arange(8) == 5).tolist() == [0, 1, 0, 2, 0, 3, 0, 4]


def test_names_become_one_line_and_unique(imported):
    shape = '<box frame="0" xtl="1" ytl="1" xbr="9" ybr="9"><attribute name="name">{}</attribute>'
    body = "".join(f"<track>{shape.format(name)}</box></track>" for name in ("a\nb", "A b"))
    assert [track.name for track in imported(cvat(body)).tracks] == ["a b", "A b 2"]


def test_a_few_boxes_outside_the_picture_are_left_out_with_a_note(imported):
    found = imported({"t.txt": "1,2,3,4\n" * 20 + "500,2,3,4"})
    assert len(found.tracks[0].frames) == 20 and "left out 1" in found.notes[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>'}, "entities"),
        ({"a.xml": "<annotation/>"}, "not from CVAT"),
        ({"a.xml": "<annotations><task/><task/></annotations>"}, "several tasks"),
        ({"a.xml": cvat("")["a.xml"].replace("192", "1920")}, "1920x128, but .* is 192x128"),
        (cvat('<image id="0"/><track/>'), "tracks or images"),
        (cvat('<image id="0" width="5" height="5"/>'), "picture of 5x5"),
        (cvat('<track><box frame="1"/></track>'), "line 2: 'xtl' is missing"),
        (cvat(f"<track>{box(60)}</track>"), "longer video.* frame 60.* ends at 59"),
        ({"a.json": coco([{"image_id": 1}], width=640)}, "picture of 640x128"),
        ({"a.json": coco([{"image_id": 9}])}, "image 9, which it lacks"),
        ({"a.json": coco([{"image_id": 1, "bbox": [1]}])}, "not valid COCO"),
        ({"a.json": coco([{"image_id": 1}], ["a.jpg"])}, "no frame numbers"),
        ({"a.json": coco([{"image_id": 1}])[:-5]}, "not valid JSON"),
        ({"a.json": "[]"}, "not a COCO dataset"),
        ({"a.jsonl": '{"frame": 0, "box": [1,2,3,4]}\n{"frame'}, "line 2: not one whole"),
        ({"a.jsonl": '{"frame":0,"box":[1,2,3,4],"mask":{"size":[9,9]}}'}, "picture of 9x9"),
        ({"a.jsonl": '{"frame":0,"box":[1,2,3,4],"mask":{}}'}, "line 1: the mask"),
        ({"a.jsonl": '{"frame":0,"box":[1,2,3,4],"name":[]}'}, "name must be text"),
        ({"a.csv": CSV.replace("22", "2x")}, "line 3: y must be one number"),
        ({"a.csv": CSV[:-4]}, "line 3: a part of the box"),
        ({"a.csv": CSV.replace("10.5", "10,5")}, "line 2: more cells"),
        ({"a.csv": CSV.replace("\n30", "\n0")}, "Ann two boxes on frame 0"),
        ({"a.csv": CSV.replace("\n30", "\n1.5")}, "frame 1.5"),
        ({"a.csv": CSV.replace("12", "inf")}, "the box inf"),
        ({"a.csv": CSV.replace("12", "1200")}, "another picture size"),
        ({"a.csv": "x,y,w,h\n1,2,3,4"}, "no column `frame`"),
        ({"a.csv": "frame,x,y,w,h\n0,0.1,0.2,0.3,0.4"}, "fractions"),
        ({"a.txt": "0,1,10,10,10,10"}, "counts them from 1"),
        ({"a.txt": "".join(f"1,{n},10,10,10,10\n" for n in range(1001))}, "1,001 tracks"),
        ({"a.txt": "1,-1,10,10,10,10\n" * 1001}, "over 1,000 boxes"),
        ({"gt/gt.txt": "1,1,9,9,9,9", "seqinfo.ini": "imWidth=9\nimHeight=8"}, "picture of 9x8"),
        ({"groundtruth.txt": "0\n" * 61}, "61 regions"),
        ({"0.txt": "0 50 50 20 20", "1.txt": ""}, "0.txt: coordinates must be fractions"),
        ({"0.txt": "0 0.5", "1.txt": ""}, "0.txt: a row is"),
        ({"0.txt": "", "1.txt": ""}, "holds no box"),
        ({"a_0.txt": "", "b_0.txt": ""}, "several videos"),
        ({"a.txt": "some words"}, "no format"),
        ({"a.txt": ""}, "is empty"),
        ({"a.csv": CSV.encode("utf-16-le").decode()}, "not UTF-8"),
        ({"a.zip": "words"}, "cannot unpack"),
    ],
)
def test_a_wrong_file_gets_a_message(imported, files, message):
    with pytest.raises(InputError, match=message):
        imported(files)


def test_a_file_past_the_limit_is_refused_unread(imported, tmp_path):
    with (tmp_path / "big.csv").open("w") as file:
        file.write(CSV)
        file.truncate(513 << 20)
    with pytest.raises(InputError, match="over 512 MB"):
        imported({}, "big.csv")
