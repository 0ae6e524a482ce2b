"""Clips of a keyword in synthetic voices, spoken once and kept in the user's cache."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from filelock import FileLock

from kwsdev.common.files import whole_file
from kwsdev.common.paths import cache_folder
from kwsdev.common.progress import progress_bar
from kwsdev.data.audio import to_pcm
from kwsdev.data.corpus import digest_files
from kwsdev.data.voices import RATE, Voice

# Raise it when the voices come to say a text differently, so that cached clips are not used for new runs.
_EDITION = 2
_TAKES_A_SPEAKER = 2
# Of every ten speakers.
_SPLITS = ("train",) * 8 + ("validation", "test")


def spoken_clips(
    keyword: str, texts: Sequence[str], language: str, voices: Sequence[Voice], most: int | None = None
) -> pd.DataFrame:
    """Rows for a corpus, with absolute paths. The `texts` take turns, and each voice gives at `most` so many clips."""
    rows = []
    for voice in voices:
        key = hashlib.sha256(json.dumps([_EDITION, voice.name, list(texts), language]).encode()).hexdigest()[:16]
        folder = cache_folder("speech") / key
        paths = [folder / f"{take}.flac" for take in range(min(voice.takes, most or voice.takes))]
        with FileLock(cache_folder("locks") / key):
            _speak_missing(voice, texts, language, paths)
        for take, path in enumerate(paths):
            speaker = take // _TAKES_A_SPEAKER
            split = _SPLITS[speaker % len(_SPLITS)]
            rows.append({"path": path.as_posix(), "speaker": f"{voice.name}-{speaker}", "split": split})
    clips = pd.DataFrame(rows).assign(label=keyword, synthetic="true")
    clips["digest"] = digest_files(Path(), clips["path"].tolist(), cache_folder("speech"))
    return clips.drop_duplicates("digest")


def _speak_missing(voice: Voice, texts: Sequence[str], language: str, paths: list[Path]) -> None:
    def speak(take: int) -> None:
        speaker, manner = np.random.default_rng([0, take // _TAKES_A_SPEAKER]), np.random.default_rng([1, take])
        samples = voice.speak(texts[take % len(texts)], language, speaker, manner)
        with whole_file(paths[take]) as draft:
            soundfile.write(draft, to_pcm(samples * 0.5 / np.abs(samples).max(initial=1e-3)), RATE, format="FLAC")

    paths[0].parent.mkdir(exist_ok=True)
    missing = [take for take, path in enumerate(paths) if not path.exists()]
    title = f"Speaking {texts[0]} with {voice.name}"
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool, progress_bar(title, len(missing)) as advance:
        # The first alone, since it loads the voice.
        for some in (missing[:1], missing[1:]):
            for _ in pool.map(speak, some):
                advance(1)
