"""Grids of design choices, and the trials that they call for."""

import hashlib
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kwsdev.defaults import FALSE_PER_HOUR
from kwsdev.errors import KwsdevError
from kwsdev.files import read_toml
from kwsdev.training import Pruning, Recipe, make_pruning, make_recipe
from kwsdev.training.recipe import tidy_keys
from kwsdev.validation import unknown_name

MAX_COMBINATIONS = 50_000
_BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "grids").glob("*.toml"))}
# These decide which clips judge a model, and models judged on different clips do not compare.
_SHARED_BY_ALL = ("keywords", "folds", "split_seed")
_PRUNING_COLUMNS = {"frequency": "prune_frequency", "learning_rate": "prune_learning_rate", "epochs": "prune_epochs"}
# Stored sweeps name their trials without these, and with this rate where it has no effect.
_UNNAMED = {"optimizer": "adam", "label_smoothing": 0}
_NAMED_FALSE_PER_HOUR = 8.0
Axes = dict[str, list[Any]]


@dataclass(frozen=True)
class Trial:
    """`choices` are its columns in the results table. A pruning has the name of the trial that it starts from."""

    choices: dict[str, Any]
    recipe: Recipe
    pruning: Pruning | None = None
    parent: str = ""

    @property
    def name(self) -> str:
        """Follows from the settings alone, so that a later or larger sweep finds the work already done."""
        if self.pruning:
            return f"{self.parent}-pruned-{_short_hash(self.pruning)}"
        return f"{self.recipe.architecture}-{_short_hash(self.recipe)}"

    def pruned(self, pruning: Pruning) -> "Trial":
        choices = {_PRUNING_COLUMNS.get(key, key): value for key, value in pruning.model_dump().items()}
        return Trial(self.choices | choices, self.recipe, pruning, self.name)


@dataclass(frozen=True)
class Grid:
    trials: list[Trial]
    prunings: list[Pruning]


def load_grid(grid: str | Path, train: Mapping[str, Any] | None = None, prune: Mapping[str, Any] | None = None) -> Grid:
    """`targeted`, `full` or a TOML file. `train` and `prune` add settings, or replace the grid's own."""
    path = _BUILT_IN.get(str(grid).lower(), Path(grid))
    if not path.exists():
        raise KwsdevError(f"{unknown_name('grid', str(grid), _BUILT_IN)} A grid may also be the path of a TOML file.")
    origin = f"The grid {grid}"
    content = tidy_keys(read_toml(path), origin)
    tables = {name: content.pop(name) for name in ("train", "prune") if isinstance(content.get(name), dict)}
    for name, value in content.items():
        if isinstance(value, dict):
            raise KwsdevError(f"{origin}: {unknown_name('table', name, ['train', 'prune'])}")
    if twice := content.keys() & tidy_keys(tables.get("train", {}), origin).keys():
        raise KwsdevError(f"{origin} sets {min(twice)} both above [train] and in it. Keep one.")

    trials = _trials(_axes(content | tables.get("train", {}), train, origin), origin)
    prunings = _prunings(_axes(tables.get("prune", {}), prune, origin), origin) if "prune" in tables or prune else []
    return Grid(trials, prunings)


def _axes(table: Mapping[str, Any], overrides: Mapping[str, Any] | None, origin: str) -> Axes:
    given = tidy_keys(overrides or {}, origin)
    values = tidy_keys(table, origin)
    if "step_ms" in given:
        values.pop("step_percent", None)
    axes = {
        key: value if isinstance(value, list) and key != "keywords" else [value]
        for key, value in (values | given).items()
    }
    for key, choices in axes.items():
        if not choices:
            raise KwsdevError(f"{origin}: {key} has no values. Give at least one, or remove the key.")
        if key in _SHARED_BY_ALL and len(choices) > 1:
            raise KwsdevError(f"{origin}: {key} takes one value, since all models must be judged on the same clips.")
    if (count := math.prod(map(len, axes.values()))) > MAX_COMBINATIONS:
        raise KwsdevError(
            f"{origin} has {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}. Give fewer values."
        )
    return axes


def _combinations(axes: Axes) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _trials(axes: Axes, origin: str) -> list[Trial]:
    trials: dict[Recipe, Trial] = {}
    for settings in _combinations(axes):
        recipe = make_recipe(settings, origin)
        # Settings with no effect on this model would only repeat it.
        idle = {"coefficients": recipe.frontend.features != "mfcc", "size": recipe.architecture != "tc-resnet"}
        if any(idle.get(key) for key in settings):
            settings = {key: value for key, value in settings.items() if not idle.get(key)}
            recipe = make_recipe(settings, origin)
        values = recipe.frontend.model_dump() | recipe.model_dump(exclude={"frontend"})
        keys = [key for key in axes if key not in _SHARED_BY_ALL]
        choices = {key: values.get(key, settings[key]) if key in settings else None for key in keys}
        trials.setdefault(recipe, Trial({"architecture": recipe.architecture, **choices, "seed": recipe.seed}, recipe))
    return list(trials.values())


def _prunings(axes: Axes, origin: str) -> list[Pruning]:
    prunings = []
    for settings in _combinations(axes):
        if settings.get("learning_rate") == "paper":
            sparsity = make_pruning(settings | {"learning_rate": None}, origin).sparsity
            rates = [1e-4, 1e-5] if sparsity < 0.5 else [1e-3]
            prunings += [make_pruning(settings | {"learning_rate": rate}, origin) for rate in rates]
        else:
            prunings.append(make_pruning(settings, f"{origin}, [prune]"))
    return list(dict.fromkeys(prunings))


def _short_hash(settings: Recipe | Pruning) -> str:
    if isinstance(settings, Recipe) and not settings.keywords and settings.false_per_hour == FALSE_PER_HOUR:
        settings = settings.model_copy(update={"false_per_hour": _NAMED_FALSE_PER_HOUR})
    implied = {key for key, value in _UNNAMED.items() if getattr(settings, key, None) == value}
    return hashlib.sha256(settings.model_dump_json(exclude=implied).encode()).hexdigest()[:10]
