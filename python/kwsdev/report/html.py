"""One HTML page about a run, which needs no network and no script."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from kwsdev.data import Corpus, load_audio
from kwsdev.data.audio import as_wav
from kwsdev.defaults import CLEAN, TOLERANCE
from kwsdev.device import DeviceResult
from kwsdev.errors import KwsdevError
from kwsdev.evaluation import choose_clips
from kwsdev.fairness import Assessment, Bias
from kwsdev.fairness.gate import gate
from kwsdev.fairness.stream import StreamAssessment
from kwsdev.files import write_text
from kwsdev.profiling import estimate_cost
from kwsdev.report import assessment, changes, plots, terminal
from kwsdev.report.stream import hearing_table
from kwsdev.runs import Run
from kwsdev.study import sweep_of
from kwsdev.study.criteria import pareto_front
from kwsdev.study.results import read_results, with_bias
from kwsdev.tracing import stage_predictions, trace

_AUDIO_CLIPS = 12


@dataclass(frozen=True)
class _Axis:
    """Places MCCs along a bar, in percent."""

    low: float
    high: float = 1

    def __call__(self, value: float) -> float:
        return round(100 * (max(value, self.low) - self.low) / (self.high - self.low), 1)


def write_report(
    run: Run,
    out: Path,
    corpus: Corpus | None = None,
    device: DeviceResult | None = None,
    groups: Sequence[str] | None = None,
    tolerance: float = TOLERANCE,
    audio: bool = False,
    stream: StreamAssessment | None = None,
) -> None:
    """Judge `corpus`, by default the run's test split or folds. `device` is `hil_eval`'s result for the same clips."""
    if audio and corpus is None and run.is_judged_by_folds:
        raise KwsdevError(f"{run.folder} is judged by its folds' models, so --audio needs new speakers' --data.")
    predictions = stage_predictions(run, corpus, device)
    traced = trace(predictions, groups, tolerance)
    stage, result = list(traced.stages.items())[-1]
    final = predictions[predictions["stage"] == stage].reset_index(drop=True)
    clean = final[final["condition"] == CLEAN] if "condition" in final else final
    page = _template().render(
        run=run,
        result=result,
        outcome="fail" if stream and _biased_columns(stream.bias) else gate(result).outcome,
        sentences=_sentences(result, stream),
        by_folds=corpus is None and run.is_judged_by_folds,
        seen_speakers=_speakers_seen(run, corpus, clean),
        trace=traced,
        confusions=pd.crosstab(clean["label"], clean["prediction"]).reindex(
            columns=sorted({*clean["label"], *clean["prediction"]}), fill_value=0
        ),
        cost=estimate_cost(run),
        device=device and device.summary(groups) | {"mismatches": device.mismatches},
        sweep=_sweep(run),
        stream=stream,
        stream_picture=stream and _picture(lambda: plots.misses_against_false(stream)),
        misheard=_misheard(run, corpus or choose_clips(run), clean) if audio else [],
        version=version("kwsdev"),
        today=date.today(),
    )
    write_text(out, page)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kwsdev.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=terminal.number, span=terminal.span)
    environment.globals.update(
        axis_of=_axis_of,
        hearing_table=hearing_table,
        conditions_table=assessment.conditions_table,
        words_table=assessment.words_table,
        trace_rows=changes.trace_rows,
    )
    return environment.get_template("report.html.j2")


def _biased_columns(biases: dict[str, Bias]) -> str:
    return " and ".join(column for column, bias in biases.items() if bias.verdict == "biased")


def _sentences(result: Assessment, stream: StreamAssessment | None) -> list[str]:
    """The verdicts, for a reader who knows no statistics."""
    sentences = []
    for column, bias in result.bias.items():
        if len(bias.groups) < 2:
            continue
        accuracy = {name: group.accuracy for name, group in bias.groups.items()}
        worst, best = min(accuracy, key=accuracy.__getitem__), max(accuracy, key=accuracy.__getitem__)
        whom = "every group" if best == worst else f"“{best}” and {accuracy[worst]:.1%} for “{worst}”"
        rates = f"It is right {accuracy[best]:.1%} of the time for {whom}."
        more = f" About {bias.more_speakers} more speakers would settle it." if bias.more_speakers else ""
        meaning = {
            "biased": "The gap is larger than the tolerance, and too consistent to be chance.",
            "within-tolerance": "Any gap is smaller than the tolerance.",
            "inconclusive": bias.reason + more,
        }
        sentences.append(f"By {column}: {rates} {meaning[bias.verdict]}")
    for name, each in result.conditions.items():
        if name != CLEAN and (biased := _biased_columns(each.bias)):
            sentences.append(f"Under the condition “{name}”, it is biased by {biased}.")
    if stream and (biased := _biased_columns(stream.bias)):
        sentences.append(f"Listening to a stream, it is biased by {biased}.")
    return sentences or ["The clips have no two groups to compare, so this page says nothing about fairness."]


def _speakers_seen(run: Run, corpus: Corpus | None, predictions: pd.DataFrame) -> bool:
    if run.corpus is None or corpus is None:
        return False
    return bool(predictions["clip"].isin(run.corpus.outside_test().clips["digest"]).any())


def _axis_of(bias: Bias) -> _Axis:
    ends = [group.mcc_interval[0] if group.mcc_interval else group.mcc for group in bias.groups.values()]
    return _Axis(max(-1, (min((end for end in ends if end is not None), default=0) - 1e-9) // 0.05 * 0.05))


def _sweep(run: Run) -> dict[str, object] | None:
    if (folder := sweep_of(run)) is None:
        return None
    results = with_bias(read_results(folder), None)
    front = pareto_front(results)
    picture = _picture(lambda: plots.trade_off(results, front, run.folder.resolve().name)) if len(front) else ""
    return {"models": len(results), "front": front.to_dict("records"), "picture": picture}


def _picture(draw: Callable[[], Figure]) -> str:
    return base64.b64encode(plots.as_png(draw)).decode()


def _misheard(run: Run, corpus: Corpus, predictions: pd.DataFrame) -> list[dict[str, str]]:
    wrong = predictions[predictions["label"] != predictions["prediction"]]
    clips, audio = [], load_audio(corpus, run.frontend)
    for row, clip in wrong.sample(min(_AUDIO_CLIPS, len(wrong)), random_state=0).iterrows():
        wav = base64.b64encode(as_wav(audio[row], run.frontend.sample_rate)).decode()
        groups = ", ".join(clip[column] for column in corpus.groups if clip[column])
        clips.append({**clip[["label", "prediction"]], "groups": groups, "wav": wav})
    return clips
