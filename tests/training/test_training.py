import shutil

import numpy as np
import pandas as pd
import pytest

from kwsdev import training
from kwsdev.common.errors import KwsdevError
from kwsdev.compiler import Framing, compile_model, read_model
from kwsdev.data import load_audio
from kwsdev.evaluation import choose_clips, evaluate
from kwsdev.evaluation.scoring import host_scores
from kwsdev.fairness import assess, read_predictions
from kwsdev.features import int8_features
from kwsdev.profiling import estimate_cost
from kwsdev.training import make_pruning, make_recipe
from kwsdev.training.batches import draw, group_weights


def weights_are_zero(model_path):
    """Read from the file by TensorFlow's own interpreter."""
    from kwsdev.training.backend import quiet, tf

    with quiet():
        interpreter = tf.lite.Interpreter(str(model_path), experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    layers = [op for op in interpreter._get_ops_details() if "CONV" in op["op_name"] or "FULLY" in op["op_name"]]
    return np.concatenate([interpreter.get_tensor(op["inputs"][1]).ravel() == 0 for op in layers])


def test_a_trained_model_recognises_unseen_speakers(small_run):
    predictions = evaluate(small_run)
    assert assess(predictions, resamples=0).mcc > 0.8
    assert set(predictions["speaker"]) == set(small_run.record.split["test"])
    assert not set(predictions["speaker"]) & {*small_run.record.split["train"], *small_run.record.split["validation"]}


@pytest.mark.parametrize("fixture", ["small_run", "keyword_run"])
def test_host_scores_equal_tflite_micros(request, fixture):
    runtime, run = pytest.importorskip("tflite_micro").runtime, request.getfixturevalue(fixture)
    reference, graph = runtime.Interpreter.from_file(str(run.model_path)), run.graph
    corpus = run.corpus.split("test")
    audio = load_audio(corpus, run.frontend)[:]
    features = int8_features(run.frontend, audio, graph.input.scale, graph.input.zero_point)
    for clip, scores in zip(features, host_scores(run, corpus), strict=True):
        reference.set_input(clip[None], 0)
        reference.invoke()
        assert np.array_equal(reference.get_output(0)[0], scores)


def test_the_same_seed_gives_the_same_run(tmp_path, small_corpus):
    for name, seed in [("a", 3), ("other", 4), ("b", 3)]:
        training.train(small_corpus, tmp_path / name, make_recipe({"size": "small", "epochs": 2, "seed": seed}))
    files = {
        name: {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("a", "b", "other")
    }
    assert files["a"] == files["b"]
    assert files["a"]["model.tflite"] != files["other"]["model.tflite"]
    assert files["a"]["clips.csv"] == files["other"]["clips.csv"], "seeds share their split"


@pytest.mark.parametrize(
    ("architecture", "rate", "pruning"),
    [
        ("cnn", 8000, {"sparsity": 0.2, "pattern": "unstructured", "schedule": "constant", "frequency": 10}),
        ("low-latency-cnn", 16000, {"sparsity": 0.9}),
        ("ds-cnn", 8000, {"sparsity": 0.75}),
    ],
)
def test_each_architecture_trains_and_reaches_its_sparsity_in_two_steps(
    tmp_path, small_corpus, architecture, rate, pruning
):
    recipe = make_recipe({"architecture": architecture, "sample_rate": rate, "epochs": 1, "batch_size": 48})
    dense = training.train(small_corpus, tmp_path / "dense", recipe)
    pruned = training.prune(dense, tmp_path / "pruned", make_pruning(pruning))
    assert weights_are_zero(pruned.model_path).mean() == pytest.approx(pruning["sparsity"], abs=0.01)
    assert pruned.record.parent.identity == dense.identity
    float_scores, int8_scores = (
        read_predictions(dense.predictions_path, stage).filter(like="score_").astype(float)
        for stage in ("float", "int8")
    )
    np.testing.assert_allclose(int8_scores, float_scores, atol=0.03)


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({}, ("phonetic", "large")),
        ({"size": "listening"}, ("phonetic", "listening")),
        ({"size": "medium"}, ("tc-resnet", "medium")),
        ({"pretrained": "false"}, ("tc-resnet", "listening")),
        ({"sample_rate": 8000}, ("tc-resnet", "listening")),
        ({"augment": "false"}, ("tc-resnet", "listening")),
        ({"architecture": "cnn"}, ("cnn", "medium")),
        ({"keywords": []}, ("base-resnet", "medium")),
        ({"keywords": [], "pretrained": False}, ("tc-resnet", "medium")),
        ({"keywords": [], "size": "small"}, ("tc-resnet", "small")),
        ({"keywords": [], "bands": 20}, ("tc-resnet", "medium")),
    ],
)
def test_training_starts_from_the_base_where_the_other_settings_allow(settings, model):
    recipe = make_recipe({"keywords": "yes"} | settings)
    assert (recipe.architecture, recipe.size) == model


