"""Downloads the corpora of Hutiri et al."""

import gzip
import re
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pooch
import requests
from tqdm import tqdm

from kwsdev.data.mswc import choose_words, read_rows
from kwsdev.errors import KwsdevError
from kwsdev.files import whole_folder
from kwsdev.validation import unknown_name


@dataclass(frozen=True)
class Archive:
    site: str
    path: str
    sha256: str | None = None


# The checksum is the one that torchaudio holds. The other makers publish none, so gzip's own check guards those.
SPEECH_COMMANDS = Archive(
    "https://storage.googleapis.com/download.tensorflow.org/data",
    "speech_commands_v0.02.tar.gz",
    "af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58",
)
AUDIOMNIST = Archive("https://github.com/soerenab/AudioMNIST/archive", "master.tar.gz")
MSWC_SITE = "https://mswc.mlcommons-storage.org"
CREDITS = {
    "speech-commands": "Speech Commands v0.02, by Pete Warden, CC BY 4.0",
    "audiomnist": "AudioMNIST, by Becker et al.; its repository holds the licence",
    "mswc-LANGUAGE": "The Multilingual Spoken Words Corpus, by MLCommons, CC BY 4.0",
}


def download_corpus(name: str, out: Path, mirror: str | None = None) -> str:
    """Unpack `speech-commands`, `audiomnist` or `mswc-LANGUAGE` into `out`, and return the credit that is due."""
    language = re.fullmatch(r"mswc-([a-z]{2,3}(?:-[a-z]+)?)", name, re.IGNORECASE)
    kind = "mswc-LANGUAGE" if language else name.lower().replace("_", "-")
    if kind not in CREDITS:
        raise KwsdevError(unknown_name("corpus", name, CREDITS))
    with whole_folder(out) as draft:
        if language:
            _get_mswc(language[1], draft, mirror)
        elif kind == "audiomnist":
            _unpack(AUDIOMNIST, draft, mirror, lambda parts: parts[2:] if parts[1:2] == ("data",) else ())
        else:
            _unpack(SPEECH_COMMANDS, draft, mirror, lambda parts: parts)
    return CREDITS[kind]


def _get_mswc(language: str, draft: Path, mirror: str | None) -> None:
    table = f"{language}_splits.csv"
    _unpack(
        Archive(MSWC_SITE, f"splits/{language}.tar.gz"), draft, mirror, lambda parts: (table,) * (parts[-1] == table)
    )
    # A language has up to millions of clips, so only the chosen words are kept.
    rows = read_rows(draft / table)
    words = set(choose_words(rows, table))
    rows[rows["WORD"].isin(words)].to_csv(draft / table, index=False)

    def place(parts: tuple[str, ...]) -> tuple[str, ...]:
        return ("clips", *parts[-2:]) if len(parts) > 1 and parts[-2] in words else ()

    _unpack(Archive(MSWC_SITE, f"audio/{language}.tar.gz"), draft, mirror, place)


def _unpack(
    archive: Archive, draft: Path, mirror: str | None, place: Callable[[tuple[str, ...]], tuple[str, ...]]
) -> None:
    """Download an archive, and unpack each file to the place in `draft` given for its path, if any."""
    url = f"{(mirror or archive.site).rstrip('/')}/{archive.path}"
    # Beside the destination, which has the room, and gone afterwards whatever happens.
    with tempfile.TemporaryDirectory(dir=draft) as scratch:
        path = _fetch(url, archive.sha256, Path(scratch))
        try:
            with gzip.open(path) as plain, tarfile.open(fileobj=plain, mode="r|") as tar:
                unpacked = 0
                for member in tqdm(tar, "Unpacking", unit=" files", leave=False, disable=None):
                    parts = place(PurePosixPath(member.name).parts) if member.isfile() else ()
                    if parts and (target := draft.joinpath(*parts).resolve()).is_relative_to(draft.resolve()):
                        target.parent.mkdir(parents=True, exist_ok=True)
                        target.write_bytes(content.read() if (content := tar.extractfile(member)) else b"")
                        unpacked += 1
                plain.read()  # gzip checks its CRC only at the end
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise KwsdevError(f"The download of {url} is damaged ({error}). Nothing was kept; try again.") from None
    if not unpacked:
        raise KwsdevError(f"{url} does not hold the corpus's files. Nothing was kept; check the address.")


def _fetch(url: str, sha256: str | None, folder: Path) -> Path:
    pooch.get_logger().setLevel("WARNING")
    try:
        downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 20)
        return Path(pooch.retrieve(url, sha256, "archive", folder, downloader=downloader))
    except requests.RequestException as error:
        raise KwsdevError(
            f"{url} could not be downloaded ({error}). Check the name and the network, or use --mirror."
        ) from None
    except ValueError:
        raise KwsdevError(
            f"The download of {url} is damaged: its checksum is wrong. Nothing was kept; try again."
        ) from None
