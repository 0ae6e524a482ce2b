"""Corpora that a CSV manifest describes."""

from functools import cache
from pathlib import Path, PureWindowsPath

import pandas as pd

from kwsdev.errors import KwsdevError, some_of
from kwsdev.tables import read_table, require_values, spelling_key

_SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "development"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def read_manifest(manifest: Path) -> pd.DataFrame:
    clips = read_table(manifest, ["path", "label", "speaker"])
    require_values(clips, manifest, ["path", "label"])
    clips["path"] = _as_on_disk([path.replace("\\", "/") for path in clips["path"]], manifest.parent)
    if "split" in clips and (clips["split"] != "").any():
        require_values(clips, manifest, ["split"])
        splits = clips["split"].str.lower().map(_SPLIT_NAMES)
        if len(strange := clips["split"][splits.isna()]):
            raise KwsdevError(
                f"{manifest}, line {strange.index[0]}, has the split {strange.iloc[0]!r}. "
                "Use train, validation or test."
            )
        clips["split"] = splits
    if len(repeated := clips[clips.duplicated("path", keep=False)]):
        path = repeated["path"].iloc[0]
        lines = some_of(repeated.index[repeated["path"] == path])
        raise KwsdevError(f"{manifest} lists {path} more than once, on lines {lines}. Keep one row for each clip.")
    return clips


def _as_on_disk(paths: list[str], root: Path) -> list[str]:
    """Paths written on Windows or macOS may start with a drive, or differ from the files' in case or Unicode form."""

    @cache
    def names_in(folder: Path) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for entry in folder.iterdir() if folder.is_dir() else []:
            names.setdefault(spelling_key(entry.name), []).append(entry.name)
        return names

    def find(parts: tuple[str, ...]) -> str | None:
        found: list[str] = []
        for part in parts:
            names = [part] if part == ".." else names_in(root.joinpath(*found)).get(spelling_key(part), [])
            if part not in names and len(names) != 1:
                return None
            found.append(part if part in names else names[0])
        return "/".join(found)

    missing = {path: PureWindowsPath(path) for path in paths if not (root / path).exists()}
    # The manifest's folder had one place on that drive, so all paths lose as many parts as the first that is found.
    on_drive = [each.parts for each in missing.values() if each.drive]
    lead = next((count for parts in on_drive[:20] for count in range(1, len(parts)) if find(parts[count:])), 0)
    mended = {path: find(each.parts[lead if each.drive else 0 :]) for path, each in missing.items()}
    return [mended.get(path) or path for path in paths]
