"""Reading anyone's predictions table."""

from pathlib import Path

import pandas as pd

from kwsdev.errors import KwsdevError, some_of
from kwsdev.tables import group_columns, read_table, require_values, spelling_key, unify_spellings


def read_predictions(path: Path, stage: str | None = None) -> pd.DataFrame:
    """A table that holds several stages is never pooled: name the one to read."""
    table = read_table(path, ["label", "prediction"])
    require_values(table, path, ["label", "prediction"])
    unify_spellings(table, ["label", "prediction"])
    for column in [*table.columns.intersection(["speaker", "stage", "condition"]), *group_columns(table)]:
        unify_spellings(table, [column])
    _require_same_words(table, path)
    return one_stage(table, stage, path)


def one_stage(table: pd.DataFrame, stage: str | None, origin: object) -> pd.DataFrame:
    stages = list(table["stage"].unique()) if "stage" in table else []
    matching = [name for name in stages if stage is None or spelling_key(name) == spelling_key(stage)]
    if len(matching) == 1:
        table = table[table["stage"] == matching[0]]
    elif stages or stage is not None:
        raise KwsdevError(f"{origin} holds these stages: {some_of(stages) or 'none'}. Choose one with --stage.")
    return table.reset_index(drop=True)


def _require_same_words(table: pd.DataFrame, path: Path) -> None:
    labels, answers = set(table["label"]), set(table["prediction"])
    if not labels & answers:
        raise KwsdevError(
            f"In {path}, no prediction ({some_of(sorted(answers), 4)}) is one of the labels "
            f"({some_of(sorted(labels), 4)}). Write both columns the same way."
        )
