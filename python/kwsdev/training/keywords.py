"""From a user's keywords, and any recordings of them, to a corpus and a recipe that are ready to train."""

import difflib
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from kwsdev.base import FRONTEND
from kwsdev.common.errors import KwsdevError
from kwsdev.common.files import require_free, whole_folder
from kwsdev.common.paths import cache_folder
from kwsdev.common.progress import say
from kwsdev.common.tables import spelling_key
from kwsdev.data import Corpus, load_audio
from kwsdev.data.phones import words_of
from kwsdev.data.spoken import spoken_clips
from kwsdev.data.voices import open_voices
from kwsdev.features import float_features
from kwsdev.features.kind import LONGEST_CLIP_MS
from kwsdev.training.architectures import phonetic
from kwsdev.training.pronunciation import Pronunciation, best_fitting, log_probabilities, read_aloud, timed
from kwsdev.training.recipe import Recipe
from kwsdev.training.training_data import split_speakers, with_labels_and_folds

# With fewer recordings of a keyword than the first, none is held out. With fewer than the second, some are synthesized.
_TOO_FEW_TO_SPLIT, _ENOUGH_RECORDINGS = 25, 400
_CLIPS_TO_TIME = 48
_MOST_PHONES = 26
_SAMPLES = 6
# How fast the base's own layers learn, from so many recordings of each keyword. Fewer would make them forget people.
_TUNING = {0: 0.0, 5: 0.05, _TOO_FEW_TO_SPLIT: 0.15, _ENOUGH_RECORDINGS: 0.5}
_TO_HEAR = FRONTEND.model_copy(update={"clip_ms": 4000, "centre_speech": True})


def is_synthetic(clips: pd.DataFrame) -> np.ndarray:
    return (clips.reindex(columns=["synthetic"])["synthetic"] == "true").to_numpy()


def prepare(corpus: Corpus | None, recipe: Recipe) -> tuple[Corpus, Recipe]:
    """The arranged corpus with synthetic clips where it lacks recordings, and the recipe with what they decide."""
    labels = {spelling_key(label): label for label in corpus.labels} if corpus else {}
    keywords = list(dict.fromkeys(labels.get(spelling_key(keyword), keyword) for keyword in recipe.keywords))
    missing = [keyword for keyword in keywords if spelling_key(keyword) not in labels]
    written = {keyword: _written(keyword, recipe, labels, keyword in missing) for keyword in keywords}
    voices = cache(lambda: open_voices(recipe.voices))

    def synthetic(keyword: str) -> pd.DataFrame:
        return spoken_clips(keyword, recipe.spellings(keyword), recipe.language, voices())

    if corpus is None:
        corpus = Corpus(cache_folder("speech"), pd.DataFrame(columns=["path", "label", "speaker", "split", "digest"]))
    spoken = {keyword: _as_recorded(written[keyword], corpus) for keyword in keywords if _is_few(corpus, recipe)}
    if spoken and spoken == written:
        if len(corpus):
            say(
                "There are too few recordings to hold any out. All are learnt from, and synthetic voices are tested on."
            )
        corpus, missing = corpus.with_clips(corpus.clips.assign(split="train")), keywords
    else:
        corpus = split_speakers(corpus, recipe)
        spoken = {keyword: _as_recorded(written[keyword], corpus.outside_test()) for keyword in keywords}
    corpus = with_labels_and_folds(_joined(corpus, missing, synthetic), recipe)
    learnt = corpus.split("train").clips
    recordings = learnt["label"][~is_synthetic(learnt)].value_counts().reindex(keywords, fill_value=0)
    scarce = [word for word in keywords if 0 < recordings[word] < _ENOUGH_RECORDINGS and spoken[word] == written[word]]
    # These only help to learn, and judge nothing.
    extra = [keyword for keyword in scarce if keyword not in missing]
    corpus = _joined(corpus, extra, lambda keyword: synthetic(keyword).assign(split="train"))

    pronunciations = tuple(timed(spoken[keyword], _heard(corpus.outside_test(), keyword)) for keyword in keywords)
    for each in pronunciations:
        origin = "as it is written" if spoken[each.keyword] == written[each.keyword] else "as its recordings sound"
        say(f"Listening for {each.keyword} as {each}, {origin}.")
    tuning = max(pace for least, pace in _TUNING.items() if recordings.min() >= least)
    # Words that are not as they are written are mostly of another language, whose sounds the base knows less well.
    tuning = max(_TUNING.values()) if recordings.min() >= _TOO_FEW_TO_SPLIT and spoken != written else tuning
    tuning = tuning if recipe.tuning is None else recipe.tuning
    return corpus, _with_window(recipe.model_copy(update={"pronunciations": pronunciations, "tuning": tuning}))


