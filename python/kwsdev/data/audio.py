"""Reading recordings, and fitting them to the length that a model hears."""

import io
import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from kwsdev.common.errors import KwsdevError
from kwsdev.data.containers import transcode

MAX_CLIP_SECONDS = 600
SAMPLE_RATES = range(1000, 768_001)
_UNKNOWN_FRAMES = 2**63 - 1
_BLOCK_FRAMES = 1 << 18
# Mixing and filtering take floats a little past 1.
_LOUDEST_FLOAT = 4
ENVELOPE_SECONDS = 0.01


class UnreadableAudioError(Exception):
    """The message is the cause alone, so that callers can list many files."""

    def naming(self, path: Path) -> KwsdevError:
        return KwsdevError(f"{path} cannot be read: {self}. Save it as WAV, FLAC, Ogg, Opus, MP3 or M4A.")


@contextmanager
def open_audio(path: Path, most_seconds: float = math.inf) -> Iterator[soundfile.SoundFile]:
    """A caller that reads only the first `most_seconds` spares the decoding of the rest of an M4A."""
    try:
        with ExitStack() as stack:
            try:
                file = stack.enter_context(soundfile.SoundFile(path))
            except soundfile.LibsndfileError:
                copy = stack.enter_context(tempfile.SpooledTemporaryFile(32 << 20))
                if not (path.is_file() and transcode(path, copy, most_seconds)):
                    raise
                file = stack.enter_context(soundfile.SoundFile(copy))
            if fault := _fault(file, path):
                raise UnreadableAudioError(fault)
            yield file
    except soundfile.LibsndfileError as error:
        raise UnreadableAudioError(error.error_string.rstrip(".") if path.exists() else "No such file") from None


def _fault(file: soundfile.SoundFile, path: Path) -> str:
    """What libsndfile would let pass, and then give only a part of."""
    if not file.frames:
        return "holds no samples"
    if file.samplerate not in SAMPLE_RATES:
        return f"has a rate of {file.samplerate} Hz, and the limits are {SAMPLE_RATES[0]} and {SAMPLE_RATES[-1]}"
    if file.frames == _UNKNOWN_FRAMES or (file.format == "MP3" and _outruns_its_estimate(path)):
        return "was saved as a stream, without its length"
    sizes = re.search(r"data : (\d+) \(should be (\d+)\)", file.extra_info)
    # A WAV that was written to a pipe claims 2 GiB or more, and is whole.
    return "is cut short" if sizes and 1.1 * int(sizes[2]) < int(sizes[1]) < 1 << 30 else ""


def _outruns_its_estimate(path: Path) -> bool:
    """Without a header, an MP3's length is guessed from its first frame's bit rate, and reading stops there."""
    with path.open("rb") as raw, suppress(soundfile.LibsndfileError), soundfile.SoundFile(raw) as file:
        file.seek(file.frames - 1)
        return path.stat().st_size - raw.tell() > 0.1 * raw.tell() + 2000
    return False


def header_fault(path: Path) -> str:
    """Why a file cannot be read, as far as that shows without decoding it, or nothing."""
    try:
        with open_audio(path, 0):
            return ""
    except UnreadableAudioError as error:
        return str(error)


def read_audio(path: Path, rate: int, start: float = 0, seconds: float | None = None) -> np.ndarray:
    """Mono float samples at `rate`, with full scale at 1."""
    with open_audio(path, MAX_CLIP_SECONDS if seconds is None else start + seconds) as file:
        if seconds is None and file.frames > MAX_CLIP_SECONDS * file.samplerate:
            raise UnreadableAudioError(f"longer than the limit of {MAX_CLIP_SECONDS} s")
        if start:
            file.seek(round(start * file.samplerate))
        blocks = list(mono_blocks(file, file.frames if seconds is None else round(seconds * file.samplerate)))
    if not blocks:
        raise UnreadableAudioError("holds no samples")
    if not np.isfinite(samples := np.concatenate(blocks)).all():
        raise UnreadableAudioError("holds samples that are not numbers")
    return resample(samples, file.samplerate, rate)


def mono_blocks(file: soundfile.SoundFile, frames: int, block_frames: int = _BLOCK_FRAMES) -> Iterator[np.ndarray]:
    """The next `frames`, with full scale at 1. In blocks, so that memory does not grow with the channels."""
    scale = _full_scale(file)
    while frames and len(block := file.read(min(frames, block_frames), "float32", always_2d=True)):
        frames -= len(block)
        yield _mixed(block) / scale


def _mixed(block: np.ndarray) -> np.ndarray:
    """The channels' mean or, where they cancel, the first strong one."""
    if (channels := block.shape[1]) == 1:
        return block[:, 0]
    mean = block.mean(axis=1)
    powers = np.array([channel.var() for channel in block.T])
    # The mean of unrelated channels has 1 / channels of their power.
    cancel = mean.var() < 0.5 * powers.mean() / channels
    return block[:, np.argmax(powers >= powers.max() / 2)] if cancel else mean


