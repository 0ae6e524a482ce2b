"""Step 3: the phone of each frame, by Viterbi training from a flat start: first Gaussians, then a small network."""

import argparse
import pickle
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from scipy import fft

from kwsdev.common.errors import KwsdevError
from kwsdev.data.phones import PHONES, ipa_of, phones_of, words_of

Utterance = dict[str, Any]
Scorer = Callable[[np.ndarray], np.ndarray]
# A phone has a first and a second half, so it lasts 40 ms or more. State 0 is a pause.
STATES, CONTEXT = 2 * len(PHONES), 4
KEPT = {"en": 0.95, "other": 0.6}


def with_states(utterances: list[Utterance]) -> list[Utterance]:
    """Those whose language espeak-ng reads, each with the states that it passes through."""
    by_language = defaultdict(list)
    for utterance in utterances:
        by_language[utterance["language"].split("-")[0]].append(utterance)
    found = []
    for language, spoken in by_language.items():
        words = sorted({word for utterance in spoken for word in words_of(utterance["text"])})
        try:
            # It spells out the characters of the last three.
            read = [] if language in ("zh", "ja", "th") else ipa_of(words, "en-us" if language == "en" else language)
        except KwsdevError:
            read = []
        phones = dict(zip(words, map(phones_of, read), strict=False)) | (
            {"a": phones_of("ə")} if language == "en" else {}
        )
        for utterance in spoken if read else ():
            states, numbers = [0], [-1]
            for number, word in enumerate(filter(phones.get, words_of(utterance["text"]))):
                states += [2 * phone + half for phone in phones[word] for half in (0, 1)] + [0]
                numbers += [number] * 2 * len(phones[word]) + [-1]
            if 1 < len(states) < len(utterance["plain"]):
                found.append(utterance | {"states": np.array(states), "words": np.array(numbers)})
    return found