def write_samples(recipe: Recipe, out: Path) -> list[Path]:
    """The first few synthetic clips of each keyword in each voice, for the user to hear."""
    require_free(out)
    written = [_written(keyword, recipe, {}, is_missing=True) for keyword in recipe.keywords]
    voices = open_voices(recipe.voices)
    names: list[str] = []
    with whole_folder(out) as draft:
        for each in written:
            say(f"{each.keyword} reads as {each}.")
            clips = spoken_clips(each.keyword, recipe.spellings(each.keyword), recipe.language, voices, _SAMPLES)
            for path, speaker in clips[["path", "speaker"]].to_numpy():
                names.append(f"{len(names) + 1:02}-{'-'.join(words_of(each.keyword))}-{speaker}.flac")
                shutil.copyfile(path, draft / names[-1])
    return [out / name for name in names]


def _written(keyword: str, recipe: Recipe, labels: dict[str, str], is_missing: bool) -> Pronunciation:
    near = difflib.get_close_matches(spelling_key(keyword), labels, 1, 0.85)
    if is_missing and near and recipe.spellings(keyword) == [keyword] and not recipe.pronounce:
        raise KwsdevError(
            f"The corpus has no word {keyword!r}. Did you mean {labels[near[0]]!r}? To have {keyword!r} synthesized, "
            f'add --pronounce "{keyword}={keyword}".'
        )
    written = read_aloud(keyword, recipe.spellings(keyword)[0], recipe.language)
    if is_missing and not 2 <= len(written.phones) <= _MOST_PHONES:
        raise KwsdevError(
            f"The keyword {keyword!r} reads as {written}, and a keyword needs 2 to {_MOST_PHONES} sounds. "
            "Choose another, or spell it with --pronounce."
        )
    return written


def _is_few(corpus: Corpus, recipe: Recipe) -> bool:
    if len(corpus) and (recipe.folds or corpus.has_splits):
        return False
    clips, wanted = corpus.clips, set(map(spelling_key, recipe.keywords))
    counts = clips["label"][clips["label"].map(spelling_key).isin(wanted)].value_counts()
    speakers = clips["speaker"].where(clips["speaker"] != "", clips["digest"]).nunique()
    return speakers < 3 or (len(counts) > 0 and counts.max() < _TOO_FEW_TO_SPLIT and not is_synthetic(clips).all())


def _as_recorded(written: Pronunciation, corpus: Corpus) -> Pronunciation:
    if written.keyword not in corpus.labels:
        return written
    best = best_fitting(written, _heard(corpus, written.keyword))
    if len(best.phones) < 2:
        raise KwsdevError(
            f"No word can be heard in the clips of {written.keyword!r} in {corpus.root}. Check them, or train from "
            "scratch with --set pretrained=false."
        )
    return best


def _heard(corpus: Corpus, keyword: str) -> np.ndarray:
    """What the base model hears in some clips of a keyword: in recordings, where there are enough."""
    clips = corpus.clips[corpus.clips["label"] == keyword].sort_values("digest")
    clips = real if len(real := clips[~is_synthetic(clips)]) >= 5 else clips
    audio = load_audio(corpus.with_clips(clips[:_CLIPS_TO_TIME]), _TO_HEAR)
    return log_probabilities(float_features(_TO_HEAR, audio[:]))


def _joined(corpus: Corpus, keywords: list[str], clips_of: Callable[[str], pd.DataFrame]) -> Corpus:
    added = list(map(clips_of, keywords))
    for keyword, clips in zip(keywords, added, strict=True):
        voices = ", ".join(clips["speaker"].str.rpartition("-")[0].unique())
        say(f"Using {len(clips)} synthetic clips of {keyword} ({voices}). `kwsdev speak` lets you hear some.")
    return corpus.with_clips(pd.concat([corpus.clips, *added]).fillna("").astype(str)) if added else corpus


def _with_window(recipe: Recipe) -> Recipe:
    window, frontend = phonetic.window(recipe), recipe.frontend
    needed = round(frontend.frame_ms + (window.frames - 1) * frontend.step_ms)
    if needed > LONGEST_CLIP_MS:
        longest = max(recipe.pronunciations, key=lambda each: each.steps[-1])
        raise KwsdevError(f"{longest.keyword!r} takes too long to say. Choose a phrase of under about two seconds.")
    if frontend.clip_ms not in (FRONTEND.clip_ms, needed):
        say(f"The window is {needed} ms, which these keywords need, and not the clip_ms of {frontend.clip_ms}.")
    offset = round((window.speech_middle - window.frames / 2) * frontend.step_ms) * frontend.centre_speech
    return recipe.model_copy(
        update={"frontend": frontend.model_copy(update={"clip_ms": needed, "speech_offset_ms": offset})}
    )
