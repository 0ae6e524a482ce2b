"""Training from the base model: from text, from a few recordings, and against a background."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile

from kwsdev import api, base
from kwsdev.base.sounds import carried_sounds, decoded, encoded
from kwsdev.common.errors import KwsdevError
from kwsdev.data import load_corpus, voices
from kwsdev.data.background import find_background
from kwsdev.data.synthetic import speak_corpus
from kwsdev.features import FrontEnd, float_features
from kwsdev.listening.host import detect
from kwsdev.listening.plan import ListeningPlan
from kwsdev.training import make_recipe, matching, talk
from kwsdev.training.architectures import phonetic
from kwsdev.training.keywords import prepare
from kwsdev.training.pronunciation import Pronunciation
from support.talking import spoken


@pytest.fixture(autouse=True)
def _few_takes(monkeypatch):
    monkeypatch.setattr(voices.Espeak, "takes", 60)


def test_a_phrase_is_learnt_from_its_text_and_a_part_of_it_is_not_the_phrase(tmp_path, capsys):
    run = api.train(None, tmp_path / "run", keywords="hello purple lamp", voices="espeak", epochs=200, batch_size=48)
    assert "Using 60 synthetic clips of hello purple lamp" in capsys.readouterr().err
    assert set(run.corpus.clips["synthetic"]) == {"true"}
    assert "false_per_hour" not in run.record.detector.validation

    plan = ListeningPlan(run)
    assert not plan.cost().obstacle
    assert plan.cost().cycles_per_second < 8.6e6
    assert plan.cost().ram_bytes < 32_000

    def detections(text):
        clips = [np.pad(spoken(text, f"en-us+{voice}"), 48_000) for voice in ("adam", "aunty", "belinda", "benjamin")]
        return len(detect(plan, clips, [None])[0])

    assert detections("hello purple lamp") == 4
    near = ["hello purple", "purple lamp", "hello yellow lamp", "hello purple desk", "lamp purple hello"]
    assert list(map(detections, near)) == [0] * 5

    clips = spoken("hello purple lamp", "en-us+adam"), spoken("what time is it"), np.zeros(16_000, np.int16)
    assert [run.predict(clip, 16_000).label for clip in clips] == ["hello purple lamp", "_unknown_", "_silence_"]


def test_a_few_recordings_by_one_speaker_are_all_learnt_from(tmp_path, small_corpus):
    (tmp_path / "mine/stop").mkdir(parents=True)
    for number, path in enumerate(sorted(small_corpus.glob("stop/american*"))):
        shutil.copy(path, tmp_path / f"mine/stop/me_nohash_{number}.wav")
    corpus, _ = prepare(load_corpus(tmp_path / "mine"), make_recipe({"keywords": "Stop", "voices": "espeak"}))
    counts = corpus.clips.groupby([corpus.clips["synthetic"] == "true", "split"]).size().to_dict()
    assert counts == {(False, "train"): 10, (True, "train"): 48, (True, "validation"): 6, (True, "test"): 6}


def test_labels_that_are_not_what_is_said_are_listened_for_as_they_sound(small_corpus):
    corpus = load_corpus(small_corpus)
    corpus = corpus.with_clips(corpus.clips.assign(label=corpus.clips["label"].replace({"stop": "7"})))
    _, recipe = prepare(corpus, make_recipe({"keywords": "7,yes"}))
    seven, yes = recipe.pronunciations
    assert yes.phones == ("j", "ɛ", "s")
    assert seven.phones[0] == "s"
    assert "n" not in seven.phones


def test_a_keyword_of_two_phones_can_score_as_high_as_a_long_one():
    spoken_as = [
        Pronunciation(keyword=name, phones=("s",) * count, words=(0,) * count) for name, count in (("a", 2), ("b", 6))
    ]
    kernel, bias = phonetic._to_logits(SimpleNamespace(pronunciations=spoken_as))
    perfect = np.array([1, 1, 0]) * matching.budget(spoken_as) @ kernel + bias
    assert perfect[2] == perfect[3] > np.log(0.95 / 0.05)


def test_a_mistyped_keyword_is_not_synthesized(small_corpus):
    with pytest.raises(KwsdevError, match="Did you mean 'stop'"):
        prepare(load_corpus(small_corpus), make_recipe({"keywords": "stopp"}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "no recordings to learn from"),
        ({"keywords": "?!"}, "needs 2 to 26 sounds"),
        ({"keywords": "hey lamp", "pretrained": False}, "Only the base model"),
        ({"keywords": "hey lamp", "pretrained": True, "sample_rate": 8000}, "default front end"),
        ({"keywords": "hey lamp", "voices": "nobody"}, "no voice nobody"),
        ({"keywords": "hey lamp", "language": "klingon-x"}, "klingon-x"),
        ({"keywords": "on,off", "pronounce": "of"}, "KEYWORD=SPELLING"),
        ({"keywords": "hey lamp", "false_per_hour": 0.1}, "takes 36.9 hours of held-out speech"),
        ({"background": "."}, "--keywords"),
    ],
)
def test_what_cannot_be_trained_is_refused_at_once(tmp_path, settings, message):
    with pytest.raises(KwsdevError, match=message):
        api.train(None, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_samples_follow_the_spelling_and_stay_text(tmp_path, capsys):
    written = api.speak("--x9", tmp_path / "heard", voices="espeak", pronounce="-w nine", language="en")
    assert "reads as /dʌbəlju naɪn/" in capsys.readouterr().err  # noqa: RUF001
    assert sorted(written) == sorted((tmp_path / "heard").iterdir())
    assert all(0.5 < soundfile.info(path).duration < 3 for path in written)


def test_a_word_that_looks_like_an_option_is_spoken_and_not_obeyed(tmp_path):
    # As an option, this would have espeak-ng write a file called "ritten" into the working folder, and say nothing.
    clips = pd.read_csv(speak_corpus(tmp_path / "corpus", ["-written"], takes=1))
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]
    samples, _ = soundfile.read(tmp_path / "corpus" / clips["path"][0].lstrip("'"))
    assert np.abs(samples).max() > 10 * np.abs(samples[:100]).mean()


def test_without_the_hub_espeak_speaks_and_the_user_is_told(monkeypatch, capsys):
    def unreachable(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "snapshot_download", unreachable)
    pytest.importorskip("onnxruntime")
    assert [voice.name for voice in voices.open_voices([])] == ["espeak"]
    assert "no network" in capsys.readouterr().err
    with pytest.raises(KwsdevError, match="no network"):
        voices.open_voices(["piper"])


def test_the_base_model_and_its_sounds_take_under_a_megabyte():
    assert sum(path.stat().st_size for path in Path(base.__file__).parent.glob("*.*")) < 1_000_000
    carried = carried_sounds()
    assert len(carried.texts) == len(carried.ends)
    assert base.speech_shares(carried.speech[None, :5000]) > 0.2 > 0.04 > base.speech_shares(carried.noise[None])


def test_features_survive_their_coding():
    features = base.stream_features(spoken("the quick brown fox jumps over the lazy dog"))[:96]
    assert np.abs(decoded(encoded(features)) - features).mean() < 0.3


def test_the_features_of_a_background_are_those_of_one_long_recording(tmp_path):
    pcm = np.random.default_rng(0).integers(-9000, 9000, 16_000 * 45, np.int16)
    for number, piece in enumerate(np.split(pcm, [100_001, 500_000])):
        soundfile.write(tmp_path / f"{number}.wav", piece, 16_000)
    (tmp_path / "1.txt").write_text("hey lamp")
    found = talk.background_talk(find_background([tmp_path]), ["hey lamp"])
    # A row starts half a frame early.
    expected = float_features(FrontEnd(clip_ms=4000), pcm[None, 937 * 320 - 160 :][:, :64_000])[0]
    np.testing.assert_allclose(found.rows[:].reshape(-1, 32)[937:][: len(expected)], expected, atol=0.01)
    assert found.says_keyword[found.recordings(0)].tolist() == [False] * 312 + [True] * 688


def test_hard_negatives_hold_no_keyword_whether_written_down_or_not():
    rows = np.zeros((3, 1000, 1), np.float32)
    rows[0, 500], rows[0, 200], rows[1, 500], rows[2, 500], rows[2, 700] = 9, 4, 8, 7, 3
    says_keyword, has_transcript = np.array([False, True, False, False]), np.array([True, True, True, False])
    rows[1, 200], rows[1, 800], rows[0, 320], rows[0, 60] = 6, 6, 4, 4
    heard = talk.Talk(rows, np.array([400, 1000, 2000, 3000]), says_keyword, has_transcript)
    windows, suspects = talk.most_like_keywords([heard], lambda rows: rows[:, 50:951:2, 0], 100, 7, suspect=9)
    assert (windows[:, 50, 0].tolist(), suspects) == ([8, 6, 6, 4, 4, 4, 3], 1)
