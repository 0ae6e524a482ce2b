"""All that training reads, gathered so that a worker needs none of the user's files."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kwsdev.common.errors import KwsdevError
from kwsdev.data import Corpus, Rows, fold_numbers, load_audio, with_splits
from kwsdev.data.background import Background
from kwsdev.data.clips import UnreadableClipsError
from kwsdev.data.keywords import with_keywords
from kwsdev.data.noise import noise_bank
from kwsdev.features import FrontEnd
from kwsdev.training.recipe import Recipe


@dataclass(frozen=True)
class TrainingData:
    """`audio` has a row for each clip of `corpus` outside the test split, which training never sees."""

    corpus: Corpus
    audio: Rows
    noise: np.ndarray
    background: Background | None = None

    @cached_property
    def seen(self) -> Corpus:
        return self.corpus.outside_test()


def arrange(corpus: Corpus, recipe: Recipe, always_test: bool = False) -> Corpus:
    """Give each clip its label, split and fold."""
    return with_labels_and_folds(split_speakers(corpus, recipe, always_test), recipe)


def split_speakers(corpus: Corpus, recipe: Recipe, always_test: bool = False) -> Corpus:
    """With folds, only a test split that the corpus names is held out."""
    if recipe.folds and not always_test and not (corpus.clips["split"] == "test").any():
        return corpus.with_clips(corpus.clips.assign(split="train"))
    return with_splits(corpus, recipe.split_seed)


def with_labels_and_folds(corpus: Corpus, recipe: Recipe) -> Corpus:
    if recipe.keywords:
        corpus = with_keywords(corpus, recipe.keywords, recipe.frontend.clip_ms / 1000)
    if len(recipe.labels(corpus.labels)) < 2:
        raise KwsdevError(f"{corpus.root} has only the word {corpus.labels[0]}. Add clips of at least one more.")
    if recipe.folds:
        clips = corpus.clips.assign(fold="")
        seen = clips["split"] != "test"
        clips.loc[seen, "split"] = "train"
        clips.loc[seen, "fold"] = fold_numbers(corpus.outside_test(), recipe.folds, recipe.split_seed).astype(str)
        corpus = corpus.with_clips(clips)
    return corpus


class TrainingDataCache:
    """The training data of an arranged corpus for any front end. Front ends that take the same audio share it."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._gathered: dict[tuple[int, int, bool, int | None], TrainingData] = {}

    def __call__(self, frontend: FrontEnd) -> TrainingData:
        key = frontend.sample_rate, frontend.clip_samples, frontend.remove_dc, frontend.speech_middle
        if key not in self._gathered:
            audio = load_audio(self._corpus.outside_test(), frontend)
            noise = noise_bank(self._corpus.noise, frontend.sample_rate)
            self._gathered[key] = TrainingData(self._corpus, audio, noise)
        return self._gathered[key]


def require_readable(corpus: Corpus, frontend: FrontEnd) -> None:
    """Find every broken clip before training, and not after it. The decoded clips stay in the cache."""
    faults = []
    for part in filter(len, [corpus.outside_test(), corpus.split("test")]):
        try:
            load_audio(part, frontend)
        except UnreadableClipsError as error:
            faults += error.faults
    if faults:
        raise UnreadableClipsError(faults)
