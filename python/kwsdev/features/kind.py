"""What every kind of front end has. A kind is one subclass, with a folder of C under `firmware/frontend/`."""

from abc import abstractmethod
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from kwsdev.common.paths import FIRMWARE
from kwsdev.common.templating import render

SampleRate = Literal[8000, 16000]
LONGEST_CLIP_MS = 6000


class FrontEndKind(BaseModel):
    """`features` says which kind it is. A run's identity depends on the order of the fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    sample_rate: SampleRate = 16000
    clip_ms: int = Field(1000, ge=100, le=LONGEST_CLIP_MS)
    features: str
    frame_ms: float = Field(30, ge=4, le=256)
    step_ms: float = Field(20, ge=1, le=256)
    # Pads a short clip on both sides, for a model that needs to hear something before the word. It changes no C.
    centre_speech: bool = Field(False, exclude_if=lambda centred: not centred)
    speech_offset_ms: int = Field(0, ge=-2000, le=2000, exclude_if=lambda offset: not offset)

    @property
    def speech_middle(self) -> int | None:
        """The sample of a clip at which the middle of its speech is put, if it is moved at all."""
        return self.clip_samples // 2 + self.speech_offset_ms * self.sample_rate // 1000 if self.centre_speech else None

    @model_validator(mode="after")
    def _check_frame(self) -> Self:
        if self.frame_ms > self.clip_ms:
            raise ValueError(f"frame_ms ({self.frame_ms:g}) cannot exceed clip_ms ({self.clip_ms})")
        if self.speech_offset_ms and not (self.centre_speech and abs(self.speech_offset_ms) < self.clip_ms / 2):
            raise ValueError("speech_offset_ms needs centre_speech, and must be less than half of clip_ms")
        return self

    def _check_band_limits(self, low_hz: float, high_hz: float) -> None:
        if high_hz > self.sample_rate / 2:
            raise ValueError(f"high_hz ({high_hz:g}) cannot exceed half of sample_rate ({self.sample_rate})")
        if high_hz - low_hz < 2 * self.sample_rate / self.fft_size:
            raise ValueError(f"low_hz ({low_hz:g}) must be two FFT bins or more below high_hz ({high_hz:g})")

    def _check_no_gaps(self) -> None:
        if self.step_ms > self.frame_ms:
            raise ValueError(f"step_ms ({self.step_ms:g}) cannot exceed frame_ms ({self.frame_ms:g})")

    def _samples(self, milliseconds: float) -> int:
        return round(milliseconds * self.sample_rate / 1000)

    @property
    def clip_samples(self) -> int:
        return self._samples(self.clip_ms)

    @property
    def frame_samples(self) -> int:
        return self._samples(self.frame_ms)

    @property
    def step_samples(self) -> int:
        return self._samples(self.step_ms)

    @property
    def fft_size(self) -> int:
        return 1 << (self.frame_samples - 1).bit_length()

    @property
    def frames(self) -> int:
        return 1 + (self.clip_samples - self.frame_samples) // self.step_samples

    @property
    def needs_whole_clip(self) -> bool:
        """True if a row depends on later audio, so that a stream's rows cannot be reused."""
        return False

    @property
    @abstractmethod
    def dimensions(self) -> int:
        """The features in a row."""

    @abstractmethod
    def c_folders(self) -> tuple[str, ...]:
        """Under firmware/frontend/. They declare `kws_frontend_state` and `kws_frontend_push` in kws_frontend.h."""

    @abstractmethod
    def c_macros(self) -> dict[str, int | str]:
        """The settings that its headers need."""

    @abstractmethod
    def c_config(self, scale: float, zero_point: int) -> str:
        """kws_features_config.h, for a model whose int8 input has this scale and zero point."""

    @abstractmethod
    def cycles(self) -> int:
        """For one clip on a Cortex-M4F: an estimate, fitted to GCC's -O2 code in an emulator."""

    @abstractmethod
    def footprint(self) -> tuple[int, int]:
        """Estimated bytes of flash and of RAM, without the audio and the int8 features."""


def frontend_sources(frontend: FrontEndKind, scale: float, zero_point: int) -> dict[str, str]:
    """Files by name, for a model whose int8 input has this scale and zero point."""
    folders = (FIRMWARE / "frontend" / name for name in ("", *frontend.c_folders()))
    paths = (path for folder in folders for path in sorted(folder.glob("*.[ch]")))
    return {path.name: path.read_text(encoding="utf-8") for path in paths} | {
        "kws_features.h": render("features/templates/kws_features.h.j2", frontend=frontend),
        "kws_features_config.h": frontend.c_config(scale, zero_point),
    }


def frontend_cycles(frontend: FrontEndKind) -> int:
    return frontend.cycles()


def frontend_footprint(frontend: FrontEndKind) -> tuple[int, int]:
    return frontend.footprint()