@numba.njit
def viterbi(scores: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Each frame's place in `states`. Any pause may be skipped."""
    frames, count = len(scores), len(states)
    best, steps = np.full(count, -1e30, np.float32), np.zeros((frames, count), np.int8)
    best[:2] = 0
    for frame in range(frames):
        for place in range(min(count - 1, 2 * frame + 1), -1, -1):
            score, step = best[place], 0
            if frame and place and best[place - 1] > score:
                score, step = best[place - 1], 1
            if frame and place > 1 and not states[place - 1] and best[place - 2] > score:
                score, step = best[place - 2], 2
            best[place], steps[frame, place] = score + scores[frame, states[place]], step
    path, place = np.empty(frames, np.int32), count - 1 - (best[-2] > best[-1])
    for frame in range(frames - 1, -1, -1):
        path[frame] = place
        place -= steps[frame, place]
    return path


def normalised(utterance: Utterance) -> np.ndarray:
    features = utterance["plain"].astype(np.float32)
    loudness = features.mean(axis=1)
    speech = features[loudness >= np.quantile(loudness, 0.6)].mean(axis=0)
    return np.maximum(features - speech, -4.5) / 1.5 + 0.6


def flat_start(utterance: Utterance) -> np.ndarray:
    loudness = np.convolve(normalised(utterance).mean(axis=1), np.ones(5) / 5, "same")[2:-2]
    first, last = np.flatnonzero(loudness >= (loudness.max() + np.quantile(loudness, 0.05)) / 2)[[0, -1]] + 2
    spoken, labels = utterance["states"][utterance["states"] > 0], np.zeros(len(utterance["plain"]), int)
    labels[first:last] = spoken[np.linspace(0, len(spoken), last - first, endpoint=False).astype(int)]
    return labels


def cepstra(features: np.ndarray) -> np.ndarray:
    static = fft.dct(features, norm="ortho")[:, :13]
    return np.hstack([static, slope := np.gradient(static, axis=0), np.gradient(slope, axis=0)])


def gaussians(utterances: list[Utterance]) -> None:
    inputs = [cepstra(normalised(utterance)) for utterance in utterances]
    powers = np.hstack([joined := np.concatenate(inputs), joined**2, np.ones((len(joined), 1), np.float32)])
    labels, ends = np.concatenate(list(map(flat_start, utterances))), np.cumsum(list(map(len, inputs)))[:-1]
    for _ in range(14):
        sums = np.eye(STATES, dtype=np.float32)[labels].T @ powers + powers.mean(axis=0)
        mean, square = np.split(sums[:, :-1] / sums[:, -1:], 2, axis=1)
        variance = square - mean**2
        constant = -(mean**2 / variance + np.log(variance)).sum(axis=1, keepdims=True) / 2
        scores = np.split(powers @ np.hstack([mean / variance, -0.5 / variance, constant]).T, ends)
        for utterance, each in zip(utterances, scores, strict=True):
            utterance["path"] = viterbi(each, utterance["states"])
        labels = np.concatenate([utterance["states"][utterance["path"]] for utterance in utterances])


def realign(network: torch.nn.Module, teachers: list[Utterance], pupils: list[Utterance], steps: int) -> None:
    """Train the network on the paths of the first utterances, and give the second new ones."""
    features = torch.tensor(np.concatenate(list(map(normalised, teachers)))).bfloat16()
    labels = torch.tensor(np.concatenate([utterance["states"][utterance["path"]] for utterance in teachers]))
    optimizer, near = torch.optim.AdamW(network.parameters(), fused=True), torch.arange(-CONTEXT, CONTEXT + 1)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 4e-3 * (1 - step / steps)
        rows = torch.randint(CONTEXT, len(labels) - CONTEXT, (512,))
        with torch.autocast("cpu"):
            loss = torch.nn.functional.cross_entropy(network(features[rows[:, None] + near].flatten(1)), labels[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    prior = (torch.bincount(labels, minlength=STATES) + 100).log()
    with torch.no_grad(), torch.autocast("cpu"):
        for utterance in pupils:
            rows = (torch.arange(len(utterance["plain"]))[:, None] + near).clamp(0, len(utterance["plain"]) - 1)
            logits = network(torch.tensor(normalised(utterance))[rows].flatten(1)).float()
            utterance["path"] = viterbi((logits - 0.8 * prior).numpy(), utterance["states"])
            states = utterance["states"][utterance["path"]]
            # Pauses count too, since that is where words go that a transcript lacks.
            utterance["fit"] = logits.log_softmax(1).numpy()[np.arange(len(states)), states].sum() / (states > 0).sum()
    print(f"Loss {loss.item():.2f}, fit {np.mean([utterance['fit'] for utterance in pupils]):.2f}")


def labelled(utterance: Utterance) -> Utterance:
    """With each frame's phone, the phones before and after that, and the number of its word."""
    states = utterance["states"][path := utterance["path"]]
    starts = (np.diff(path, prepend=-1) > 0) & (states % 2 == 0)
    phones, number = np.pad(states[starts] // 2, 1), np.cumsum(starts)
    labels = np.stack([phones[number - 1], phones[number], phones[number + 1], utterance["words"][path]], axis=1)
    kept = ("name", "text", "language", "plain", "varied", "fit")
    return {key: utterance[key] for key in kept} | {"labels": labels.astype(np.int8)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    torch.manual_seed(0)
    every = with_states(
        [each for file in sorted(work.glob("*.utterances")) for each in pickle.loads(file.read_bytes())]
    )
    every = [every[number] for number in np.random.default_rng(0).permutation(len(every))]
    english = [utterance for utterance in every if utterance["language"] == "en"]
    short = [utterance for utterance in english if len(utterance["plain"]) < 300][:2500]
    gaussians(short)
    nn, inputs = torch.nn, (2 * CONTEXT + 1) * every[0]["plain"].shape[1]
    network = nn.Sequential(nn.Linear(inputs, 384), nn.ReLU(), nn.Linear(384, 384), nn.ReLU(), nn.Linear(384, STATES))
    realign(network, short, short, 800)
    realign(network, short, english[:4000], 800)
    realign(network, english[:4000], english[4000:], 2000)
    realign(network, english, every, 10_000)
    kept = []
    for kind, share in KEPT.items():
        alike = [utterance for utterance in every if (utterance["language"] == "en") == (kind == "en")]
        best = sorted(alike, key=lambda utterance: -utterance["fit"])[: round(share * len(alike))]
        print(f"{kind}: {len(best)} utterances, {sum(len(each['plain']) for each in best) / 180_000:.1f} h")
        kept += map(labelled, best)
    (work / "aligned").write_bytes(pickle.dumps(kept))


if __name__ == "__main__":
    main()
