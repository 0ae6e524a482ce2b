"""False rejects and false accepts of wake words, each at its own threshold: the results in docs/wake-words.md.

uv run python -m benchmarks.wake_words DATA FOLDER --background AUDIO --test-background AUDIO [NAME...]  (from tests/)

DATA holds the corpora that the page names: `accents`, `wake-phrases/alexa`, `noise-test`, `commands-en`,
`commands-en-test` and `digits-az`. Runs are kept in FOLDER, and only those that it lacks are trained. Both options may
be repeated. Without --test-background, false accepts are not counted.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.near_misses import detected_variants
from kwsdev import api
from kwsdev.data import load_corpus
from kwsdev.data.audio import read_audio, to_pcm
from kwsdev.listening.host import detect
from kwsdev.listening.plan import ListeningPlan
from kwsdev.listening.threshold import unlearnt_background

RATE, FLOOR_DBFS, SIGNAL_TO_NOISE_DB = 16_000, -70, 10
PHRASE = "please call stella"
NAMES = ("text", "text-kokoro", "text-listening", "recordings", "ten", "no-background", "native", "commands", "men")


def manifest(folder):
    clips = pd.read_csv(folder / "manifest.csv", dtype=str).sort_values("path")
    return clips.assign(path=[str(folder.absolute() / path) for path in clips["path"]])


def some_speakers(clips, count):
    """For each clip, whether it is by one of so many speakers, who are drawn at random."""
    return clips["speaker"].isin(np.random.default_rng(0).permutation(sorted(set(clips["speaker"])))[:count])


def accents(data):
    """The clips of half of the speakers to learn from, and the phrase as the other half say it."""
    clips = manifest(data / "accents")
    learnt = some_speakers(clips, clips["speaker"].nunique() // 2)
    return clips[learnt], clips[~learnt & (clips["label"] == PHRASE)]


def training(name, data, background, kokoro):
    """The recordings and the settings."""
    if name.startswith("text"):
        size = "listening" if name == "text-listening" else "large"
        voices = [kokoro if name == "text-kokoro" else "piper", "espeak"]
        return None, {"keywords": "alexa", "background": background, "voices": voices, "size": size}
    if name == "commands":
        keywords = "down,go,left,no,right,stop,up,yes"
        return data / "commands-en", {"keywords": keywords, "background": background, "false_per_hour": 5}
    if name == "men":
        men = manifest(data / "digits-az").query("gender == 'male'")
        return men[some_speakers(men, 15)], {"keywords": list("0123456789")}
    clips, settings = accents(data)[0], {"keywords": PHRASE, "voices": ["piper", "espeak"]}
    if name == "ten":
        clips = clips[some_speakers(clips, 10) & (clips["label"] == PHRASE)]
    if name == "native":
        clips = clips[clips["first_language"] == "english"]
    return clips, settings | ({"voices": ["espeak"]} if name == "no-background" else {"background": background})


def missed(plan, paths, noises):
    """In quiet and in noise, whether each recording has no detection from its start to a second after its end."""
    pieces = [*played(paths, []), *played(paths, noises)]
    samples = [each.sample for each in detect(plan, pieces, [None])[0]]
    heard = np.searchsorted(np.cumsum(list(map(len, pieces))), samples)
    return ~np.isin(np.arange(1, len(pieces), 2), heard).reshape(2, -1)


def played(paths, noises):
    """For each recording, the two seconds before it, and then itself with the second after it."""
    rng = np.random.default_rng(0)
    for path in paths:
        sound = np.pad(read_audio(Path(path), RATE), (2 * RATE, RATE))
        sound = sound + rng.normal(0, 10 ** (FLOOR_DBFS / 20), len(sound))
        if noises:
            noise = noises[rng.integers(len(noises))]
            noise = np.resize(np.roll(noise, -rng.integers(len(noise))), len(sound))
            loudest = pd.Series(sound**2).rolling(RATE // 2).mean().max() ** 0.5
            sound += noise * loudest / max(noise.std(), 1e-4) / 10 ** (SIGNAL_TO_NOISE_DB / 20)
        yield from np.split(to_pcm(sound), [2 * RATE])


def false_rejects(name, run, data):
    if name in ("commands", "men"):
        women = manifest(data / "digits-az").query("gender == 'female'")
        stream = api.evaluate(run, data=women if name == "men" else data / "commands-en-test", stream=True).stream
        return {"keywords": stream.keywords, "missed": stream.missed}
    plan, tested = ListeningPlan(run), accents(data)[1]
    paths = sorted((data / "wake-phrases/alexa").glob("*.flac")) if name.startswith("text") else tested["path"]
    noises = [read_audio(path, RATE) for path in sorted((data / "noise-test").glob("*.flac"))]
    quiet, noisy = missed(plan, paths, noises)
    found = {"keywords": len(quiet), "missed": quiet.mean(), "missed in noise": noisy.mean()}
    if name == "native":
        is_native = (tested["first_language"] == "english").to_numpy()
        found |= {"native speakers": quiet[is_native].mean(), "other speakers": quiet[~is_native].mean()}
    if name in ("recordings", "ten"):
        corpus = load_corpus(data / "accents")
        unseen = corpus.with_clips(corpus.clips[corpus.clips["speaker"].isin(tested["speaker"])])
        found["detected"] = detected_variants(run, unseen)
    return found


def false_accepts(run, paths):
    background = unlearnt_background(run, paths)
    count = len(detect(ListeningPlan(run), background.pieces(RATE), [None])[0])
    return {"false accepts": count, "hours": background.hours, "false accepts per hour": count / background.hours}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--background", type=Path, action="append", required=True)
    parser.add_argument("--test-background", type=Path, action="append")
    parser.add_argument("--kokoro", default="kokoro", metavar="FOLDER", help="Its voices, if not from Hugging Face.")
    given = parser.parse_intermixed_args()
    for name in set(given.names) - set(NAMES):
        parser.error(f"{name} is none of {', '.join(NAMES)}")
    for name in given.names or NAMES:
        if not (folder := given.folder / name).exists():
            (clips, settings), start = training(name, given.data, given.background, given.kokoro), time.process_time()
            api.train(clips, folder, **settings)
            print(f"{name}: trained in {time.process_time() - start:.0f} s of processor time", flush=True)
        run = api.open_run(folder)
        plan, found = ListeningPlan(run), false_rejects(name, run, given.data)
        found |= false_accepts(run, given.test_background) if given.test_background else {}
        found |= {"thresholds": plan.thresholds, "cycles a second": plan.cost().cycles_per_second}
        for key, value in (found | {"RAM": plan.cost().ram_bytes}).items():
            print(f"{name}: {key}: {round(value, 4) if isinstance(value, float) else value}", flush=True)


if __name__ == "__main__":
    main()
