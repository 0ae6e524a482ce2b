import json
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import recall_score

from kwsdev import api
from kwsdev.common.errors import KwsdevError
from kwsdev.data.streams import Stream, recorded_stream
from kwsdev.evaluation import choose_clips
from kwsdev.fairness.stream import assess_stream
from kwsdev.listening.evaluation import assess_streams, scored_stream, stream_of
from kwsdev.listening.plan import Detection
from kwsdev.listening.scoring import detections_table
from support.commands import kwsdev


def test_detections_are_matched_to_words(small_run):
    words = [
        (1, 1.5, "yes", "f"),
        (5, 5.5, "no", "f"),
        (9, 9.5, "cat", "m"),
        (13, 13.4, "Yes", "m"),
        (13.5, 14, "no", "m"),
        (20, 21, "stop", "m"),
    ]
    events = pd.DataFrame(words, columns=["start", "end", "label", "gender"]).assign(speaker="s")
    heard = [(1.7, "yes"), (2.4, "yes"), (3, "stop"), (5.6, "stop"), (9.7, "no"), (13.6, "yes"), (14.7, "no")]
    detections = [Detection(round(time * 16000), small_run.labels.index(word), 0) for time, word in heard]
    table = detections_table(small_run, Stream(events, 36, list), detections).assign(cycles=1)
    assert list(table["prediction"]) == ["yes", "stop", "no", "yes", "no", "_unknown_", "stop"]
    assert list(table["false_detections"]) == [1, 1, 1, 0, 0, 0, 1]

    found = assess_stream(table)
    assert (found.keywords, found.missed, found.other_words_detected, found.false_per_hour) == (5, 0.4, 1, 400)
    assert found.false_reject_rate == pytest.approx((0 + 1 / 2 + 1) / 3), "yes, no and stop count alike"
    assert found.delay == pytest.approx((0.2 + 0.2 + 0.7) / 3)
    assert found.false_per_hour_interval == pytest.approx((109, 1024), abs=0.5), "the exact Poisson interval of 4"
    assert (found.groups["gender"]["f"].missed, found.groups["gender"]["f"].false_per_hour) == (0.5, 2 * 3600 / 3)


def test_a_detection_over_a_second_late_is_a_miss_and_a_false_accept(keyword_run):
    events = pd.DataFrame({"start": [1.0, 9.0], "end": [1.5, 9.5], "label": "yes", "speaker": "s"})
    heard = [Detection(round(time * 16000), keyword_run.labels.index("yes"), 0) for time in (2.45, 10.55)]
    table = detections_table(keyword_run, Stream(events, 20, list), heard)
    assert (list(table["prediction"]), table["false_detections"].sum()) == (["yes", "_unknown_", "yes"], 1)


def test_a_group_that_is_ignored_gets_a_verdict_and_intervals():
    rng, speaker = np.random.default_rng(0), np.repeat(np.arange(40), 50)
    label = rng.choice(["yes", "no"], len(speaker))
    missed = rng.random(len(speaker)) < np.where(speaker < 20, 0.3, 0.05)
    table = pd.DataFrame({"label": label, "prediction": np.where(missed, "_unknown_", label), "speaker": speaker})
    table = table.assign(gender=np.where(speaker < 20, "f", "m"), false_detections=0, seconds=1.5, delay=0.2, cycles=1)
    found = assess_stream(table)
    assert found.bias["gender"].verdict == "biased"
    for name, truth in [("f", 0.3), ("m", 0.05)]:
        low, high = found.groups["gender"][name].missed_interval
        assert truth - 0.06 < low < truth < high < truth + 0.06


def test_a_rare_keyword_counts_as_much_as_a_common_one_in_every_group():
    # "stop" is missed far more often, and by both groups alike. The women say it four times as often as the men.
    rng, speaker = np.random.default_rng(0), np.repeat(np.arange(60), 200)
    label = np.where(rng.random(len(speaker)) < np.where(speaker < 30, 0.4, 0.1), "stop", "yes")
    missed = rng.random(len(speaker)) < np.where(label == "stop", 0.4, 0.02)
    table = pd.DataFrame({"label": label, "prediction": np.where(missed, "_unknown_", label), "speaker": speaker})
    table = table.assign(gender=np.where(speaker < 30, "f", "m"), false_detections=0, seconds=1.5, delay=0.2, cycles=1)
    found = assess_stream(table)
    recall = partial(recall_score, table["label"], table["prediction"], labels=["stop", "yes"])
    assert found.missed == pytest.approx(1 - recall(average="micro"))
    # Speakers count alike too, and here they say about as much as each other.
    assert found.false_reject_rate == pytest.approx(1 - recall(average="macro"), abs=0.002)
    assert found.groups["gender"]["f"].missed > 2.5 * found.groups["gender"]["m"].missed
    assert found.bias["gender"].verdict != "biased"


