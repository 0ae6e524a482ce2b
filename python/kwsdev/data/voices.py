"""Synthetic voices behind one interface: espeak-ng's, which need no download, and the neural Kokoro and Piper."""

import io
import json
import logging
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import soundfile

from kwsdev.common.errors import KwsdevError
from kwsdev.common.progress import say
from kwsdev.data.accents import with_any_accent
from kwsdev.data.audio import resample
from kwsdev.data.phones import ipa_of
from kwsdev.data.synthetic import espeak

RATE = 16_000
_KOKORO, _PIPER = "onnx-community/Kokoro-82M-v1.0-ONNX", "rhasspy/piper-voices"
_PIPER_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
_ACCENTS = ("en-us", "en-us", "en-us", "en-gb", "en-gb-x-rp", "en-029")
_ESPEAK_VOICES = "m1 m2 m3 m4 m5 m6 m7 klatt klatt2 klatt3 klatt4 max john paul f1 f2 f3 f4 f5 Annie linda steph"
_ENDINGS = (".", ".", "!", "?", ",", "")


class Voice(Protocol):
    """`name` tells it from other voices, in a cache too. `takes` is how many clips of a keyword are worth its time."""

    name: str
    takes: int

    def speak(self, text: str, language: str, speaker: np.random.Generator, take: np.random.Generator) -> np.ndarray:
        """Samples at `RATE`. The first generator draws who speaks, and the second how."""


class Espeak:
    name, takes = "espeak", 240

    def speak(self, text: str, language: str, speaker: np.random.Generator, take: np.random.Generator) -> np.ndarray:
        voice = f"{_accent(language, speaker)}+{speaker.choice(_ESPEAK_VOICES.split())}"
        manner = ["-v", voice, "-p", str(speaker.integers(25, 80)), "-s", str(take.integers(115, 190))]
        wav = espeak(*manner, "-z", "-b", "1", "--stdout", text=text + take.choice(_ENDINGS))
        samples, rate = soundfile.read(io.BytesIO(wav), dtype="float32")
        return resample(samples, rate, RATE)


