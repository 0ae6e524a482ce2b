"""The settings of training and of pruning."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from kwsdev.base import ENCODERS, FRONTEND
from kwsdev.common.defaults import FALSE_PER_HOUR, NOT_KEYWORDS
from kwsdev.common.errors import KwsdevError
from kwsdev.common.tables import spelling_key
from kwsdev.common.validation import unknown_name, validated
from kwsdev.features import PRESETS, FrontEnd, changed_preset
from kwsdev.training import architectures
from kwsdev.training.pronunciation import Pronunciation

MAX_FEATURES = 100_000
PHONETIC, BASE_RESNET = "phonetic", "base-resnet"
# The architectures that start from the base model, and what each needs.
PRETRAINED = {
    PHONETIC: "keywords, augmentation, the default front end, and a size of listening or large",
    BASE_RESNET: "the default front end and the size medium",
}
_NEED_KEYWORDS = ("background", "max_missed")
_NEED_PHONETIC = ("voices", "language", "pronounce", "tuning")
_LISTS_OF_TEXT = ("background", "voices", "pronounce")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _stored_if_set(default: Any, **limits: Any) -> Any:
    """A setting that is left out of run.json, and of the names of a sweep's trials, unless it is changed."""
    return Field(default, exclude_if=lambda value: value == default, **limits)


class Recipe(Settings):
    """How a model is trained. `make_recipe` fills in what suits the architecture."""

    architecture: str = "tc-resnet"
    size: Literal["small", "medium", "listening", "large"] = "medium"
    frontend: FrontEnd = FrontEnd()
    epochs: int | None = Field(None, ge=1, le=10_000)
    batch_size: int = Field(64, ge=2, le=4096)
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: float = Field(6e-3, gt=0, le=1)
    cosine_decay: bool = True
    weight_decay: float = Field(0.1, ge=0, le=1)
    label_smoothing: float = Field(0, ge=0, le=0.5)
    balance_groups: bool = False
    augment: bool = True
    keywords: tuple[str, ...] = ()
    false_per_hour: float = Field(FALSE_PER_HOUR, ge=0)
    folds: int | None = Field(None, ge=2, le=100)
    seed: int = Field(0, ge=0, lt=2**31)
    split_seed: int = 0
    background: tuple[str, ...] = _stored_if_set(())
    max_missed: float | None = _stored_if_set(None, ge=0, lt=1)
    voices: tuple[str, ...] = _stored_if_set(())
    language: str = _stored_if_set("en", pattern=r"^\w[\w-]*$")
    pronounce: tuple[str, ...] = _stored_if_set(())
    tuning: float | None = _stored_if_set(None, ge=0, le=1)
    # Training finds these from the keywords' text and clips.
    pronunciations: tuple[Pronunciation, ...] = _stored_if_set(())

    @property
    def starts_from_base(self) -> bool:
        return self.architecture in PRETRAINED

    @property
    def matches_phones(self) -> bool:
        return self.architecture == PHONETIC

    @property
    def phrases(self) -> list[str]:
        """What a transcript might call the keywords."""
        return list(dict.fromkeys(text for keyword in self.keywords for text in (keyword, *self.spellings(keyword))))

    def spellings(self, keyword: str) -> list[str]:
        """What a voice reads for it. An entry of `pronounce` is `KEYWORD=TEXT`, or `TEXT` for the only one."""
        entries = (entry.rpartition("=") for entry in self.pronounce)
        return [
            text.strip() for name, _, text in entries if spelling_key(name or keyword) == spelling_key(keyword)
        ] or [keyword]

    @property
    def makes_negatives(self) -> bool:
        return bool(self.keywords) and self.augment

    def labels(self, words: Iterable[str]) -> list[str]:
        """The model's outputs, for a corpus of these words. Augmentation makes negatives even where it has none."""
        return sorted({*words, *(NOT_KEYWORDS if self.makes_negatives else ())})

    @model_validator(mode="after")
    def _check_keywords(self) -> Self:
        for key in self.model_dump(exclude_defaults=True):
            if key in _NEED_KEYWORDS + _NEED_PHONETIC and not self.keywords:
                raise ValueError(f"{key} is for a model that listens for keywords. Name them with --keywords")
            if key in _NEED_PHONETIC and not self.matches_phones:
                raise ValueError(
                    f"{key} is for architecture {PHONETIC}, which needs {PRETRAINED[PHONETIC]}. Leave it out"
                )
        if self.starts_from_base and not _suits(self.architecture, self.frontend, self.model_dump()):
            raise ValueError(f"architecture {self.architecture} needs {PRETRAINED[self.architecture]}")
        known = {*map(spelling_key, self.keywords), *([""] if len(self.keywords) == 1 else [])}
        for entry in self.pronounce:
            if spelling_key(entry.rpartition("=")[0]) not in known:
                raise ValueError(f"pronounce {entry!r} names none of the keywords. Write it as KEYWORD=SPELLING")
        return self

    @model_validator(mode="after")
    def _check_input(self) -> Self:
        if self.architecture not in architectures.NAMES:
            raise ValueError(unknown_name("architecture", self.architecture, architectures.NAMES).rstrip("."))
        if (count := self.frontend.frames * self.frontend.dimensions) > MAX_FEATURES:
            raise ValueError(f"{count:,} features a clip are over the limit of {MAX_FEATURES:,}. Raise step_ms")
        frames, dimensions = architectures.architecture(self.architecture).smallest_input(self)
        # The base model's window is set once its keywords' length is known.
        if self.frontend.frames < frames and not (self.matches_phones and not self.pronunciations):
            raise ValueError(
                f"architecture {self.architecture} needs {frames} frames, and the front end gives "
                f"{self.frontend.frames}. Lower step_ms or raise clip_ms"
            )
        if self.frontend.dimensions < dimensions:
            key = "coefficients" if self.frontend.features == "mfcc" else "bands"
            raise ValueError(f"architecture {self.architecture} needs {key} of at least {dimensions}")
        return self


