"""What version 0.1.0 stored opens in every later one. Never write tests/stored/ again: add a folder beside it.

It holds a sweep of format 1, with a dense and a pruned run of format 1, trained on the tones that `sweep` writes.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kwsdev import api
from kwsdev.fairness import read_predictions
from support.corpora import by_gender, write_corpus

STORED = Path(__file__).with_name("stored") / "0.1.0"


@pytest.fixture
def sweep(tmp_path):
    write_corpus(tmp_path / "corpus", by_gender(8, 8))
    return shutil.copytree(STORED, tmp_path / "sweep")


def runs_of(sweep):
    dense, pruned = map(api.open_run, sorted((sweep / "runs").iterdir()))
    return dense, pruned


def test_its_runs_give_the_scores_that_they_gave(sweep):
    for run in runs_of(sweep):
        run.corpus.split("validation").clips[["path", "label", "speaker"]].to_csv("corpus/validation.csv")
        now = api.trace(run, data="corpus/validation.csv", seen_speakers="score").predictions
        for stage, table in now.groupby("stage"):
            then = read_predictions(run.predictions_path, stage).filter(like="score_").astype(float)
            np.testing.assert_allclose(table.filter(like="score_"), then, atol=0 if stage == "int8" else 1e-4)
    assert set(now["stage"]) == {"float", "pruned", "int8"}


def test_its_runs_can_be_pruned_built_and_reported_on(sweep):
    dense, pruned = runs_of(sweep)
    further = api.prune(dense, "further", sparsity=0.8, epochs=1)
    assert further.graph.sparsity == pytest.approx(0.8, abs=0.01)
    assert further.record.settings["optimizer"] == "adam", "as it was trained"
    assert pruned.record.parent.identity == dense.identity
    assert api.hil_eval(pruned, board="nano33", renode=True).assessment.mismatches == 0
    api.select(sweep, criterion="mcc")
    assert "gender" in api.report(sweep).read_text(encoding="utf-8")


def test_its_sweep_resumes_without_training(sweep):
    Path("grid.toml").write_text("size = 'small'\nbands = 12\nepochs = 30\n[prune]\nsparsity = 0.5\n")
    results = api.sweep("corpus", sweep, grid="grid.toml", optimizer="adam", weight_decay=0.1, label_smoothing=0)
    before = pd.read_csv(STORED / "results.csv")
    assert results[["trial", "seconds"]].to_numpy().tolist() == before[["trial", "seconds"]].to_numpy().tolist()


def test_a_newer_run_or_sweep_is_refused_by_name(sweep):
    run = runs_of(sweep)[0].folder
    for file, use in ((run / "run.json", api.open_run), (sweep / "sweep.json", api.select)):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 2}))
        with pytest.raises(api.KwsdevError, match=rf"{file.name} has format version 2.*Upgrade"):
            use(file.parent)