class _Neural:
    def __init__(self, model: Path) -> None:
        self._model = model

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Clips are spoken side by side, which is quicker than sharing out each.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            return onnxruntime.InferenceSession(self._model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common base
            raise KwsdevError(f"The voice {self._model} cannot be loaded: {error}. Download it again.") from None

    def _run(self, **inputs: np.ndarray) -> np.ndarray:
        return self._session.run(None, inputs)[0].ravel()


class Kokoro(_Neural):
    """Each speaker is a blend of two of the `styles`, which are its voices' `.bin` files."""

    takes = 160

    def __init__(self, model: Path, tokenizer: Path, styles: Sequence[Path]) -> None:
        super().__init__(model)
        self.name, self._styles = f"kokoro-{len(styles)}", styles
        self._tokens = json.loads(tokenizer.read_text(encoding="utf-8"))["model"]["vocab"]

    def speak(self, text: str, language: str, speaker: np.random.Generator, take: np.random.Generator) -> np.ndarray:
        ipa = _ipa(text, _accent(language, speaker), speaker) + take.choice(_ENDINGS)
        tokens = [self._tokens[letter] for letter in ipa if letter in self._tokens]
        first, second = (
            np.fromfile(path, np.float32).reshape(-1, 256) for path in speaker.choice(np.array(self._styles), 2)
        )
        # A voice has a style for each length of text.
        style = (first + (second - first) * speaker.uniform(-0.15, 0.5))[len(tokens) + take.integers(8)]
        speed = np.array([take.uniform(0.75, 1.2)], np.float32)
        return resample(
            self._run(input_ids=np.array([[0, *tokens, 0]], np.int64), style=style[None], speed=speed), 24_000, RATE
        )


class Piper(_Neural):
    def __init__(self, model: Path) -> None:
        super().__init__(model)
        if not (settings := model.with_name(f"{model.name}.json")).is_file():
            raise KwsdevError(f"The Piper voice {model} needs {settings.name} beside it. Download that too.")
        self._settings = json.loads(settings.read_text(encoding="utf-8"))
        self.name, self.takes = f"piper-{model.stem}", min(600, 40 * self._settings["num_speakers"])

    def speak(self, text: str, language: str, speaker: np.random.Generator, take: np.random.Generator) -> np.ndarray:
        own, numbers = self._settings["espeak"]["voice"], self._settings["phoneme_id_map"]
        ipa = _ipa(text, own if own[:2] == language[:2] else language, speaker) + take.choice(_ENDINGS)
        tokens = [token for letter in f"^{ipa}" if letter in numbers for token in numbers[letter] + numbers["_"]]
        speakers = self._settings["num_speakers"]
        samples = self._run(
            input=np.array([tokens + numbers["$"]], np.int64),
            input_lengths=np.array([len(tokens) + 1], np.int64),
            # The noise in the sound, the length, and the noise in the lengths.
            scales=np.array([take.uniform(0.4, 0.9), take.uniform(0.9, 1.4), take.uniform(0.5, 1)], np.float32),
            **({"sid": np.array([speaker.integers(speakers)], np.int64)} if speakers > 1 else {}),
        )
        return resample(samples, self._settings["audio"]["sample_rate"], RATE)


def open_voices(names: Sequence[str]) -> list[Voice]:
    """Each name is `espeak`, `kokoro`, `piper` or a path. With none, the best that can be had, and espeak-ng's."""
    if names:
        return [voice for name in names for voice in _named(name)]
    cause = ""
    for name in ("kokoro", "piper"):
        try:
            voices = _named(name)
        except KwsdevError as error:
            cause = str(error)
            continue
        if cause:
            say("Using Piper's voices, as Kokoro's are not available. `--voice kokoro` says why.")
        return [*voices, Espeak()]
    say(f"Using espeak-ng's voices alone, which are less like people. {cause}")
    return [Espeak()]


def _named(name: str) -> list[Voice]:
    if name.lower() in ("espeak", "espeak-ng"):
        return [Espeak()]
    if name.lower() not in ("kokoro", "piper") and not Path(name).exists():
        raise KwsdevError(f"There is no voice {name}. Give espeak, kokoro, piper, or a file or folder of voices.")
    if not has_neural_voices():
        raise KwsdevError("Neural voices need the extra `voices`. Install kwsdev[voices].")
    if name.lower() == "piper":
        files = [f"en/{voice.replace('-', '/')}/{voice}.onnx" for voice in _PIPER_VOICES]
        folder = _from_hub(_PIPER, [*files, *(f"{file}.json" for file in files)])
        return [Piper(folder / file) for file in files]
    path = _from_hub(_KOKORO, ["voices/??_*.bin"]) if name.lower() == "kokoro" else Path(name)
    if styles := sorted(path.rglob("??_*.bin")):
        files = ["onnx/model.onnx", "tokenizer.json"]
        folder = path if all((path / file).is_file() for file in files) else _from_hub(_KOKORO, files)
        return [Kokoro(folder / files[0], folder / files[1], styles)]
    if models := [path] if path.is_file() else sorted(path.rglob("*.onnx")):
        return [Piper(model) for model in models]
    raise KwsdevError(f"{path} holds no voice. Give a folder of Kokoro's .bin voices, or of Piper's .onnx files.")


def has_neural_voices() -> bool:
    return all(map(find_spec, ("onnxruntime", "huggingface_hub")))


def _from_hub(repository: str, patterns: list[str]) -> Path:
    """The folder in Hugging Face's cache that holds these files. What is there already needs no network."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    cause = f"it lacks {patterns[0]}"
    for offline in (True, False):
        try:
            # Only a model is large enough to be worth a progress bar.
            with nullcontext() if any(each.endswith(".onnx") for each in patterns) else disable_progress_bars():
                folder = Path(snapshot_download(repository, allow_patterns=patterns, local_files_only=offline))
        except Exception as error:  # from the hub's client, or whichever HTTP library that uses
            cause = cause if offline else str(error).partition("\n")[0].rstrip(".")
            continue
        if all(any(folder.glob(pattern)) for pattern in patterns):
            return folder
    raise KwsdevError(f"Could not get {repository} from Hugging Face: {cause}. --voice also takes a folder.")


def _ipa(text: str, language: str, speaker: np.random.Generator) -> str:
    ipa = ipa_of([text], language)[0]
    return with_any_accent(ipa, speaker) if language.split("-")[0] == "en" else ipa


def _accent(language: str, speaker: np.random.Generator) -> str:
    return str(speaker.choice(_ACCENTS)) if language == "en" else language
