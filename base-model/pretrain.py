"""Step 4: train the base model to name the phone at each moment, and the phones before and after it."""

import argparse
import pickle
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import torch
from accents import chances_meant
from decode import RATE, features
from torch.nn import functional

from kwsdev.base import BLOCKS, CHANNELS, ENCODERS, SILENT, STEM_FRAMES, STRIDE
from kwsdev.data.audio import read_audio
from kwsdev.data.folders import audio_files
from kwsdev.data.noise import Ambience
from kwsdev.data.phones import PHONES
from kwsdev.training.spectra import Acoustics, Noisiness, smooth_curves

BATCH, FRAMES = 56, 264
WEIGHT_DECAY = 0.02
SHARE_OF_LOSS = {"listening": 0.15, "large": 1.0}
# Speakers of LibriSpeech, and Whisper's first files: two hours on which to choose between designs.
HELD_OUT = re.compile(r"(1255|1462|1686|2803|3660|5338|8297)-|whisper-0(0|1[0-3])")
_WARPED_SHARE, _PACED_SHARE = 0.5, 0.65


class Stage(NamedTuple):
    """The learning rate falls in a straight line. `targets` has what the model is to say for each label."""

    steps: int
    first_rate: float
    last_rate: float
    targets: np.ndarray


STAGES = Stage(36_000, 4e-3, 1.5e-3, np.eye(len(PHONES))), Stage(24_000, 1.5e-3, 0, chances_meant())


def recorded_noise(folder: Path, speeds: Sequence[float] = (1,)) -> list[np.ndarray]:
    """Without the digital silence that pads short recordings."""
    waves = [read_audio(folder / name, RATE) for name in audio_files(folder) if name.endswith(".ogg")]
    sounds = [features(soxr.resample(wave, RATE * speed, RATE)) for wave in waves for speed in speeds]
    return [sound[sound.max(axis=1) > SILENT + 1] for sound in sounds]


def joined(utterances: list[dict], varied: bool) -> tuple[np.ndarray, np.ndarray]:
    """Features, and each frame's phone and word number, with at most 240 ms of pause at an utterance's ends."""
    frames, labels = [], []
    for each in utterances:
        for speed, version in ({1: each["plain"]} | (each["varied"] if varied else {})).items():
            places = ((np.arange(len(version)) + 0.75) * speed - 0.25).astype(int)
            own = each["labels"][places.clip(0, len(each["labels"]) - 1)][:, [1, 3]]
            first, last = np.flatnonzero(own[:, 0])[[0, -1]]
            spoken = slice(max(0, first - 12), last + 12)
            frames.append(version[spoken])
            labels.append(own[spoken])
    return np.concatenate(frames), np.concatenate(labels)


def targets(phones: np.ndarray) -> np.ndarray:
    """[clips, frames, 3]: the phone before, the phone, and the phone after. All three are a pause in a pause."""

    def before(phones: np.ndarray) -> np.ndarray:
        changes = np.diff(phones, axis=1, prepend=phones[:, :1]) != 0
        starts = np.maximum.accumulate(changes * np.arange(phones.shape[1]), axis=1)
        return np.take_along_axis(phones, np.maximum(starts - 1, 0), axis=1)

    return np.stack([before(phones), phones, before(phones[:, ::-1])[:, ::-1]], axis=2) * (phones > 0)[..., None]