class Pruning(Settings):
    """How a trained model is pruned. By default for half the steps of its training, and at its learning rate."""

    sparsity: float = Field(0.75, gt=0, lt=1)
    pattern: Literal["blocks", "unstructured"] = "blocks"
    schedule: Literal["polynomial", "constant"] = "polynomial"
    frequency: int = Field(100, ge=1)
    learning_rate: float | None = Field(None, gt=0, le=1)
    epochs: int | None = Field(None, ge=1, le=10_000)


RECIPE_KEYS = [*Recipe.model_fields, *FrontEnd.model_fields, "step_percent", "pretrained"]


def tidy_keys(settings: Mapping[str, Any], origin: object) -> dict[str, Any]:
    """Forgive letter case, and `-` for `_`."""
    tidied: dict[str, Any] = {}
    for key, value in settings.items():
        if (name := key.strip().lower().replace("-", "_")) in tidied:
            raise KwsdevError(f"{origin} sets {name} twice. Keep one.")
        tidied[name] = value
    return tidied


def _tidy_settings(settings: Mapping[str, Any] | None, origin: object) -> dict[str, Any]:
    def tidy(key: str, value: Any) -> Any:
        if key == "keywords":
            words = value.split(",") if isinstance(value, str) else value
            return [str(word).strip() for word in words] if isinstance(words, list | tuple) else words
        if key in _LISTS_OF_TEXT:
            texts = [str(each) for each in (value if isinstance(value, list | tuple) else [value])]
            return [str(Path(text).resolve()) for text in texts] if key == "background" else texts
        if not isinstance(value, str):
            return value
        return int(value) if value.isdecimal() else value.strip().lower().replace("_", "-").replace(" ", "-")

    return {key: tidy(key, value) for key, value in tidy_keys(settings or {}, origin).items()}


