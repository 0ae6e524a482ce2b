"""The default for clips: the first blocks of the base model, tuned on the corpus, and a maximum over time.

The first block keeps every second step, which halves the work of all the blocks.
"""

from typing import TYPE_CHECKING, Any

from kwsdev.base import STEM_FRAMES, STRIDE, base_layers

if TYPE_CHECKING:
    from kwsdev.training.recipe import Recipe

DEFAULTS = {"optimizer": "muon", "learning_rate": 3e-3, "label_smoothing": 0.1}
SECONDS_A_FEATURE = 2.5e-7
# For each block. The base's other two would cost a third more cycles, and gain no accuracy on single words.
_STRIDES = (2, 1, 1)
# The first and last frames are repeated this often, so that a word at the edge of a clip is heard like any other.
# A model that listens for keywords goes without, since it then streams.
_EDGE_FRAMES = 4
_DROPOUT = 0.1
# The first layer's inputs are not normalised, so a step moves its outputs further. The last starts from nothing.
_FIRST_PACE, _LAST_PACE = 0.25, 3


def smallest_input(recipe: "Recipe") -> tuple[int, int]:
    steps = 1
    for stride in reversed(_STRIDES):
        steps = (steps - 1) * stride + 3
    return (steps - 1) * STRIDE + STEM_FRAMES, 1


def logits(features: Any, classes: int, recipe: "Recipe") -> Any:
    from kwsdev.training.backend import keras
    from kwsdev.training.layers import convolved

    stem, *blocks, top, _ = base_layers("large")
    x = keras.layers.Reshape((features.shape[1], 1, features.shape[2]))(features)
    if not recipe.keywords:
        x = keras.layers.Concatenate(axis=1)([*[x[:, :1]] * _EDGE_FRAMES, x, *[x[:, -1:]] * _EDGE_FRAMES])
    x = convolved(x, stem, (_FIRST_PACE, 1), strides=(STRIDE, 1))
    for stride, wide, back in zip(_STRIDES, blocks[::2], blocks[1::2], strict=False):
        x = x[:, 1:-1:stride] + convolved(convolved(x, wide, strides=(stride, 1)), back, relu=False)
    last = keras.layers.Dense(classes)
    last.paces = _LAST_PACE, _LAST_PACE
    return last(keras.layers.Dropout(_DROPOUT)(keras.layers.GlobalMaxPooling2D()(convolved(x, top))))
