"""Runs made from someone else's int8 model."""

from collections.abc import Sequence
from pathlib import Path

from kwsdev.compiler import read_model
from kwsdev.errors import KwsdevError, some_of
from kwsdev.features import PRESETS, FrontEnd
from kwsdev.files import read_toml, whole_folder
from kwsdev.runs import Run, open_run, require_fit, write_run
from kwsdev.tables import spelling_key
from kwsdev.validation import unknown_name, validated


def import_model(model: Path, frontend: FrontEnd | str | Path, labels: Sequence[str], out: Path) -> Run:
    """Make a run in `out`. `frontend` is the settings, their TOML file or a preset's name; `labels` are in order."""
    if not isinstance(frontend, FrontEnd):
        frontend = _named_frontend(str(frontend))
    labels = [label.strip() for label in labels]
    keys = [spelling_key(label) for label in labels]
    if faulty := {repr(label) for label, key in zip(labels, keys, strict=True) if not key or keys.count(key) > 1}:
        raise KwsdevError(f"The labels for {model} must be distinct and not empty. Mend {some_of(sorted(faulty))}.")
    require_fit(read_model(model), frontend, labels, model)
    with whole_folder(out) as draft:
        write_run(draft, model.read_bytes(), {"labels": labels, "frontend": frontend})
    return open_run(out)


def _named_frontend(name: str) -> FrontEnd:
    if name.lower().endswith(".toml"):
        return validated(FrontEnd, read_toml(Path(name)), name)
    if name not in PRESETS:
        raise KwsdevError(unknown_name("front end", name, PRESETS))
    return PRESETS[name]
