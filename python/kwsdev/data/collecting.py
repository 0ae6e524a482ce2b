"""Adds one speaker's new clips to a corpus."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from kwsdev.data.audio import as_wav
from kwsdev.errors import KwsdevError, some_of
from kwsdev.files import require_free
from kwsdev.tables import group_columns, read_table, spelling_key, write_table


class Collection:
    """A folder with `manifest.csv`. `groups` are what the speaker declares, and may be none."""

    def __init__(self, folder: Path, speaker: str, groups: Mapping[str, str]) -> None:
        self._folder, self._manifest = folder, folder / "manifest.csv"
        self._person = {
            "speaker": speaker.strip(),
            **{name.strip().lower(): value.strip() for name, value in groups.items()},
        }
        if not speaker.strip():
            raise KwsdevError("--speaker is empty. Give an id that is the same for one person.")
        declared = pd.DataFrame(columns=[name.strip().lower() for name in groups])
        if reserved := sorted(set(declared) - set(filter(None, group_columns(declared)))):
            raise KwsdevError(f"{some_of(map(repr, reserved))} cannot name a group. Choose another name.")
        if not self._manifest.exists():
            require_free(folder)
        self._rows_with({})

    def add(self, word: str, audio: np.ndarray, rate: int) -> Path:
        """Write the clip under a name that is free, and then its row."""
        (folder := self._folder / _plain(word)).mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / ".lock"):
            names = (folder / f"{_plain(self._person['speaker'])}-{number}.wav" for number in itertools.count(1))
            path = next(name for name in names if not name.exists())
            rows = self._rows_with({"path": path.relative_to(self._folder).as_posix(), "label": word})
            with path.open("xb") as file:
                file.write(as_wav(audio, rate))
            write_table(rows, self._manifest)
        return path

    def _rows_with(self, clip: Mapping[str, str]) -> pd.DataFrame:
        if not self._manifest.exists():
            return pd.DataFrame([{**clip, **self._person}])
        rows = read_table(self._manifest, ["path", "label", "speaker"])
        own = rows[rows["speaker"].map(spelling_key) == spelling_key(self._person["speaker"])]
        known = {
            name: own[name].iloc[-1] for name in own.columns.intersection(["split", *group_columns(own)]) if len(own)
        }
        for name, value in self._person.items():
            if known.get(name) and spelling_key(known[name]) != spelling_key(value):
                raise KwsdevError(
                    f"{self._manifest} gives {self._person['speaker']} the {name} {known[name]!r}, not {value!r}. "
                    "Use another --speaker for another person, or mend the manifest."
                )
        split = {"split": "train"} if "split" in rows and (rows["split"] != "").any() else {}
        return pd.concat([rows, pd.DataFrame([{**split, **known, **clip, **self._person}])]).fillna("")


def _plain(text: str) -> str:
    return re.sub(r"[^\w-]", "_", text)[:40]
