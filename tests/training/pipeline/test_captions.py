import pytest

from dynavid_core.errors import DynaVidError
from dynavid_training.ingest.discovery import discover
from dynavid_training.ingest.manifest import FlowSource

CAPTION = '一只猫, "leaping"'


def found(folder, files, videos=("clips/cat 1.mp4",)):
    for name, content in (dict.fromkeys(videos, "") | files).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    result = discover(folder, folder / "dataset", FlowSource(estimator="dis"), [], False)
    return {video.name: caption for video, caption in result.videos} | {
        s.name: s.reason for s in result.skips
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("clips/cat 1.txt", '\ufeff一只猫,\r\n"leaping"\r\n'),
        ("clips/cat 1.mp4.caption", CAPTION),
        ("all.csv", 'file_name,caption\nclips/cat 1.mp4,"一只猫, ""leaping"""\n'),
        (
            "all.csv",
            '\ufeffMy clips\r\n\r\nPrompt;Video Path\r\n"一只猫, ""leaping""";D:\\old\\clips\\cat 1.mp4\r\n',
        ),
        ("clips/all.tsv", f"id\ttext\ncat 1\t{CAPTION}\n\n"),
        ("all.jsonl", '\n{"video_path": "./clips/cat 1.mp4", "prompt": "一只猫, \\"leaping\\""}\r\n'),
    ],
)
def test_a_caption_reads_the_same_however_it_is_saved(tmp_path, name, text):
    assert found(tmp_path, {name: text}) == {"clips/cat 1.mp4": CAPTION}


def test_a_caption_that_is_not_utf8_is_named_and_not_guessed(tmp_path):
    assert (
        "is not UTF-8"
        in found(tmp_path, {"clips/cat 1.txt": "红色的猫在跳".encode("gbk")})["clips/cat 1.mp4"]
    )


def test_a_row_that_fits_two_videos_captions_neither(tmp_path):
    videos = ("a/x.mp4", "b/x.mp4", "a/y.mp4", "b/y.mp4")
    result = found(tmp_path, {"all.csv": "file,text\nx.mp4,one\na/y.mp4,two\nb/y.mp4,three"}, videos)
    assert "fits several videos" in result["a/x.mp4"] and "fits several videos" in result["b/x.mp4"]
    assert (result["a/y.mp4"], result["b/y.mp4"]) == ("two", "three")


def test_the_column_that_names_the_videos_is_used_and_a_table_that_names_none_is_reported(tmp_path):
    table = "file,id,text\nx,cat 1,a cat"
    assert found(tmp_path, {"all.csv": table}) == {"clips/cat 1.mp4": "a cat"}
    assert "names none of the videos" in found(tmp_path, {"all.csv": "file,text\ndog,a dog"})["all.csv"]


def test_a_row_means_the_video_beside_its_table_and_two_captions_are_refused(tmp_path):
    tables = {"a/all.csv": "file,text\nx,one", "b/all.csv": "file,text\nx.mp4,two"}
    result = found(tmp_path, tables | {"all.csv": "file,text\nold/b/x,three"}, ("a/x.mp4", "b/x.mp4"))
    assert result["a/x.mp4"] == "one" and "2 different captions" in result["b/x.mp4"]


def test_an_unquoted_comma_does_not_cut_a_caption_short(tmp_path):
    with pytest.raises(DynaVidError, match=r"Row 2 of all\.csv.*double quotes"):
        found(tmp_path, {"all.csv": "file,text\ncat 1.mp4,a cat, leaping"})