def test_a_keyword_model_hears_its_words_in_a_stream_and_little_else(tmp_path, keyword_run):
    assert keyword_run.labels == ["_silence_", "_unknown_", "stop", "yes"]
    kwsdev("eval", keyword_run.folder, "--stream", "--json", "eval.json", "--detections", "heard.csv")
    result = json.loads((tmp_path / "eval.json").read_text())
    stream = result["stream"]
    assert (result["clips"], stream["keywords"], stream["other_words"]) == (24, 16, 8)
    assert stream["missed"] <= 0.25
    assert stream["false_detections"] <= 2
    assert stream["cycles_per_second"] < 8.6e6
    assert stream["groups"]["gender"].keys() == {"female", "male"}
    assert pd.read_csv(tmp_path / "heard.csv")["false_detections"].sum() == stream["false_detections"]
    again = api.bias("heard.csv").stream.model_dump(include={"missed", "false_reject_rate", "false_per_hour", "hours"})
    assert again == pytest.approx({key: stream[key] for key in again})


def test_a_recording_at_another_rate_with_timestamps_gives_the_joined_streams_result(tmp_path, keyword_run):
    import soxr

    stream = stream_of(keyword_run, choose_clips(keyword_run))
    audio = np.concatenate(list(stream.pieces()))
    assert np.array_equal(audio, np.concatenate(list(stream.pieces())))
    soundfile.write(tmp_path / "long.flac", np.tile(soxr.resample(audio, 16000, 44100)[:, None], 2), 44100)
    clock = stream.events.assign(start=[f"{int(time // 60)}:{time % 60:06.3f}" for time in stream.events["start"]])
    clock.to_csv(tmp_path / "words.csv", sep=";", decimal=",")
    joined, recorded = (
        scored_stream(keyword_run, each).table
        for each in (stream, recorded_stream(tmp_path / "long.flac", 16000, tmp_path / "words.csv"))
    )
    assert (joined["prediction"] == recorded["prediction"]).mean() > 0.9

    (tmp_path / "words.csv").write_text("start,end,label\n1,2,yes\n9000,9001,yes\n")
    with pytest.raises(KwsdevError, match="line 3"):
        recorded_stream(tmp_path / "long.flac", 16000, tmp_path / "words.csv")


def test_a_long_recording_is_read_in_constant_memory(tmp_path, keyword_run):
    soundfile.write(tmp_path / "long.wav", np.zeros(16000 * 900, np.int16), 16000)
    stream = recorded_stream(tmp_path / "long.wav", 16000)
    assert keyword_run.graph.macs, "read before the measurement"
    tracemalloc.start()
    found = assess_streams(keyword_run, [scored_stream(keyword_run, stream)]).assessment
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.hours, found.false_per_hour, found.missed) == (0.25, 0, None)
    assert peak < (tmp_path / "long.wav").stat().st_size / 2


def test_a_detectors_report_leads_with_the_stream_and_its_det_curve(keyword_run):
    page = api.report(keyword_run).read_text(encoding="utf-8")
    order = ["false accepts per hour", "<h2>Always on", "<h3>DET curve by gender", "<h2>Single clips", "ms a second"]
    assert sorted(order, key=page.index) == order


def test_a_recordings_predictions_are_written(tmp_path, keyword_run, small_corpus):
    soundfile.write("long.wav", np.pad(soundfile.read(next(small_corpus.glob("yes/*")))[0], 32000), 16000)
    Path("words.csv").write_text("start,end,label\n2,3,yes\n")
    kwsdev("eval", keyword_run.folder, "--recording", "long.wav", "--timestamps", "words.csv", "--predictions", "p.csv")
    assert list(pd.read_csv("p.csv")["label"].dropna()) == ["yes"]


def test_each_condition_has_a_stream_of_its_own(keyword_run):
    found = api.evaluate(keyword_run, stream=True, gain=-100)
    clean, silent = found.stream.conditions.values()
    assert (clean.keywords, silent.keywords, silent.missed) == (16, 16, 1)
    assert found.stream.missed == clean.missed < 1
    assert api.bias(found.detections).stream.conditions["gain -100 dB"].hours == pytest.approx(clean.hours)