def test_the_default_classifier_learns_at_once_within_its_budget(tmp_path, small_corpus):
    run = training.train(small_corpus, tmp_path / "run", make_recipe({"epochs": 20}))
    assert run.training.architecture == "base-resnet"
    assert assess(evaluate(run), resamples=0).mcc > 0.9
    assert estimate_cost(run).cycles <= 2.4e6


def test_a_keyword_model_is_pruned_and_still_hears_its_words(tmp_path, keyword_run):
    pruned = training.prune(keyword_run, tmp_path / "pruned", make_pruning({"sparsity": 0.5, "epochs": 40}))
    assert weights_are_zero(pruned.model_path).mean() == pytest.approx(0.5, abs=0.01)
    assert assess(evaluate(pruned), resamples=0).mcc > 0.5
    assert pruned.record.detector.smoothing_ms == keyword_run.record.detector.smoothing_ms


@pytest.mark.parametrize("frontend", [{"features": "mfcc"}, {"step_ms": 40}, {"bands": 12, "clip_ms": 600}])
def test_the_listening_size_streams_with_other_front_ends(tmp_path, frontend):
    from kwsdev.training.network import build_network
    from kwsdev.training.quantization import to_int8

    recipe = make_recipe({"size": "listening"} | frontend)
    features = np.random.default_rng(0).normal(size=(4, recipe.frontend.frames, recipe.frontend.dimensions))
    (tmp_path / "model.tflite").write_bytes(to_int8(build_network(recipe, 3), features.astype(np.float32)))
    framing = Framing(recipe.frontend.frames, recipe.frontend.step_ms)
    assert compile_model(read_model(tmp_path / "model.tflite"), framing).streaming.streams


def test_weights_that_survive_pruning_also_survive_int8(tmp_path):
    from kwsdev.training.network import build_network
    from kwsdev.training.pruner import keep_survivors
    from kwsdev.training.quantization import to_int8

    rng, network = np.random.default_rng(0), build_network(make_recipe({"architecture": "ds-cnn"}), 3)
    kernels = [weights for weights in network.weights if weights.shape.rank > 1]
    for kernel in kernels:
        kernel.assign(kernel * rng.choice([0, 1e-4, 1, 1], kernel.shape))
    keep_survivors(network)
    (tmp_path / "model.tflite").write_bytes(to_int8(network, rng.normal(size=(4, 49, 10)).astype(np.float32)))
    assert weights_are_zero(tmp_path / "model.tflite").sum() == sum((each.numpy() == 0).sum() for each in kernels)


def test_a_pruned_model_still_works_and_is_faster(tmp_path, small_run):
    pruned = training.prune(small_run, tmp_path / "pruned", make_pruning({"sparsity": 0.75, "epochs": 120}))
    assert weights_are_zero(pruned.model_path).mean() == pytest.approx(0.75, abs=0.01)
    assert compile_model(pruned.graph).cycles < 0.7 * compile_model(small_run.graph).cycles
    assert assess(evaluate(pruned), resamples=0).mcc > 0.8
    with pytest.raises(KwsdevError, match="already 75% sparse"):
        training.prune(pruned, tmp_path / "again", make_pruning({"sparsity": 0.4}))


def test_folds_give_every_speaker_one_prediction(tmp_path, small_corpus):
    recipe = make_recipe({"architecture": "cnn", "epochs": 1, "folds": 2, "keywords": "yes,no"})
    run = training.train(small_corpus, tmp_path / "run", recipe)
    predictions = read_predictions(run.predictions_path, "int8")
    assert sorted(predictions["path"]) == sorted(pd.read_csv(small_corpus / "manifest.csv")["path"])
    assert predictions.groupby("speaker")["fold"].nunique().max() == 1
    assert run.labels == ["_unknown_", "no", "yes"]
    assert list(evaluate(run)["prediction"]) == list(predictions["prediction"])
    with pytest.raises(KwsdevError, match="trained on every speaker"):
        choose_clips(run)


