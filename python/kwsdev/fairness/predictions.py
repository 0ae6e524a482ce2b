"""Reading anyone's predictions table."""

import re
from pathlib import Path

import pandas as pd

from kwsdev.errors import KwsdevError, some_of
from kwsdev.tables import group_columns, parse_table, read_table, require_values, spelling_key, unify_spellings

_REQUIRED = ("label", "prediction")


def read_predictions(source: Path | pd.DataFrame, stage: str | None = None) -> pd.DataFrame:
    """A table that holds several stages is never pooled: name the one to read."""
    if isinstance(source, Path):
        path, table = str(source), read_table(source, _REQUIRED)
    else:
        path, table = "The table", parse_table(source.to_csv(index=False), "The table", _REQUIRED)
    require_values(table, path, _REQUIRED)
    unify_spellings(table, _REQUIRED)
    for column in [*table.columns.intersection(["speaker", "stage", "condition"]), *group_columns(table)]:
        unify_spellings(table, [column])
    _require_same_words(table, path)
    _require_no_units(table, path)
    stages = list(table["stage"].unique()) if "stage" in table else []
    matching = [name for name in stages if stage is None or spelling_key(name) == spelling_key(stage)]
    if len(matching) == 1:
        table = table[table["stage"] == matching[0]]
    elif stages or stage is not None:
        raise KwsdevError(f"{path} holds these stages: {some_of(stages) or 'none'}. Choose one with --stage.")
    return table.reset_index(drop=True)


def _require_same_words(table: pd.DataFrame, path: str) -> None:
    labels, answers = set(table["label"]), set(table["prediction"])
    if not labels & answers:
        raise KwsdevError(
            f"In {path}, no prediction ({some_of(sorted(answers), 4)}) is one of the labels "
            f"({some_of(sorted(labels), 4)}). Write both columns the same way."
        )


def _require_no_units(table: pd.DataFrame, path: str) -> None:
    first = table["label"].iloc[0]
    looks_like_a_unit = re.fullmatch(r"[-:_=]+|\(.*\)|\[.*\]", first) and first == table["prediction"].iloc[0]
    if looks_like_a_unit and not (table["label"].iloc[1:] == first).any():
        raise KwsdevError(f"{path}, line {table.index[0]}, looks like a row of units and not a clip. Remove it.")
