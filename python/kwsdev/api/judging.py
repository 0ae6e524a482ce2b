"""Accuracy and bias."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from kwsdev.api.results import Evaluation, judged
from kwsdev.api.subjects import (
    ClipOptions,
    Names,
    PathLike,
    Paths,
    clips_for,
    open_run,
    predictions_of,
    several,
    stream_for,
)
from kwsdev.defaults import TOLERANCE
from kwsdev.errors import KwsdevError

if TYPE_CHECKING:
    import pandas as pd

    from kwsdev.data import Corpus
    from kwsdev.device import DeviceResult
    from kwsdev.fairness import Comparison
    from kwsdev.fairness.gate import Gate
    from kwsdev.runs import Run
    from kwsdev.tracing import Trace


def evaluate(
    run: Run | PathLike | None = None,
    *,
    group: Names = None,
    tolerance: float = TOLERANCE,
    stream: bool = False,
    seed: int = 0,
    recording: PathLike | None = None,
    timestamps: PathLike | None = None,
    **clips: Unpack[ClipOptions],
) -> Evaluation:
    """Score the int8 model on this computer: on clips, on those joined into a `stream` too, or on a `recording`."""
    from kwsdev import evaluation
    from kwsdev.listening.evaluation import evaluate_stream

    run, groups = open_run(run), several(group)
    corpus = clips_for(run, **clips)
    audio = stream_for(run, corpus, stream, seed, recording, timestamps)
    predictions = None if recording else evaluation.evaluate(run, corpus)
    return judged(predictions, groups, tolerance, evaluate_stream(run, audio, groups, tolerance) if audio else None)


def bias(
    predictions: pd.DataFrame | Run | PathLike,
    *,
    stage: str | None = None,
    group: Names = None,
    tolerance: float = TOLERANCE,
) -> Evaluation:
    """Judge anyone's predictions: a table or CSV file with `label`, `prediction`, `speaker` and group columns."""
    return judged(predictions_of(predictions, None, stage), several(group), tolerance)


def compare(
    a: pd.DataFrame | Run | PathLike,
    b: pd.DataFrame | Run | PathLike,
    *,
    data: Paths = None,
    stage: str | None = None,
    group: Names = None,
) -> Comparison:
    """How each group's MCC and the bias differ between two runs or tables, clip for clip."""
    from kwsdev import fairness

    tables = predictions_of(a, data, stage), predictions_of(b, data, stage)
    try:
        return fairness.compare(*tables, several(group))
    except KwsdevError as error:
        names = " and ".join(str(each) for each in (a, b) if isinstance(each, str | Path))
        raise KwsdevError(f"{names}: {error}" if names else error) from None


def gate(
    predictions: pd.DataFrame | Run | PathLike | None = None,
    *,
    max_bias: float = TOLERANCE,
    min_group_mcc: float | None = None,
    data: Paths = None,
    stage: str | None = None,
    group: Names = None,
) -> Gate:
    """Hold a run or a table to limits. The `outcome` is pass, fail or inconclusive, and `checks` say why."""
    from kwsdev.fairness import assess
    from kwsdev.fairness.gate import gate

    return gate(assess(predictions_of(predictions, data, stage), several(group), max_bias), min_group_mcc)


def trace(
    run: Run | PathLike | None = None,
    *,
    group: Names = None,
    board: PathLike | None = None,
    renode: bool = False,
    port: str | None = None,
    **clips: Unpack[ClipOptions],
) -> Trace:
    """The same clips through the float, pruned and int8 models and a `board`, with each group's change at each step."""
    from kwsdev import tracing

    run = open_run(run)
    corpus = clips_for(run, **clips)
    scored = _on_device(run, corpus, board, renode, port)
    return tracing.trace(tracing.stage_predictions(run, corpus, scored), several(group))


def report(
    subject: Run | PathLike | None = None,
    out: PathLike = "report.html",
    *,
    group: Names = None,
    tolerance: float = TOLERANCE,
    board: PathLike | None = None,
    renode: bool = False,
    port: str | None = None,
    stream: bool = False,
    audio: bool = False,
    **clips: Unpack[ClipOptions],
) -> Path:
    """Write one HTML page about a run, or a sweep's chosen run. `audio` embeds some misheard clips."""
    from kwsdev import study
    from kwsdev.device import hil_stream
    from kwsdev.listening.evaluation import evaluate_stream
    from kwsdev.report.html import write_report

    if isinstance(subject, str | Path) and study.is_sweep(Path(subject)):
        subject = study.chosen_run(Path(subject))
    run, groups = open_run(subject), several(group)
    corpus = clips_for(run, **clips)
    scored, heard = _on_device(run, corpus, board, renode, port), None
    if joined := stream_for(run, corpus, stream):
        on_device = hil_stream(run, joined, board=board, renode=renode, port=port) if board else None
        heard = evaluate_stream(run, joined, groups, tolerance, on_device).assessment
    write_report(run, Path(out), corpus, scored, groups, tolerance, audio, heard)
    return Path(out)


def _on_device(
    run: Run, corpus: Corpus | None, board: PathLike | None, renode: bool, port: str | None
) -> DeviceResult | None:
    from kwsdev.device import hil_eval

    if board is None and (renode or port):
        raise KwsdevError("--renode and --port need to know the board. Add --board, such as --board nano33.")
    return None if board is None else hil_eval(run, corpus, board=board, renode=renode, port=port)
