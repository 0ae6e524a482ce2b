"""Step 2: the features of each recording that has a transcript: as it is, slower and faster, in other rooms."""

import argparse
import pickle
import re
from pathlib import Path

import numpy as np
import soxr
from scipy import signal

from kwsdev.base import FRONTEND, stream_features
from kwsdev.data.audio import UnreadableAudioError, read_audio, to_pcm
from kwsdev.data.conditions import room_response
from kwsdev.data.folders import audio_files
from kwsdev.data.transcripts import transcript_of

RATE = FRONTEND.sample_rate
SPEEDS = (0.85, 1), (1, 1.22)


def features(wave: np.ndarray) -> np.ndarray:
    return stream_features(to_pcm(wave * (0.5 / max(np.abs(wave).max(), 1e-4)))).astype(np.float16)


def varied(wave: np.ndarray, speed: float, rng: np.random.Generator) -> np.ndarray:
    wave = soxr.resample(wave, RATE * speed, RATE, "LQ")
    if rng.random() < 0.3:
        return wave
    room = room_response(rng.uniform(0.1, 0.7), rng.uniform(0.2, 1.2), RATE // 3, RATE, rng)
    return signal.oaconvolve(wave, room.astype(np.float32))[: len(wave)]


def utterance(path: Path, text: str, rng: np.random.Generator) -> dict[str, object]:
    wave, speeds = read_audio(path, RATE), [rng.uniform(*bounds) for bounds in SPEEDS]
    named = re.match(r"common_voice_([a-zA-Z-]+)_", path.name)
    said = {"name": path.stem, "text": text, "language": named[1].lower() if named else "en"}
    return said | {"plain": features(wave), "varied": {speed: features(varied(wave, speed, rng)) for speed in speeds}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    arguments.work.mkdir(exist_ok=True)
    for folder in arguments.speech:
        utterances = []
        for path in (folder / name for name in audio_files(folder)):
            try:
                utterances += [utterance(path, text, rng)] if (text := transcript_of(path)) else []
            except UnreadableAudioError as error:
                print(f"Left out {path}: {error}")
        (arguments.work / f"{folder.name}.utterances").write_bytes(pickle.dumps(utterances))
        print(f"{folder}: {len(utterances)} utterances, {sum(len(u['plain']) for u in utterances) / 180_000:.1f} h")


if __name__ == "__main__":
    main()
