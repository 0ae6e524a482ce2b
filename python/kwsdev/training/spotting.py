"""The batches that tune a model which starts from the base. Its hardest negatives are found again as it learns."""

from collections.abc import Callable, Generator

import numpy as np
import pandas as pd

from kwsdev.base import FRONTEND, SILENT, stream_features
from kwsdev.base.sounds import carried_sounds
from kwsdev.common.defaults import NOT_KEYWORDS, UNKNOWN
from kwsdev.common.progress import say
from kwsdev.data.audio import to_pcm
from kwsdev.data.noise import Ambience
from kwsdev.features import float_features
from kwsdev.training.architectures import phonetic
from kwsdev.training.backend import keras, tf
from kwsdev.training.batches import Batch, group_weights
from kwsdev.training.keywords import is_synthetic
from kwsdev.training.phrases import Keyword, Phrases, Spoken
from kwsdev.training.pronunciation import Pronunciation, align, log_probabilities
from kwsdev.training.recipe import Recipe
from kwsdev.training.sources import Example, draw_examples
from kwsdev.training.spectra import Acoustics, excerpts
from kwsdev.training.talk import background_talk, carried_talk, most_like_keywords
from kwsdev.training.throats import in_other_voices
from kwsdev.training.training_data import TrainingData

_MOST_CLIPS_A_LABEL = 3000
_HARD_WINDOWS = 4000
# A hard negative is this many frames wider than the model's window, since its pace is varied.
_MARGIN = 24
_SEARCHES, _RANKINGS, _FEWEST_STEPS = 2, 8, 100
# Synthetic clips are drawn as often as all the recordings, or as this many if there are fewer.
_LEAST_WORTH_OF_SYNTHETIC = 15
_WARPED_SHARE = 0.5
_UNVARIED_SHARE = 0.15
_ESPEAK_WEIGHT = 0.25
_AMBIENCE_SECONDS, _AMBIENCES = 5, 40
Scorer = Callable[[np.ndarray], np.ndarray]


