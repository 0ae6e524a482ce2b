"""What the functions are pointed at: a run, clips, a stream or a table of predictions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from kwsdev.defaults import SeenSpeakers
from kwsdev.errors import KwsdevError

if TYPE_CHECKING:
    import pandas as pd

    from kwsdev.data import Corpus
    from kwsdev.data.streams import Stream
    from kwsdev.runs import Run

PathLike = str | Path
Paths = PathLike | Sequence[PathLike] | None
Names = str | Sequence[str] | None
Numbers = float | Sequence[float] | None


class ClipOptions(TypedDict, total=False):
    """Which clips to score, and under which further conditions. Without `data`, the run's test split or folds."""

    data: Paths
    seen_speakers: SeenSpeakers
    skip_other_words: bool
    noise: Paths
    snr: Numbers
    gain: Numbers
    reverb: Numbers
    via_rate: Numbers


def several(values: object) -> list[Any]:
    """An option that may be repeated takes one value, a sequence or None."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def open_run(run: Run | PathLike | None = None) -> Run:
    """The run in a folder; without one, the selected run, else the latest."""
    from kwsdev.runs import Run, find_run

    return run if isinstance(run, Run) else find_run(optional_path(run))


def clips_for(
    run: Run,
    data: Paths = None,
    seen_speakers: SeenSpeakers = "refuse",
    skip_other_words: bool = False,
    noise: Paths = None,
    snr: Numbers = None,
    gain: Numbers = None,
    reverb: Numbers = None,
    via_rate: Numbers = None,
) -> Corpus | None:
    """The clips that the options call for, or None for the run's own test split or folds."""
    from kwsdev.data.conditions import make_conditions, under_conditions
    from kwsdev.evaluation import choose_clips

    corpora, noises = ([Path(path) for path in several(paths)] for paths in (data, noise))
    conditions = make_conditions(noises, *map(several, (snr, gain, reverb, via_rate)))
    if not corpora and not conditions:
        return None
    return under_conditions(choose_clips(run, corpora, seen_speakers, skip_other_words), conditions)


def stream_for(
    run: Run,
    corpus: Corpus | None,
    wanted: bool,
    seed: int = 0,
    recording: PathLike | None = None,
    timestamps: PathLike | None = None,
) -> Stream | None:
    """The stream that the options call for, if any. `corpus` is from `clips_for`."""
    if timestamps and not recording:
        raise KwsdevError(f"{timestamps} needs its audio. Add --recording FILE.")
    if not (wanted or recording):
        return None
    from kwsdev.data.streams import recorded_stream
    from kwsdev.evaluation import choose_clips
    from kwsdev.listening.evaluation import stream_of

    if recording and corpus is not None:
        raise KwsdevError("--recording takes the place of clips. Leave out --data and the conditions.")
    if recording:
        return recorded_stream(Path(recording), run.frontend.sample_rate, optional_path(timestamps))
    return stream_of(run, choose_clips(run) if corpus is None else corpus, seed)


def predictions_of(subject: pd.DataFrame | Run | PathLike | None, data: Paths, stage: str | None) -> pd.DataFrame:
    """A table's rows, or a run's int8 predictions for `data`, its test split or its folds."""
    import pandas as pd

    from kwsdev.fairness import read_predictions

    if isinstance(subject, pd.DataFrame):
        return read_predictions(subject, stage)
    if isinstance(subject, str | Path) and not Path(subject).is_dir():
        return read_predictions(Path(subject), stage)
    from kwsdev.evaluation import evaluate

    run = open_run(subject)
    return evaluate(run, clips_for(run, data))
