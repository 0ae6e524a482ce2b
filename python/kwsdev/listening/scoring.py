"""Holds detections against a stream's words: the table of detections."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kwsdev.common.defaults import UNKNOWN, is_keyword
from kwsdev.common.tables import spelling_key
from kwsdev.data.streams import GRACE_SECONDS, Stream
from kwsdev.listening.plan import Detection
from kwsdev.runs import Run


def detections_table(run: Run, stream: Stream, detections: Sequence[Detection]) -> pd.DataFrame:
    """A row for each word of the stream, and then one with no label for each detection outside all words.

    `prediction` is the word itself if it was detected, else the first other keyword detected in it, else `_unknown_`.
    Every detection but a word's first right one is false. `seconds` is the time in which detections were the word's.
    """
    keywords = {spelling_key(label): label for label in run.labels if is_keyword(label)}
    events = stream.events.reset_index(drop=True)
    labels = np.array([keywords.get(spelling_key(label), UNKNOWN) for label in events["label"]], object)
    starts, ends = events["start"].to_numpy(), events["end"].to_numpy()
    times = np.array([each.sample for each in detections]) / run.frontend.sample_rate
    words = np.array([run.labels[each.label] for each in detections], object)

    answers, heard_at = np.full(len(events), UNKNOWN, object), np.full(len(events), np.nan)
    false, stray = np.zeros(len(events), int), []
    latest_end = np.maximum.accumulate(ends) + GRACE_SECONDS
    for number, (time, word) in enumerate(zip(times, words, strict=True)):
        # In connected speech several words are within their grace, and the detection may be of any.
        nearby = range(np.searchsorted(latest_end, time), np.searchsorted(starts, time, "right"))
        open_events = [event for event in nearby if time <= ends[event] + GRACE_SECONDS]
        unheard = [event for event in open_events if labels[event] == word != answers[event]]
        if unheard:
            answers[unheard[0]], heard_at[unheard[0]] = word, time
        elif open_events:
            false[event := open_events[-1]] += 1
            if answers[event] == UNKNOWN:
                answers[event], heard_at[event] = word, time
        else:
            stray.append(number)

    limits = np.minimum(ends + GRACE_SECONDS, np.append(starts[1:], stream.seconds)[: len(starts)])
    delay = np.where(answers == labels, heard_at - ends, np.nan)
    table = events.assign(
        label=labels, prediction=answers, time=heard_at, delay=delay, false_detections=false, seconds=limits - starts
    )
    outside = pd.DataFrame({"prediction": words[stray], "time": times[stray], "false_detections": 1})
    table = pd.concat([table, outside], ignore_index=True) if stray else table
    if table.empty:  # a row that holds nothing else still gives the stream's length
        table = table.reindex([0]).assign(false_detections=0)
    return _with_empty_text(table.assign(stream_seconds=stream.seconds))


def joined_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """As if each condition's streams had been played one after another. A background keeps its own times."""
    moved, lengths = [], dict[str, float]()
    for table in tables:
        if "background" not in table:
            condition = table["condition"].iloc[0] if "condition" in table else ""
            before = lengths.get(condition, 0.0)
            lengths[condition] = before + table["stream_seconds"].iloc[0]
            table = table.assign(**{name: table[name] + before for name in ("start", "end", "time")})
        moved.append(table)
    joined = _with_empty_text(pd.concat(moved, ignore_index=True))
    if not lengths:
        return joined
    stream_seconds = joined.get("condition", pd.Series("", joined.index)).map(lengths)
    return joined.assign(stream_seconds=stream_seconds.where(joined["stream_seconds"].notna()))


def _with_empty_text(table: pd.DataFrame) -> pd.DataFrame:
    numbers = ["start", "end", "time", "delay", "seconds", "stream_seconds", "cycles"]
    return table.fillna(dict.fromkeys(table.columns.difference(numbers), ""))
