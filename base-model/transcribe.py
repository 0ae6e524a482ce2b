"""Step 1: Whisper's transcripts of the English recordings that have none, joined into files of up to 30 s."""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import ctranslate2
import numpy as np
import soundfile
import torch
from transformers import AttentionInterface, WhisperModel, WhisperProcessor

from kwsdev.data.audio import read_audio
from kwsdev.data.folders import audio_files
from kwsdev.data.transcripts import transcript_of

MODEL, RATE, SECONDS, BATCH = "openai/whisper-base", 16_000, 30, 16
PROMPT = ("<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>")
MOST_TOKENS = 280


def trimmed(wave: np.ndarray) -> np.ndarray:
    """With a quarter of a second of pause at either end, and a peak of a half."""
    hop = RATE // 10
    levels = wave[: len(wave) // hop * hop].reshape(-1, hop).std(axis=1)
    first, last = np.flatnonzero(levels >= levels.max() / 10)[[0, -1]] * hop
    return wave[max(0, first - RATE // 4) : last + hop + RATE // 4] * (0.5 / max(np.abs(wave).max(), 1e-4))


def joined(folder: Path) -> Iterator[np.ndarray]:
    """Whisper takes as long over a short clip as over 30 s. Common Voice numbers a speaker's clips in a row."""
    waiting = np.zeros(0, np.float32)
    for path in (folder / name for name in audio_files(folder)):
        if transcript_of(path) is None:
            wave = trimmed(read_audio(path, RATE))
            if len(waiting) + len(wave) > SECONDS * RATE:
                yield waiting
                waiting = waiting[:0]
            waiting = np.concatenate([waiting, wave])
    yield waiting


def head_by_head(
    _layer: object, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_: object, **__: object
) -> tuple[torch.Tensor, None]:
    """Attention that stays in a CPU's cache, which halves the encoder's time."""
    heads = zip(query.flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), strict=True)
    return torch.stack([(q @ k.T).softmax(-1) @ v for q, k, v in heads]).view(query.shape).transpose(1, 2), None


class Converter(ctranslate2.converters.TransformersConverter):
    def load_model(self, model_class: type[WhisperModel], name: str, **_: object) -> WhisperModel:
        return model_class.from_pretrained(name, use_kernels=False)


@torch.no_grad()
def main() -> None:
    """PyTorch encodes three times as fast as CTranslate2, which decodes twice as fast."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    arguments, number = parser.parse_args(), 0
    arguments.out.mkdir()
    processor = WhisperProcessor.from_pretrained(MODEL)
    AttentionInterface.register("head_by_head", head_by_head)
    encoder = WhisperModel.from_pretrained(
        MODEL, dtype=torch.bfloat16, use_kernels=False, attn_implementation="head_by_head"
    ).encoder
    decoder = ctranslate2.models.Whisper(Converter(MODEL).convert(str(arguments.out / "model"), quantization="int8"))
    waves = joined(arguments.speech)
    while batch := list(islice(waves, BATCH)):
        features = processor(batch, sampling_rate=RATE, return_tensors="pt").input_features.bfloat16()
        encoded = torch.cat([encoder(each[None]).last_hidden_state for each in features]).float().numpy()
        stored = ctranslate2.StorageView.from_array(encoded)
        results = decoder.generate(stored, [list(PROMPT)] * len(batch), beam_size=1, max_length=MOST_TOKENS)
        for wave, result in zip(batch, results, strict=True):
            path, number = arguments.out / f"whisper-{number:04}.wav", number + 1
            soundfile.write(path, wave, RATE)
            path.with_suffix(".txt").write_text(processor.decode(result.sequences_ids[0]), encoding="utf-8")


if __name__ == "__main__":
    main()
