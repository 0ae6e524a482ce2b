"""MLPerf Tiny's depthwise-separable CNN."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kwsdev.training.recipe import Recipe

# MLPerf's features, but with our front end's indifference to a DC offset and without its whole-clip peak.
DEFAULTS = {"features": "mfcc", "bands": 40, "coefficients": 10, "epochs": 24, "optimizer": "muon"}
SECONDS_A_FEATURE = 2.5e-6


def smallest_input(recipe: "Recipe") -> tuple[int, int]:
    return 1, 1


def logits(features: Any, classes: int, recipe: "Recipe") -> Any:
    from kwsdev.training.backend import keras
    from kwsdev.training.layers import normalised

    layers = keras.layers
    x = layers.Reshape((*features.shape[1:], 1))(features)
    x = layers.Dropout(0.2)(normalised(x, layers.Conv2D(64, (10, 4), strides=2, padding="same", use_bias=False)))
    for _ in range(4):
        x = normalised(x, layers.DepthwiseConv2D(3, padding="same", use_bias=False))
        x = normalised(x, layers.Conv2D(64, 1, use_bias=False))
    x = layers.AveragePooling2D(x.shape[1:3])(layers.Dropout(0.4)(x))
    return layers.Dense(classes)(layers.Flatten()(x))