def make_recipe(settings: Mapping[str, Any] | None = None, origin: object = "Settings") -> Recipe:
    """A recipe from flat settings: any field of `Recipe` or `FrontEnd`, with `frontend` naming a preset."""
    given = _tidy_settings(settings, origin)
    for key in given.keys() - RECIPE_KEYS:
        raise KwsdevError(f"{origin}: {unknown_name('setting', key, RECIPE_KEYS)}")
    name = _architecture(given, origin)
    if name not in architectures.NAMES:
        raise KwsdevError(f"{origin}: {unknown_name('architecture', str(name), architectures.NAMES)}")
    defaults = architectures.architecture(name).DEFAULTS
    if "frontend" in given and name != PHONETIC:
        defaults = {key: value for key, value in defaults.items() if key not in FrontEnd.model_fields}
    if given.get("keywords"):
        defaults = defaults | getattr(architectures.architecture(name), "KEYWORD_DEFAULTS", {})
    values = defaults | given
    frontend = _frontend(values, origin)
    recipe = {key: value for key, value in values.items() if key in Recipe.model_fields}
    return validated(Recipe, recipe | {"architecture": name, "frontend": frontend}, origin)


def make_pruning(settings: Mapping[str, Any] | None = None, origin: object = "Settings") -> Pruning:
    return validated(Pruning, _tidy_settings(settings, origin), origin)


class _Start(Settings):
    pretrained: bool | None = None


def _architecture(given: Mapping[str, Any], origin: object) -> str:
    """Unless one is named, one that starts from the base model wherever the other settings allow it."""
    pretrained = validated(_Start, {"pretrained": given.get("pretrained")}, origin).pretrained
    from_base = PHONETIC if given.get("keywords") else BASE_RESNET
    suits = pretrained or (
        pretrained is None and "architecture" not in given and _suits(from_base, _frontend(given, origin), given)
    )
    name = str(given.get("architecture", from_base if suits else Recipe.model_fields["architecture"].default))
    if pretrained is not None and pretrained != (name in PRETRAINED):
        raise KwsdevError(
            f"{origin}: only the architectures {' and '.join(PRETRAINED)} are pretrained, and they always are. "
            "Leave out pretrained."
        )
    return name


def _suits(architecture: str, frontend: FrontEnd, settings: Mapping[str, Any]) -> bool:
    """Whether the settings meet the needs of one of `PRETRAINED`."""
    free = {"clip_ms", "centre_speech", "speech_offset_ms", "arithmetic"}
    if frontend.model_dump(exclude=free) != FRONTEND.model_dump(exclude=free):
        return False
    if architecture == BASE_RESNET:
        return bool(settings.get("size", "medium") == "medium")
    augments = str(settings.get("augment", True)).lower() in ("true", "1", "yes", "on")
    return augments and bool(settings.get("keywords")) and settings.get("size", "large") in ENCODERS


class _Step(Settings):
    step_percent: float = Field(ge=5, le=100)


def _frontend(values: Mapping[str, Any], origin: object) -> FrontEnd:
    preset = str(values.get("frontend", "default"))
    if preset not in PRESETS:
        raise KwsdevError(f"{origin}: {unknown_name('frontend', preset, PRESETS)}")
    # Training chooses a window that is not given.
    changes = {key: values[key] for key in FrontEnd.model_fields if key in values}
    frontend = changed_preset(PRESETS[preset], changes, FrontEnd, origin)
    if "step_percent" not in values:
        return frontend
    if "step_ms" in values:
        raise KwsdevError(f"{origin}: step_ms and step_percent both set the frame step. Keep one.")
    percent = validated(_Step, {"step_percent": values["step_percent"]}, origin).step_percent
    return changed_preset(frontend, {"step_ms": frontend.frame_ms * percent / 100}, FrontEnd, origin)
