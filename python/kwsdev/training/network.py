"""A recipe's Keras model: making it, fitting it and running it."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from kwsdev.common.errors import KwsdevError
from kwsdev.training.architectures import architecture
from kwsdev.training.backend import keras, tf
from kwsdev.training.batches import Batch
from kwsdev.training.layers import NarrowConv2D
from kwsdev.training.optimizers import Optimizer
from kwsdev.training.recipe import Recipe

_WARM_UP_SHARE = 0.04
# Smoothed targets hold the best score near 0.9. Learning them at this temperature leaves the model's own scores sharp.
_SMOOTHED_TEMPERATURE = 1.5


def build_network(recipe: Recipe, classes: int, weights: list[np.ndarray] | None = None) -> keras.Model:
    """From features to logits."""
    features = keras.Input((recipe.frontend.frames, recipe.frontend.dimensions), name="features")
    network = keras.Model(features, architecture(recipe.architecture).logits(features, classes, recipe))
    if weights is not None:
        if [array.shape for array in weights] != [array.shape for array in network.get_weights()]:
            raise KwsdevError("The run's weights.npz does not fit the settings in its run.json. Train it again.")
        network.set_weights(weights)
    return network


def learning_rates(peak: float, steps: int, cosine_decay: bool) -> np.ndarray:
    done = (np.arange(steps) + 0.5) / steps
    shape = np.minimum(done / _WARM_UP_SHARE, 1) * (1 + np.cos(np.pi * done)) / 2 if cosine_decay else np.ones(steps)
    return (peak * shape).astype(np.float32)


def fit(
    network: keras.Model,
    batches: Iterator[Batch],
    rates: np.ndarray,
    recipe: Recipe,
    rarity: np.ndarray,
    advance: Callable[[int], None],
    pruner: Callable[[], None] | None,
) -> None:
    """One step for each learning rate. `rarity` is how many times as rare each class is in the batches as in use."""
    optimizer, temperature = Optimizer(network, recipe), _SMOOTHED_TEMPERATURE if recipe.label_smoothing else 1
    temperature = getattr(architecture(recipe.architecture), "TEMPERATURE", temperature)

    # XLA is half as fast again on NarrowConv2D, and slower on all other convolutions.
    convolutions = [layer for layer in network.layers if hasattr(layer, "kernel_size")]
    suits_xla = all(isinstance(layer, NarrowConv2D) for layer in convolutions)

    @tf.function(autograph=False, jit_compile=suits_xla)
    def step(features: tf.Tensor, targets: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = (network(features, training=True) - np.log(rarity, dtype=np.float32)) / temperature
            losses = keras.losses.categorical_crossentropy(targets, logits, True, recipe.label_smoothing)
            # The base model is sure of a clip that is silent or wrongly cut, which would then outweigh all the others.
            loss = tf.reduce_mean(tf.math.log1p(losses) if recipe.matches_phones else losses) + sum(network.losses)
        optimizer.apply(tape.gradient(loss, optimizer.variables), rate)
        return loss

    prune = tf.function(pruner, autograph=False) if pruner else lambda: None
    prune()
    for number, (features, targets) in enumerate(itertools.islice(batches, len(rates))):
        if not np.isfinite(step(features, targets, rates[number, ...])):
            raise KwsdevError(f"Training diverged at step {number}. Lower learning_rate from {rates.max():g}.")
        prune()
        advance(1)


def float_scores(network: keras.Model, features: np.ndarray) -> np.ndarray:
    return np.concatenate([tf.nn.softmax(network(features[at : at + 64])) for at in range(0, len(features), 64)])
