import pytest

from siamtrack.errors import OutputError
from siamtrack.files import check_output, replacing


def test_a_file_is_replaced_only_when_the_new_one_is_whole(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
    with replacing(path) as temporary:
        temporary.write_text("new")
    assert path.read_text() == "new"


def test_an_input_is_never_an_output_under_any_name(tmp_path):
    source = tmp_path / "clip.mp4"
    source.write_text("video")
    (tmp_path / "hard.mp4").hardlink_to(source)
    for path in (source, tmp_path / "hard.mp4", tmp_path / "new/../clip.mp4"):
        with pytest.raises(OutputError, match="is an input"):
            check_output(path, [source], force=True)
    with pytest.raises(OutputError, match="holds the input"):
        check_output(tmp_path, [source], force=True, folder=True)


def test_what_exists_needs_force_and_the_right_kind(tmp_path):
    check_output(tmp_path, folder=True)
    check_output(tmp_path / "new/folder/a.csv")
    (tmp_path / "a.csv").touch()
    check_output(tmp_path / "a.csv", force=True)
    for path, folder, message in [
        (tmp_path / "a.csv", False, "--force"),
        (tmp_path, True, "--force"),
        (tmp_path, False, "is a folder"),
        (tmp_path / "a.csv/b.csv", False, "is not a folder"),
    ]:
        with pytest.raises(OutputError, match=message):
            check_output(path, folder=folder)