class Spotting:
    """What `network` is to learn from these rows of the training data."""

    def __init__(
        self,
        training_data: TrainingData,
        rows: np.ndarray,
        recipe: Recipe,
        network: keras.Model,
        rng: np.random.Generator,
    ) -> None:
        self._recipe, self._rng, self._logits = recipe, rng, network.get_layer(phonetic.LOGITS_IN_TIME)
        self._labels = pd.Index(recipe.labels(training_data.corpus.labels))
        self._talks = [carried_talk(recipe.phrases)]
        if training_data.background:
            self._talks.append(background_talk(training_data.background.split()[0], recipe.phrases))
        samples = [talk.sample(rng) for talk in self._talks]
        speech, noise = ([row for sample in samples for row in sample[kind]] for kind in (0, 1))
        others = rng.permutation(rows[training_data.seen.clips["label"].iloc[rows] == UNKNOWN])[:_MOST_CLIPS_A_LABEL]
        window = phonetic.window(recipe)
        self._phrases = Phrases(
            frames=window.frames,
            middle=window.speech_middle,
            keywords=[
                Keyword(each, *_clips_and_odds(each, training_data, rows, recipe, rng), last)
                for each, last in zip(recipe.pronunciations, window.last_phones, strict=True)
            ],
            other_words=_features(training_data, others, recipe),
            speech=np.concatenate(speech),
            noise=np.concatenate([carried_sounds().noise, _ambience(training_data, rng), *noise]),
            hard=np.zeros(0),
        )
        self._acoustics = Acoustics(self._phrases.noise, self._phrases.speech)
        self._score = _scorer(network, self._labels)

    def batches(self, steps: int) -> Generator[Batch, None, None]:
        """Features and class probabilities. The network is trained on them meanwhile."""
        phrases, rng, one_hot = self._phrases, self._rng, np.eye(len(self._labels), dtype=np.float32)
        for step in range(steps):
            if step % max(_FEWEST_STEPS, -(-steps // _SEARCHES)) == 0:
                suspects = self._search()
                if suspects and not step:
                    say(
                        f"Not learning from {suspects} untranscribed places in the background, which may say a keyword."
                    )
            elif step % max(_FEWEST_STEPS, steps // _RANKINGS) == 0 and len(phrases.hard):
                phrases.hard = phrases.hard[np.argsort(-_in_batches(self._score, phrases.hard), kind="stable")]
            unvaried = int(_UNVARIED_SHARE * self._recipe.batch_size) * bool(len(phrases.hard))
            found = [phrases.as_found(rng) for _ in range(unvaried)]
            features, answers = draw_examples(phrases.sources(), self._recipe.batch_size - unvaried, rng)
            varied = self._acoustics(in_other_voices(features, rng), rng.random(len(features)) < _WARPED_SHARE, rng)
            targets = one_hot[self._labels.get_indexer([*answers, *(each.label for each in found)])]
            yield np.stack([*varied, *(each.sound for each in found)]), targets

    def _search(self) -> int:
        phrases = self._phrases
        usual = float(np.quantile(self._scores_of(phrases.whole, 128), 0.25))
        frames = phrases.frames + _MARGIN
        phrases.hard, suspects = most_like_keywords(self._talks, self._score, frames, _HARD_WINDOWS, usual)
        return suspects

    def _scores_of(self, make: Callable[[np.random.Generator], Example], count: int) -> np.ndarray:
        """Of so many examples in quiet, each at its best place."""
        windows = np.stack([make(self._rng).sound for _ in range(count)])
        wider = np.pad(windows, [(0, 0), (_MARGIN // 2,) * 2, (0, 0)], constant_values=SILENT)
        return _in_batches(self._score, wider)


def with_other_sounds(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Clips to calibrate int8 on: half of them running speech, and half of each kind in other acoustics."""
    carried, half = carried_sounds(), len(features) // 2
    mixed = np.concatenate([features[:half], excerpts(carried.speech, half, features.shape[1], rng)])
    mixed[::2] = Acoustics(carried.noise, carried.speech)(mixed[::2], np.zeros(half, bool), rng)
    return mixed


def _clips_and_odds(
    pronunciation: Pronunciation,
    training_data: TrainingData,
    rows: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[list[Spoken], np.ndarray]:
    clips = training_data.seen.clips.iloc[rows]
    own = rng.permutation(rows[clips["label"] == pronunciation.keyword])[:_MOST_CLIPS_A_LABEL]
    clips, features = training_data.seen.clips.iloc[own], _features(training_data, own, recipe)
    synthetic = is_synthetic(clips)
    weights = np.where(clips["speaker"].str.startswith("espeak-"), _ESPEAK_WEIGHT, 1)
    if synthetic.any() and not synthetic.all():
        weights[synthetic] *= max(_LEAST_WORTH_OF_SYNTHETIC, (~synthetic).sum()) / weights[synthetic].sum()
    weights *= group_weights(clips) if recipe.balance_groups else 1
    bounds = align(log_probabilities(features), pronunciation).bounds
    return list(map(Spoken, features, bounds)), weights.cumsum() / weights.sum()


def _features(training_data: TrainingData, rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    batches = [float_features(recipe.frontend, audio).astype(np.float16) for audio in training_data.audio.batches(rows)]
    return np.concatenate(batches) if batches else np.zeros(0)


def _ambience(training_data: TrainingData, rng: np.random.Generator) -> np.ndarray:
    """The corpus's own noise and synthetic noise, with synthetic knocks and tones."""
    ambience, length = Ambience(FRONTEND.sample_rate, training_data.noise), _AMBIENCE_SECONDS * FRONTEND.sample_rate
    return stream_features(to_pcm(np.concatenate([ambience.varied(length, rng) for _ in range(_AMBIENCES)])))


def _scorer(network: keras.Model, labels: pd.Index) -> Scorer:
    """For features of any length, the highest keyword's logit over that of `_unknown_` at each step."""
    first, last = network.layers[1], network.get_layer(phonetic.LOGITS_IN_TIME)
    in_time, keywords = keras.Model(first.output, last.output), np.flatnonzero(~labels.isin(NOT_KEYWORDS))
    in_time.input_spec = keras.layers.InputSpec(ndim=4)

    @tf.function(autograph=False)
    def score(features: tf.Tensor) -> tf.Tensor:
        logits = in_time(features[:, :, None])[:, :, 0]
        return tf.reduce_max(tf.gather(logits, keywords, axis=2), axis=2) - logits[:, :, labels.get_loc(UNKNOWN)]

    return lambda features: score(features.astype(np.float32)).numpy()


def _in_batches(score: Scorer, windows: np.ndarray) -> np.ndarray:
    """Each window's highest score."""
    whole = np.resize(windows, (-(-len(windows) // 64), 64, *windows.shape[1:]))
    return np.concatenate([score(batch).max(axis=1) for batch in whole])[: len(windows)]
