"""Input past a stated limit is refused, with little memory and processor time to do it in."""

import resource
import struct

import pytest

from support.commands import kwsdev
from support.corpora import by_gender, write_corpus
from support.tflite_builder import Builder


def refusal(*arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1536 << 20, 1536 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    message = kwsdev(*arguments, status=1, preexec_fn=cap, **options).stderr
    assert "limit" in message, message
    return message


def hollow(path, start, size):
    """A file that takes no room on the disk."""
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def importing(model):
    return refusal("import", model, "--frontend", "default", "--labels", "a,b", "--out", "run")


def test_a_clip_of_a_day(tmp_path):
    write_corpus(tmp_path / "data", by_gender(3, 3))
    size = 2 * 16000 * 86400
    header = struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, 16000, 32000, 2, 16, b"data", size
    )
    hollow(tmp_path / "data/yes/s0.wav", header, size + 44)
    assert "s0.wav" in refusal("train", "data", "--out", "run")


def test_a_table_of_a_hundred_gigabytes(tmp_path):
    hollow(tmp_path / "p.csv", b"label,prediction\n", 100 << 30)
    assert "p.csv" in refusal("bias", "p.csv")
    assert "p.csv" in refusal("train", "p.csv", "--out", "run")


def test_a_table_of_too_many_words(tmp_path):
    (tmp_path / "p.csv").write_text("label,prediction\n" + "".join(f"{word},{word}\n" for word in range(100_000)))
    assert "100000 different words" in refusal("bias", "p.csv")


def test_a_model_file_of_a_hundred_gigabytes(tmp_path):
    hollow(tmp_path / "model.tflite", b"\0\0\0\0TFL3", 100 << 30)
    assert "model.tflite" in importing("model.tflite")


@pytest.mark.parametrize("rows", [1 << 30, 1 << 22])
def test_a_small_file_that_asks_for_vast_tensors_or_work(tmp_path, rows):
    build = Builder((1, 8, 1, 8))
    output = build.conv(build.input, 8, (500, 1), same=True)
    for tensor in (build.input, output):
        build.graph.tensors[tensor.index].shape = [1, rows, 1, 8]
    (tmp_path / "model.tflite").write_bytes(build.finish(output))
    assert "model.tflite" in refusal("export", "model.tflite", "--out", "kws")


def test_a_grid_of_a_billion_models(tmp_path):
    numbers = list(range(1, 1001))
    (tmp_path / "grid.toml").write_text(f"seed = {numbers}\nepochs = {numbers}\nbatch_size = {numbers}\n")
    assert "1,000,000,000 combinations" in refusal("sweep", ".", "--grid", "grid.toml", "--out", "sweep")


def test_a_front_end_too_fine_to_train_on(tmp_path):
    settings = ["--set", "step_ms=1", "--set", "bands=256", "--set", "clip_ms=4000"]
    assert "features a clip" in refusal("train", ".", "--out", "run", *settings)
