"""Corpora kept as one folder a word, Speech Commands among them."""

import os
import re
from pathlib import Path

import pandas as pd

from kwsdev.errors import KwsdevError, listed, some_of
from kwsdev.files import read_text
from kwsdev.progress import say
from kwsdev.tables import MAX_TABLE_BYTES

NOISE_FOLDER = "_background_noise_"
_SPEECH_COMMANDS_NAME = re.compile(r"([^_/]+)_nohash_\d+[^/]*$")
_LIST_NAME = re.compile(r"(training|validation|testing)_list(?:_(.+))?\.txt")
# Anything else is taken for audio, so that a clip in a format that we cannot read is reported and not skipped.
_NOT_AUDIO = re.compile(
    r"[.~].*|icon\r|readme|licen[cs]e"
    r"|.*\.(txt|md|csv|tsv|json|xml|pdf|png|jpe?g|docx|xlsx|db|ini|lnk|log|pkf|sfk|asd|reapeaks)|.*:zone\.identifier",
    re.IGNORECASE,
)
_SYSTEM_FOLDER = re.compile(r"\..*|__MACOSX|@eaDir|\$RECYCLE\.BIN|System Volume Information|lost\+found")


def audio_files(folder: Path, above: frozenset[Path] = frozenset()) -> list[str]:
    """Paths from `folder` of the clips below it, in one order on every system."""
    # A link to a folder `above` would repeat its clips without end.
    if not folder.is_dir() or folder.resolve() in above:
        return []
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                found += [] if _NOT_AUDIO.fullmatch(entry.name) else [entry.name]
            elif not _SYSTEM_FOLDER.fullmatch(entry.name):
                found += [f"{entry.name}/{path}" for path in audio_files(Path(entry), above | {folder.resolve()})]
    return sorted(found)


def speech_commands_speaker(path: str) -> str:
    """The speaker that a Speech Commands name gives, else nothing."""
    match = _SPEECH_COMMANDS_NAME.search(path)
    return match[1] if match else ""


def read_label_folders(root: Path) -> pd.DataFrame:
    files = audio_files(root)
    paths = [path for path in files if "/" in path and not path.startswith(f"{NOISE_FOLDER}/")]
    if not paths:
        raise KwsdevError(
            f"{root} holds neither manifest.csv nor folders of clips. Put each word's clips in a folder "
            "named after it, or write a manifest with the columns path,label,speaker."
        )
    if loose := [path for path in files if "/" not in path]:
        say(f"Left out, as they lie in no word's folder of {root}: {some_of(loose)}")
    clips = pd.DataFrame({"path": paths, "label": [path.split("/")[0].strip() for path in paths]})
    clips["speaker"] = [speech_commands_speaker(path) or _speaker_folder(path) for path in paths]
    _apply_lists(root, clips)
    return clips


def _speaker_folder(path: str) -> str:
    parts = path.split("/")
    return parts[1].strip() if len(parts) > 2 else ""


def _apply_lists(root: Path, clips: pd.DataFrame) -> None:
    """Speech Commands lists its validation and test clips, and the paper's authors list them by group."""
    matches = [match for file in sorted(root.iterdir()) if (match := _LIST_NAME.fullmatch(file.name))]
    if not matches:
        return
    # Without extensions, the lists also fit a copy in another format.
    stems = pd.Series([path.rsplit(".", 1)[0] for path in clips["path"]])
    groups = {match[2].lower() for match in matches if match[2]}
    column = "gender" if groups & {"female", "male"} else "group"
    clips["split"] = "train"
    if groups:
        clips[column] = ""
    for match in matches:
        lines = read_text(root / match[0], MAX_TABLE_BYTES).replace("\\", "/").splitlines()
        members = stems.isin({"/".join(line.strip().split("/")[-2:]).rsplit(".", 1)[0] for line in lines})
        if any(map(str.strip, lines)) and not members.any():
            raise KwsdevError(
                f"{root / match[0]} names no clip of {root}. Write lines as WORD/NAME.wav:{listed(lines, 2)}"
            )
        if match[1] != "training":
            clips.loc[members, "split"] = {"validation": "validation", "testing": "test"}[match[1]]
        if match[2]:
            clips.loc[members, column] = match[2]
    # A speaker's other clips follow those that are listed, since no one may be in two splits.
    held_out = clips[(clips["split"] != "train") & (clips["speaker"] != "")].groupby("speaker")["split"].first()
    unlisted = clips["split"] == "train"
    clips.loc[unlisted, "split"] = clips.loc[unlisted, "speaker"].map(held_out).fillna("train")