def _full_scale(file: soundfile.SoundFile) -> int:
    """Scripts often save 16-bit samples as floats without dividing them."""
    if file.subtype not in ("FLOAT", "DOUBLE"):
        return 1
    status = Path(file.name).stat()
    return _float_scale(file.name, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=256)
def _float_scale(path: str, *_version: int) -> int:
    peak, are_whole = 0.0, True
    for block in soundfile.blocks(path, _BLOCK_FRAMES, dtype="float32"):
        peak = max(peak, float(np.abs(block[np.isfinite(block)]).max(initial=0)))
        are_whole = are_whole and bool((block == np.rint(block)).all())
    if peak <= 1 or (peak <= _LOUDEST_FLOAT and not are_whole):
        return 1
    if peak <= 2 * 32768 and (are_whole or peak > 4 * _LOUDEST_FLOAT):
        return 32768
    raise UnreadableAudioError(f"holds floats up to {peak:.3g}, which fit neither a full scale of 1 nor of 32768")


def resample(samples: np.ndarray, old_rate: float, new_rate: float) -> np.ndarray:
    if old_rate == new_rate:
        return samples
    # The resampler assumes silence outside the clip, so an offset would ring at both ends.
    offset = samples.mean()
    return soxr.resample(samples - offset, old_rate, new_rate) + offset


def fit_clip(
    samples: np.ndarray, rate: int, length: int, pad_with_offset: bool, centre: int | None = None
) -> np.ndarray:
    """Pad a short clip at its end, and cut a long one around its speech. The result is int16.

    With `centre`, the middle of any clip's speech is put at that sample of the result.
    """
    if centre is not None and len(samples) >= 160 * 5:
        fill = samples.mean() if pad_with_offset else 0
        short = len(samples) <= length
        middle = sum(speech_span(samples)) // 2 if short else _speech_start(samples, rate, length) + length // 2
        return to_pcm(np.pad(samples, length, constant_values=fill)[middle + length - centre :][:length])
    if len(samples) > length:
        start = _speech_start(samples, rate, length)
        samples = samples[start : start + length]
    # Zeros after a clip with a DC offset would be a step, which sounds like a click.
    fitted = np.full(length, samples.mean() if pad_with_offset and len(samples) else 0, np.float32)
    fitted[: len(samples)] = samples
    return to_pcm(fitted)


def to_pcm(samples: np.ndarray) -> np.ndarray:
    return np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16)


def as_wav(pcm: np.ndarray, rate: int) -> bytes:
    soundfile.write(wav := io.BytesIO(), pcm, rate, format="WAV")
    return wav.getvalue()


def speech_span(clip: np.ndarray) -> tuple[int, int]:
    """About where a clip's word begins and ends, in samples: around the bulk of its loudness above the background."""
    block = 160
    loudness = clip[: len(clip) // block * block].reshape(-1, block).astype(np.float32).std(axis=1)
    above = np.cumsum(np.maximum(loudness - 2 * np.sort(loudness)[len(loudness) // 5], 0))
    if not above[-1]:
        return 0, len(clip)
    begin, end = np.searchsorted(above, above[-1] * np.array([0.005, 0.995]))
    return int(begin) * block, int(end + 1) * block


def loudness_envelope(samples: np.ndarray, rate: int) -> np.ndarray:
    """The RMS of every 10 ms."""
    block = round(ENVELOPE_SECONDS * rate)
    loudness = samples[: len(samples) // block * block].reshape(-1, block).std(axis=1, dtype=np.float64)
    # A median over 70 ms removes clicks, such as the recorder's button, and keeps syllables.
    return np.median(np.lib.stride_tricks.sliding_window_view(np.pad(loudness, 3), 7), axis=1)


def _speech_start(samples: np.ndarray, rate: int, length: int) -> int:
    return window_start(loudness_envelope(samples, rate), len(samples), rate, length)


def window_start(loudness: np.ndarray, samples: int, rate: int, length: int) -> int:
    """Where a recording of so many samples is cut. Stored runs' scores depend on it."""
    block = round(ENVELOPE_SECONDS * rate)
    power = np.maximum(loudness - np.quantile(loudness, 0.2), 0) ** 2
    blocks = length // block
    first = int(np.convolve(power, np.ones(blocks), "valid").argmax())
    inside = power[first : first + blocks]
    if not inside.any():
        return (samples - length) // 2
    # Midway between where the speech begins and ends, since its loudest part may be at either end.
    begin, end = np.searchsorted(np.cumsum(inside) / inside.sum(), [0.01, 0.99])
    centre = (first + (begin + end + 1) / 2) * block
    return int(np.clip(centre - length / 2, 0, samples - length))
