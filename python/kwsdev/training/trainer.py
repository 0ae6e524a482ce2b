"""Trains or prunes one run's models, quantizes them, and writes the run."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from kwsdev.base import STRIDE
from kwsdev.common.progress import progress_bar
from kwsdev.common.tables import write_table
from kwsdev.compiler import read_model
from kwsdev.evaluation.folds import write_fold_models
from kwsdev.evaluation.scoring import host_scorer, predictions_table
from kwsdev.features import float_features
from kwsdev.listening.threshold import chosen_detector, held_out_clips
from kwsdev.runs import (
    CLIPS_FILE,
    MODEL_FILE,
    WEIGHTS_FILE,
    DetectorRecord,
    with_detector,
    write_predictions,
    write_run,
)
from kwsdev.runs.outputs import probabilities
from kwsdev.training.architectures import phonetic
from kwsdev.training.backend import keras, start_afresh
from kwsdev.training.batches import batches, draw, group_weights
from kwsdev.training.job import DENSE, Job, Part, Weights, write_weights
from kwsdev.training.negatives import RARITY
from kwsdev.training.network import build_network, fit, float_scores, learning_rates
from kwsdev.training.pruner import Pruner, keep_survivors
from kwsdev.training.quantization import CALIBRATION_CLIPS, to_int8
from kwsdev.training.recipe import Recipe
from kwsdev.training.spotting import Spotting, with_other_sounds
from kwsdev.training.training_data import TrainingData

# Until a background shows what they give. A model that learnt from negatives tells words apart over a longer time.
_FROM_SCRATCH = DetectorRecord(threshold=0.8, smoothing_ms=400)
# In a row, at which one keyword may match.
_MOST_MATCHING_STEPS = 10


def _from_base(recipe: Recipe) -> DetectorRecord:
    """The model holds its highest score for a while itself. Smoothing would only delay it, and the rest outlasts it."""
    held_ms = (phonetic.window(recipe).places + _MOST_MATCHING_STEPS) * STRIDE * recipe.frontend.step_ms
    return DetectorRecord(threshold=0.65, smoothing_ms=80, refractory_ms=max(held_ms, DetectorRecord().refractory_ms))


def execute(job: Job, training_data: TrainingData, draft: Path) -> None:
    """Do the job and write its run into `draft`."""
    parts = job.parts(training_data.seen)
    models = {part.name: _make_model(job, part, training_data) for part in parts}
    folds = write_fold_models(draft, [models[part.name].tflite for part in parts[:-1]])
    run = write_run(draft, models[parts[-1].name].tflite, job.record(training_data.corpus) | {"fold_sha256": folds})
    weights = {name: model.weights for name, model in models.items()}
    # The dense model stays beside the pruned one, so that a trace needs no other run.
    write_weights(draft / WEIGHTS_FILE, weights | (job.parent.dense_weights() if job.parent else {}))
    write_table(training_data.corpus.clips, draft / CLIPS_FILE)

    if job.recipe.keywords:
        if job.recipe.makes_negatives:
            run = with_detector(run, _from_base(job.recipe) if job.recipe.matches_phones else _FROM_SCRATCH)
        held_out = job.held_out(training_data.background)
        with_detector(run, chosen_detector(run, held_out_clips(run, training_data.seen), held_out, job.goal))

    rows = np.concatenate([part.judge for part in parts])
    order = rows.argsort()
    judged = training_data.seen.with_clips(training_data.seen.clips.iloc[rows[order]])
    tables = []
    for stage in models[parts[0].name].scores:
        scores = np.concatenate([model.scores[stage] for model in models.values() if model.scores])
        tables.append(predictions_table(run, judged, scores[order], stage=stage, source="host"))
    write_predictions(draft, pd.concat(tables))


def float_scores_by_stage(
    recipe: Recipe, weights: Mapping[str, Weights], name: str, audio: Iterable[np.ndarray], classes: int
) -> dict[str, np.ndarray]:
    """The scores of the model `name` before quantization: `float`, and `pruned` if it has a dense ancestor."""
    stages = {"float": DENSE + name, "pruned": name} if DENSE + name in weights else {"float": name}
    networks = {stage: build_network(recipe, classes, weights[key]) for stage, key in stages.items()}
    scored = [
        {stage: float_scores(network, features) for stage, network in networks.items()}
        for features in (float_features(recipe.frontend, batch) for batch in audio)
    ]
    return {stage: np.concatenate([batch[stage] for batch in scored]).astype(float).round(6) for stage in stages}


@dataclass(frozen=True)
class _Model:
    weights: Weights
    tflite: bytes
    scores: dict[str, np.ndarray]


def _make_model(job: Job, part: Part, training_data: TrainingData) -> _Model:
    frontend = job.recipe.frontend
    rng = np.random.default_rng([job.recipe.seed, job.pruning is not None])
    network = trained_network(job, part, training_data, rng)
    # Every group sets the activations' ranges, so that none is clipped for being rare.
    calibration = part.learn[draw(group_weights(training_data.seen.clips.iloc[part.learn]), CALIBRATION_CLIPS, rng)]
    features = float_features(frontend, training_data.audio[calibration])
    if job.recipe.matches_phones:
        features = with_other_sounds(features, rng)
    model = _Model(network.get_weights(), to_int8(network, features), {})
    if len(part.judge):
        weights = {part.name: model.weights} | (job.parent.dense_weights() if job.parent else {})
        audio = partial(training_data.audio.batches, part.judge)
        model.scores.update(
            float_scores_by_stage(
                job.recipe, weights, part.name, audio(), len(job.recipe.labels(training_data.corpus.labels))
            )
        )
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, MODEL_FILE).write_bytes(model.tflite)
            graph = read_model(Path(scratch, MODEL_FILE))
        model.scores["int8"] = probabilities(graph, np.concatenate(list(map(host_scorer(graph, frontend), audio()))))
    return model


def trained_network(job: Job, part: Part, training_data: TrainingData, rng: np.random.Generator) -> keras.Model:
    recipe, steps = job.recipe, job.steps(len(part.learn))
    start_afresh(recipe.seed)
    labels = recipe.labels(training_data.corpus.labels)
    network = build_network(recipe, len(labels), job.parent.weights[part.name] if job.parent else None)
    rarities = RARITY if recipe.makes_negatives and not recipe.matches_phones else {}
    rarity = np.array([rarities.get(label, 1) for label in labels])
    pruner = Pruner(network, job.pruning, steps) if job.pruning else None
    rates = learning_rates(job.learning_rate, steps, recipe.cosine_decay)
    title = f"{'Pruning' if job.pruning else 'Training'} {part.name}"
    spotting = Spotting(training_data, part.learn, recipe, network, rng) if recipe.matches_phones else None
    examples = spotting.batches(steps) if spotting else batches(training_data, part.learn, recipe, rng)
    with closing(examples) as stream, progress_bar(title, steps) as advance:
        fit(network, stream, rates, recipe, rarity, advance, pruner)
    if pruner:
        keep_survivors(network)
    return network
