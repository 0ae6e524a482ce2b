"""Trains on a corpus's men, and scores its women: the figures of docs/mitigation.md.

uv run python -m benchmarks.mitigation DATA FOLDER [NAME...]      (from tests/)

Runs are kept in FOLDER, and only those that it lacks are trained.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from kwsdev import evaluation, runs, training
from kwsdev.data import load_corpus, with_splits
from kwsdev.fairness import assess
from kwsdev.training import augmentation


def tc_resnet8(features, classes, recipe):
    """As Choi et al. describe it, with padding and no layer along frequency."""
    from kwsdev.training.backend import keras
    from kwsdev.training.layers import normalised

    def convolution(channels, taps, stride=1):
        return keras.layers.Conv2D(channels, (taps, 1), (stride, 1), "same", use_bias=False)

    x = convolution(16, 3)(keras.layers.Reshape((features.shape[1], 1, features.shape[2]))(features))
    for channels in (24, 32, 48):
        main = normalised(normalised(x, convolution(channels, 9, 2)), convolution(channels, 9), relu=False)
        x = keras.layers.ReLU()(main + normalised(x, convolution(channels, 1, 2)))
    return keras.layers.Dense(classes)(keras.layers.GlobalAveragePooling2D()(x))


def as_tc_resnet8():
    from kwsdev.training import network

    return patch.object(network, "architecture", lambda _: SimpleNamespace(logits=tc_resnet8))


ADAM = {"optimizer": "adam", "weight_decay": 0.1, "label_smoothing": 0}
# Each name's settings, and what it changes in the recipe while it trains.
VARIANTS = {
    "default": ({},),
    "plain-tc-resnet8": ({"augment": False, "epochs": 30, **ADAM}, as_tc_resnet8),
    "augmented-tc-resnet8": ({"epochs": 30, **ADAM}, as_tc_resnet8),
    "same-pitch-tc-resnet8": (
        {"epochs": 30, **ADAM},
        as_tc_resnet8,
        lambda: patch.object(augmentation, "SPEED_RANGE", (1, 1)),
    ),
}


def men_only(data):
    """Every woman is moved to the test split, beside the men who are there anyway."""
    corpus = with_splits(load_corpus(data))
    return corpus.with_clips(
        corpus.clips.assign(split=corpus.clips["split"].where(corpus.clips["gender"] == "male", "test"))
    )


def figures(corpus, folder, name, seed):
    settings, *changes = VARIANTS[name]
    if not (out := folder / f"{name}-{seed}").exists():
        with ExitStack() as changed:
            for change in changes:
                changed.enter_context(change())
            training.train(corpus, out, training.make_recipe(settings | {"seed": seed}))
    bias = assess(evaluation.evaluate(runs.open_run(out))).bias["gender"]
    return bias.value, bias.groups["female"].mcc, bias.groups["male"].mcc


if __name__ == "__main__":
    corpus = men_only(Path(sys.argv[1]))
    for name in sys.argv[3:] or VARIANTS:
        found = np.array([figures(corpus, Path(sys.argv[2]), name, seed) for seed in range(3)])
        print(
            f"{name}: bias {found[:, 0].round(4)}; mean bias, women's MCC, men's MCC {found.mean(axis=0).round(4)}",
            flush=True,
        )
