"""The same clips through each step from the float model to the device, to see where a gap came from."""

import itertools
from collections.abc import Sequence

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from kwsdev.data import Corpus
from kwsdev.defaults import TOLERANCE
from kwsdev.device import DeviceResult
from kwsdev.evaluation import choose_clips, evaluate, out_of_fold
from kwsdev.fairness import Assessment, Comparison, assess, compare
from kwsdev.runs import Run
from kwsdev.training import float_predictions


class Trace(BaseModel):
    """`steps` holds each stage's change from the one before."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    predictions: pd.DataFrame = Field(exclude=True, repr=False)
    stages: dict[str, Assessment]
    steps: dict[str, Comparison]


def stage_predictions(run: Run, corpus: Corpus | None = None, device: DeviceResult | None = None) -> pd.DataFrame:
    """Predictions of every stage that the run has: float, pruned and int8, and then `device`, from `hil_eval`."""
    if corpus is None and run.is_judged_by_folds:
        return out_of_fold(run, stage=None)
    corpus = choose_clips(run) if corpus is None else corpus
    floats = [float_predictions(run, corpus)] if run.corpus is not None else []
    return pd.concat([*floats, evaluate(run, corpus), device and device.predictions], ignore_index=True)


def trace(predictions: pd.DataFrame, groups: Sequence[str] | None = None, tolerance: float = TOLERANCE) -> Trace:
    """Of a table with a `stage` column, in the order in which its stages first appear."""
    tables = dict(iter(predictions.groupby("stage", sort=False)))
    return Trace(
        predictions=predictions,
        stages={stage: assess(table, groups, tolerance) for stage, table in tables.items()},
        steps={after: compare(tables[before], tables[after], groups) for before, after in itertools.pairwise(tables)},
    )