def batches(
    frames: np.ndarray, labels: np.ndarray, acoustics: Acoustics, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The clips of each are joined end to end, so that no work goes into the context at their edges."""
    rng = np.random.default_rng(seed)
    while True:
        # People say a wake word more slowly than they read.
        pace = np.exp(rng.uniform(-0.45, 0.1, (BATCH, 1)) + smooth_curves(BATCH, FRAMES, 19, 0.2, rng))
        pace[rng.random(BATCH) > _PACED_SHARE] = 1
        places = (rng.integers(len(frames) - 3 * FRAMES, size=(BATCH, 1)) + pace.cumsum(axis=1)).astype(int)
        heard, (phones, words) = frames[places].astype(np.float32), labels[places].transpose(2, 0, 1)
        # And with silence around it, so some runs of words are muted.
        runs = np.cumsum((np.diff(words, axis=1, prepend=0) != 0) & (rng.random(words.shape) < 0.4), axis=1)
        muted = (runs % 3 == 1) & (rng.random((BATCH, 1)) < 0.3)
        heard[muted], phones = SILENT, phones * ~muted
        heard = acoustics(heard, rng.random(BATCH) < _WARPED_SHARE, rng)
        yield heard.reshape(-1, heard.shape[2]), targets(phones).reshape(-1, 3).astype(np.int64)


class Network(torch.nn.Module):
    """Each convolution is a product of matrices, which a CPU does best. `sample` sets the inputs' whitening."""

    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()
        linear, each = torch.nn.Linear, torch.nn.ModuleList
        patches = self.patches(sample)
        values, vectors = torch.linalg.eigh(torch.cov(patches.T))
        self.centre, self.whitening = patches.mean(0), vectors * (values + 0.05) ** -0.35 @ vectors.T
        self.stem = linear(patches.shape[1], CHANNELS)
        self.wide = each(linear(3 * CHANNELS, block.channels) for block in BLOCKS)
        self.back = each(linear(block.channels, CHANNELS) for block in BLOCKS)
        self.top = each(linear(CHANNELS, encoder.outputs) for encoder in ENCODERS.values())
        self.phones = each(linear(encoder.outputs, 3 * len(PHONES)) for encoder in ENCODERS.values())
        for layer in self.phones:
            torch.nn.init.constant_(layer.bias, -np.log(len(PHONES)))

    @staticmethod
    def patches(features: torch.Tensor) -> torch.Tensor:
        return features.unfold(0, STEM_FRAMES, STRIDE).transpose(1, 2).flatten(1)

    def forward(self, features: torch.Tensor) -> list[torch.Tensor]:
        x = functional.linear(self.patches(features) - self.centre, self.stem.weight @ self.whitening, self.stem.bias)
        states = [x := x.relu()]
        for block, wide, back in zip(BLOCKS, self.wide, self.back, strict=True):
            gap = block.dilation
            taps = x[: -2 * gap], x[gap:-gap], x[2 * gap :]
            states.append(x := taps[1] + back(wide(torch.cat(taps, 1)).relu_()))
        exits = zip(ENCODERS.values(), self.top, self.phones, strict=True)
        return [phones(top(states[encoder.blocks]).relu()) for encoder, top, phones in exits]

    def load(self, path: Path) -> None:
        with np.load(path) as arrays, torch.no_grad():
            for name, layer in self.named_modules():
                if isinstance(layer, torch.nn.Linear):
                    kernel, bias = torch.tensor(arrays[f"{name}.kernel"].T), torch.tensor(arrays[f"{name}.bias"])
                    layer.weight.copy_(kernel @ self.whitening.inverse() if layer is self.stem else kernel)
                    layer.bias.copy_(bias + kernel @ self.centre if layer is self.stem else bias)

    def save(self, path: Path) -> None:
        """Kernels as [inputs, outputs], with the whitening folded in."""
        arrays = {}
        for name, layer in self.named_modules():
            if isinstance(layer, torch.nn.Linear):
                kernel = layer.weight @ self.whitening if layer is self.stem else layer.weight
                bias = layer.bias - kernel @ self.centre if layer is self.stem else layer.bias
                arrays |= {f"{name}.kernel": kernel.detach().numpy().T, f"{name}.bias": bias.detach().numpy()}
        np.savez(path, **arrays)


def exits(network: Network, features: np.ndarray, answers: np.ndarray) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Each encoder's logits [steps, 3, phones], and the right phones [steps, 3]."""
    with torch.autocast("cpu"):
        outputs = network(torch.from_numpy(features))
    for encoder, logits in zip(ENCODERS.values(), outputs, strict=True):
        wanted = torch.from_numpy(answers)[encoder.context // 2 :: STRIDE][: len(logits)]
        yield logits.unflatten(1, (3, len(PHONES))), wanted


def add_gradients(network: Network, chances: torch.Tensor, features: np.ndarray, answers: np.ndarray) -> None:
    """Of the binary cross-entropy of each phone against the rest, so that a device needs no softmax."""
    outputs, gradients = [], []
    for name, (logits, wanted) in zip(ENCODERS, exits(network, features, answers), strict=True):
        errors = logits.detach().sigmoid().sub_(functional.embedding(wanted, chances))
        outputs.append(logits)
        gradients.append(errors.mul_(SHARE_OF_LOSS[name] / wanted.numel()))
    torch.autograd.backward(outputs, gradients)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--stage", type=int, choices=range(len(STAGES)), required=True)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    stage = STAGES[arguments.stage]
    torch.manual_seed(0)
    utterances = pickle.loads((arguments.work / "aligned").read_bytes())
    frames, labels = joined([each for each in utterances if not HELD_OUT.match(each["name"])], varied=True)
    check, check_labels = joined([each for each in utterances if HELD_OUT.match(each["name"])][::4], varied=False)
    check = check.astype(np.float32) - 1, targets(check_labels[None, :, 0])[0].astype(np.int64)
    del utterances
    ambience = Ambience(RATE)
    made_up = [features(ambience.varied(5 * RATE, rng)) for _ in range(360)]
    made_up += [features(ambience.steady(5 * RATE, -20, rng)) for _ in range(80)]
    noise = np.concatenate([*recorded_noise(arguments.noise, (0.7, 1, 1.3)), *made_up])
    stream = batches(frames, labels, Acoustics(noise, frames, Noisiness(0.7, (-2, 26))), arguments.stage)

    network = Network(torch.tensor(np.concatenate([next(stream)[0] for _ in range(4)])))
    if arguments.stage:
        network.load(arguments.work / f"stage-{arguments.stage - 1}.npz")
    kernels = [value for name, value in network.named_parameters() if value.ndim == 2 and "phones" not in name]
    others = [value for value in network.parameters() if all(value is not kernel for kernel in kernels)]
    optimizers = [
        torch.optim.Muon(kernels, weight_decay=WEIGHT_DECAY, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]
    chances = torch.tensor(stage.targets).bfloat16()
    for step, rate in enumerate(np.linspace(stage.first_rate, stage.last_rate, stage.steps).tolist(), 1):
        add_gradients(network, chances, *next(stream))
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(step / 100, 1)
            optimizer.step()
            optimizer.zero_grad()
        if step == 100 or step % 2000 == 0:
            with torch.no_grad():
                right = [
                    (logits.argmax(2) == wanted)[..., 1].float().mean() for logits, wanted in exits(network, *check)
                ]
            print(f"Step {step}, {time.process_time():.0f} s: held-out frames right {np.round(right, 3)}")
            network.save(arguments.work / f"stage-{arguments.stage}.npz")


if __name__ == "__main__":
    main()
