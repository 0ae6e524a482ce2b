"""Step 5: write the weights as int8, and the speech and noise that the package carries, into `kwsdev/base`."""

import argparse
import heapq
import pickle
from pathlib import Path

import numpy as np
from pretrain import HELD_OUT, STAGES, recorded_noise

from kwsdev.base.model import WEIGHTS
from kwsdev.base.sounds import SOUNDS, Carried, write_carried
from kwsdev.data.phones import words_of

SPEECH_FRAMES, NOISE_FRAMES_EACH, LONGEST_PAUSE = 240_000, 48, 4


def write_weights(trained: Path) -> None:
    arrays = dict(np.load(trained))
    for name in [key.removesuffix(".kernel") for key in arrays if key.endswith(".kernel")]:
        kernel = arrays[f"{name}.kernel"]
        scale = np.abs(kernel).max(axis=0) / 127
        arrays |= {f"{name}.kernel": np.rint(kernel / scale).astype(np.int8), f"{name}.scale": scale}
    np.savez_compressed(WEIGHTS, **arrays)


def without_pauses(utterance: dict) -> np.ndarray:
    near_speech = np.convolve(utterance["labels"][:, 1] > 0, np.ones(LONGEST_PAUSE + 1), "same") > 0
    features = utterance["plain"][near_speech].astype(np.float32)
    # What is far below the speech would cost bytes, and be buried in training's noise.
    return np.logaddexp(features, np.quantile(features, 0.9, axis=0) - 4)


def most_varied(utterances: list[dict]) -> list[dict]:
    """One after another, the utterance with the most new runs of three phones for its length."""
    triples = [set(map(tuple, each["labels"][:, :3].tolist())) for each in utterances]
    lengths = [(each["labels"][:, 1] > 0).sum() + 30 for each in utterances]
    queue, heard, chosen = [(-np.inf, number) for number in range(len(utterances))], {}, []
    while sum(lengths[number] - 15 for number in chosen) < SPEECH_FRAMES:
        _, number = heapq.heappop(queue)
        worth = sum(0.5 ** heard.get(triple, 0) for triple in triples[number]) / lengths[number]
        if -worth > queue[0][0]:
            heapq.heappush(queue, (-worth, number))
        else:
            chosen.append(number)
            heard |= {triple: heard.get(triple, 0) + 1 for triple in triples[number]}
    return [utterances[number] for number in chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("noise", type=Path)
    arguments = parser.parse_args()
    write_weights(arguments.work / f"stage-{len(STAGES) - 1}.npz")
    utterances = pickle.loads((arguments.work / "aligned").read_bytes())
    # A keyword is kept out of the negatives by their transcripts, and Whisper's have mistakes.
    checked = [each for each in utterances if each["language"] == "en" and not each["name"].startswith("whisper")]
    chosen = most_varied([each for each in checked if not HELD_OUT.match(each["name"])])
    speech, texts = list(map(without_pauses, chosen)), [" ".join(words_of(each["text"])) for each in chosen]
    noise = np.concatenate([sound[:NOISE_FRAMES_EACH] for sound in recorded_noise(arguments.noise)])
    write_carried(Carried(np.concatenate(speech), np.cumsum(list(map(len, speech))), texts, noise))
    print(f"{len(chosen)} utterances, {sum(map(len, speech)) / 3000:.0f} min; noise {len(noise) / 3000:.1f} min")
    print(f"{WEIGHTS.stat().st_size:,} and {SOUNDS.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
