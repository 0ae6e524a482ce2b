"""The default for keywords: the base model, and layers that find each keyword's phones in what it hears.

It starts from weights that already detect the keywords, and pads nothing along time, so it streams.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kwsdev.base import BLOCKS, ENCODERS, STRIDE, base_layers
from kwsdev.common.defaults import NOT_KEYWORDS, SILENCE
from kwsdev.training.matching import budget, joins, phone_costs, phone_matches, steps_after, unlike_steps

if TYPE_CHECKING:
    from kwsdev.training.recipe import Recipe

DEFAULTS = {"size": "large", "learning_rate": 2e-3, "weight_decay": 0, "centre_speech": True}
SECONDS_A_FEATURE = 3.5e-7
# The logits are learnt twice as steep as they are used, so that an int8 probability tells more of them apart.
TEMPERATURE = 0.5
# The layer that has the logits at each step of the window.
LOGITS_IN_TIME = "logits_in_time"
_LOGIT_A_COST = 0.25
_USUAL_COST_A_PHONE = 2.0
# Of a keyword that costs nothing. A short one's logit falls more steeply, or it could never score much above a half.
_LEAST_BEST_LOGIT = 3.0
# With few recordings, phones' costs that learn any faster come to fit synthetic voices and miss people.
_CAUTIOUS_PACE = 0.075
# The steps at which a keyword may end in a window. A clip is placed by its loudness, which is only roughly right.
_PLACES = 9


class Window(NamedTuple):
    """In frames: its length, the middle of a clip's speech, and the middle of each keyword's last phone."""

    frames: int
    speech_middle: float
    last_phones: list[float]
    places: int


def window(recipe: "Recipe") -> Window:
    """It ends as soon after a keyword as may be. Keywords of unlike lengths need more places to share one middle."""
    used, context = joins(recipe.pronunciations), ENCODERS[recipe.size].context
    halves = np.array([STRIDE * each.steps[-1] / 2 for each in recipe.pronunciations])
    to_end = halves + context / 2 + STRIDE * steps_after(recipe.pronunciations)
    places = _PLACES + unlike_steps(recipe.pronunciations)
    frames = context + STRIDE * (sum(join.steps for join in used) + places - 1)
    middle = frames - (to_end.max() + to_end.min() + STRIDE * (places - 1)) / 2
    return Window(frames, middle, (middle + halves).tolist(), places)


def smallest_input(recipe: "Recipe") -> tuple[int, int]:
    return window(recipe).frames if recipe.pronunciations else ENCODERS[recipe.size].context, 1


def logits(features: Any, classes: int, recipe: "Recipe") -> Any:
    from kwsdev.training.backend import keras
    from kwsdev.training.layers import TimeMaxPool, convolved

    (stem, *blocks, top, _), spoken = base_layers(recipe.size), recipe.pronunciations
    tuned, fixed = (recipe.tuning or 0,) * 2, (0, 0)
    x = keras.layers.Reshape((features.shape[1], 1, features.shape[2]))(features)
    x = convolved(x, stem, (tuned[0] / 4, tuned[1]), strides=(STRIDE, 1))
    for block, wide, back in zip(BLOCKS, blocks[::2], blocks[1::2], strict=False):
        y = convolved(convolved(x, wide, tuned, dilation_rate=(block.dilation, 1)), back, tuned, relu=False)
        x = keras.layers.Cropping2D(((block.dilation,) * 2, (0, 0)))(x) + y
    x = convolved(
        convolved(x, top, tuned), phone_costs(spoken, recipe.size), (1 if recipe.tuning else _CAUTIOUS_PACE, 5)
    )
    x = convolved(x, phone_matches(spoken), fixed)
    for join in joins(spoken):
        pooled = TimeMaxPool((join.pool, 1), 1)(x) if join.pool > 1 else x
        if join.bypass:
            pooled = keras.layers.Concatenate()([pooled, keras.layers.Cropping2D(((join.pool - 1, 0), (0, 0)))(x)])
        x = convolved(pooled, (join.kernel, join.bias), fixed)
    kernel, bias = _to_logits(recipe)
    # Many hard negatives are mere noise, and would teach it to call all silence `_unknown_`.
    learns = np.float32(kernel[:-1].any(axis=0))
    x = convolved(
        x,
        (kernel, bias),
        (0, 8),
        relu=False,
        name=LOGITS_IN_TIME,
        bias_constraint=lambda learnt: learnt * learns + bias * (1 - learns),
    )
    return keras.layers.GlobalMaxPooling2D()(x)


def _to_logits(recipe: "Recipe") -> tuple[np.ndarray, np.ndarray]:
    """A keyword's logit falls with its cost, that of silence falls with any speech, and `_unknown_` is the rest."""
    labels = sorted([*(each.keyword for each in recipe.pronunciations), *NOT_KEYWORDS])
    kernel = np.zeros((len(recipe.pronunciations) + 1, len(labels)), np.float32)
    bias, most = np.zeros(len(labels), np.float32), budget(recipe.pronunciations)
    for number, each in enumerate(recipe.pronunciations):
        usual = _USUAL_COST_A_PHONE * len(each.phones)
        slope = max(_LOGIT_A_COST, _LEAST_BEST_LOGIT / usual)
        kernel[number, labels.index(each.keyword)], bias[labels.index(each.keyword)] = slope, slope * (usual - most)
    kernel[-1, labels.index(SILENCE)], bias[labels.index(SILENCE)] = -0.5, 0.5
    return kernel, bias