@pytest.mark.parametrize(
    ("padding", "kernel", "strides", "channels"),
    [
        ("same", (4, 6), 1, 1),
        ("same", (32, 3), 1, 1),
        ("same", (7, 8), 1, 1),
        ("valid", (4, 6), (2, 2), 1),
        ("valid", (4, 6), (2, 3), 3),
    ],
)
def test_the_fast_convolutions_equal_kerass(padding, kernel, strides, channels):
    from kwsdev.training.backend import keras
    from kwsdev.training.fourier_convolution import FourierConv2D
    from kwsdev.training.layers import NarrowConv2D

    inputs = np.random.default_rng(0).normal(size=(3, 17, 11, channels)).astype(np.float32)
    kinds = FourierConv2D if padding == "same" else NarrowConv2D, keras.layers.Conv2D
    fast, plain = (kind(5, kernel, strides=strides, padding=padding) for kind in kinds)
    expected, _ = plain(inputs), fast(inputs)
    fast.set_weights(plain.get_weights())
    np.testing.assert_allclose(fast(inputs), expected, atol=1e-5)


def test_balanced_batches_give_each_group_an_equal_share():
    clips = pd.DataFrame({"label": "yes", "gender": ["female"] * 100 + ["male"] * 700 + [""] * 200})
    drawn = clips["gender"].iloc[draw(group_weights(clips), 1000, np.random.default_rng(0))]
    assert drawn.value_counts().to_dict() == pytest.approx({"female": 400, "male": 400, "": 200}, abs=15)


def test_broken_clips_are_listed_and_leave_no_run(tmp_path, small_run, small_corpus):
    shutil.copytree(small_corpus, tmp_path / "data")
    broken = [small_run.corpus.split(split).clips["path"][0] for split in ("train", "test")]
    for path in broken:
        (tmp_path / "data" / path).write_text(path)
    with pytest.raises(KwsdevError, match="cannot be read") as error:
        training.train(tmp_path / "data", tmp_path / "run")
    assert all(path in str(error.value) for path in broken)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_run_is_never_overwritten(small_run, small_corpus):
    with pytest.raises(KwsdevError, match="already exists"):
        training.train(small_corpus, small_run.folder)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"bandz": 20}, "no setting 'bandz'. Did you mean 'bands'"),
        ({"architecture": "dscnn"}, "Did you mean 'ds-cnn'"),
        ({"window": "blackman"}, "window = 'blackman'"),
        ({"architecture": "cnn", "coefficients": 5}, "cnn needs coefficients of at least 8"),
        ({"clip_ms": 200}, "Lower step_ms or raise clip_ms"),
        ({"architecture": "base-resnet", "bands": 20}, "needs the default front end"),
        ({"architecture": "cnn", "pretrained": True}, "Leave out pretrained"),
        ({"step_ms": 10, "step_percent": 50}, "Keep one"),
    ],
)
def test_a_faulty_setting_is_refused_by_name(settings, cause):
    with pytest.raises(KwsdevError, match=cause):
        make_recipe(settings)


def test_settings_may_be_typed_loosely():
    loose = make_recipe({"Sample-Rate": "8000", "FEATURES": "Log_Mel", "step_percent": "50", "augment": "False"})
    assert loose == make_recipe({"sample_rate": 8000, "features": "log-mel", "step_ms": 15, "augment": False})


@pytest.mark.parametrize("shape", [(3, 1, 20, 12), (1, 1, 6, 40)])
def test_muons_update_is_near_the_gradients_singular_vectors(shape):
    from kwsdev.training.optimizers import orthogonalised

    gradient = (np.random.default_rng(0).normal(size=shape) * np.geomspace(1, 0.1, shape[-1])).astype(np.float32)
    left, _, right = np.linalg.svd(gradient.reshape(-1, shape[-1]), full_matrices=False)
    update = orthogonalised(gradient).numpy()
    assert np.corrcoef(update.ravel(), (left @ right).ravel())[0, 1] > 0.97
    assert update.std() == pytest.approx(0.2, rel=0.2)
