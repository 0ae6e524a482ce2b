"""Words in synthetic voices, most of them made up, which show an always-on model what its keywords differ from."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

import numpy as np
import soundfile

from kwsdev.data.audio import fit_clip, resample
from kwsdev.data.cache import cached_rows
from kwsdev.data.synthetic import espeak
from kwsdev.features import FrontEnd

Change = Literal["nothing", "start", "end", "anything"]
_SPEAKERS = 160
# How many words of each kind a speaker says, by what they change in a keyword.
_WORDS_EACH: dict[Change, int] = {"anything": 36, "nothing": 10, "start": 11, "end": 11}
# In espeak-ng's notation. A repeated entry is drawn more often, and a dash is no sound.
_ONSETS = "p b t d k g f v T s z S h tS dZ m n l r w j - - - - - " * 2 + "st sp sk sl sn br tr dr gr kl fl pl Tr"
_VOWELS = "a E I 0 V U i: u: O: A: 3: eI aI oU aU OI"
_CODAS = "p b t t d k g f v T s z S tS m n n N l - - - - - " * 2 + "st nt nd ks ft ld ts"
_WEAK_VOWELS = "@ I i oU 3"
_ACCENTS = [*["en-us"] * 4, "en-gb", "en-gb-x-rp", "en-029"]
_VOICES = (
    "m1 m2 m3 m4 m5 m6 m7 klatt klatt2 klatt3 klatt4 max john paul f1 f2 f3 f4 f5 f1 f2 f3 f4 f5 Annie linda steph"
)
_PAUSE_MS = 900
_NEAR_SHARE = 0.55
_VOWEL_LETTERS = "aeiouAEIOUV03@"
# A sound without its stress and the marks of its variants.
_SOUND = re.compile(r"[A-Za-z03@][A-Za-z@:]*")


class _Line(NamedTuple):
    """A word of a script. One with `anything` changed belongs to no keyword."""

    sounds: str
    change: Change
    keyword: str = ""


class PseudoWords:
    """Keywords as English would read them, the same with other first or last consonants, and other words."""

    def __init__(self, keywords: Sequence[str], frontend: FrontEnd) -> None:
        rng, parts = np.random.default_rng(0), {word: parts for word in keywords if (parts := _parts(word))}
        scripts = [_script(parts, rng) for _ in range(_SPEAKERS)]
        commands = [_arguments(script, rng) for script in scripts]
        self._rows: dict[tuple[Change, str], list[int]] = defaultdict(list)
        for row, line in enumerate(line for script in scripts for line in script):
            self._rows[line.change, line.keyword].append(row)

        def clips() -> Iterator[np.ndarray]:
            with ThreadPoolExecutor(2) as pool:
                yield from pool.map(lambda script, command: _spoken(command, len(script), frontend), scripts, commands)

        key = [commands, espeak("--version").decode(errors="replace"), frontend.sample_rate]
        self._clips = cached_rows(key, (sum(map(len, scripts)), frontend.clip_samples), np.int16, clips)

    def can_say(self, keyword: str) -> bool:
        return all((change, keyword) in self._rows for change in ("nothing", "start", "end"))

    def draw(self, rng: np.random.Generator, change: Change = "anything", keyword: str = "") -> np.ndarray:
        """An int16 clip."""
        rows = self._rows[change, keyword]
        return self._clips[rows[rng.integers(len(rows))]]


def _parts(word: str) -> list[str]:
    """Consonants and vowels in turn, from consonants to consonants, which may be none. Empty if it has no vowel."""
    parts = [""]
    for sound in _SOUND.findall(espeak("-q", "-x", "--sep= ", "-v", "en-us", "--", word).decode(errors="replace")):
        parts = [*parts, sound, ""] if sound[0] in _VOWEL_LETTERS else [*parts[:-1], parts[-1] + sound]
    return parts if parts[1:] else []


def _any_of(sounds: str, rng: np.random.Generator) -> str:
    return rng.choice(sounds.split()).strip("-")


def _any_word(rng: np.random.Generator) -> str:
    stressed, chance = f"{_any_of(_ONSETS, rng)}'{_any_of(_VOWELS, rng)}{_any_of(_CODAS, rng)}", rng.random()
    if chance < 0.2:
        return f"{stressed}{_any_of(_WEAK_VOWELS, rng)}{_any_of(_CODAS, rng)}"
    return f"{_any_of(_ONSETS, rng)}@{stressed}" if chance < 0.25 else stressed


def _changed(keyword: Sequence[str], change: Change, rng: np.random.Generator) -> str:
    """`anything` is one or two of its parts, and more of a long word."""
    parts, last = list(keyword), len(keyword) - 1
    anywhere = rng.permutation(len(parts))[: rng.integers(1, 3) + len(parts) // 5].tolist()
    for at in {"nothing": [], "start": [0], "end": [last], "anything": anywhere}[change]:
        parts[at] = _any_of(_VOWELS if at % 2 else _CODAS if at == last else _ONSETS, rng)
    return f"{parts[0]}'{''.join(parts[1:])}"


def _line(keywords: dict[str, list[str]], change: Change, rng: np.random.Generator) -> _Line:
    taken = ["".join(parts) for parts in keywords.values()]
    while True:
        if not keywords or (change == "anything" and rng.random() > _NEAR_SHARE):
            line = _Line(_any_word(rng), "anything")
        else:
            keyword = list(keywords)[rng.integers(len(keywords))]
            line = _Line(_changed(keywords[keyword], change, rng), change, "" if change == "anything" else keyword)
        bare = line.sounds.replace("'", "")
        # A keyword as short as "oh" or "up" is part of too many words to avoid them all.
        holds_one = line.change == "anything" and any(len(each) > 2 and each in bare for each in taken)
        if line.change == "nothing" or not (holds_one or bare in taken):
            return line


def _script(keywords: dict[str, list[str]], rng: np.random.Generator) -> list[_Line]:
    return [_line(keywords, change, rng) for change, count in _WORDS_EACH.items() for _ in range(count)]


def _arguments(script: Sequence[_Line], rng: np.random.Generator) -> list[str]:
    """espeak-ng's, for one speaker."""
    words = [f"[[{line.sounds}]]{rng.choice(list('..?!,'))} <break time='{_PAUSE_MS}ms'/>" for line in script]
    voice = f"{rng.choice(_ACCENTS)}+{rng.choice(_VOICES.split())}"
    manner = ["-v", voice, "-s", str(rng.integers(120, 190)), "-p", str(rng.integers(20, 80)), "-a", "60"]
    return [*manner, "-m", "--stdout", " ".join(words)]


def _spoken(arguments: list[str], count: int, frontend: FrontEnd) -> np.ndarray:
    samples, native_rate = soundfile.read(io.BytesIO(espeak(*arguments)), dtype="float32")
    loud = np.flatnonzero(np.abs(samples) > 1e-3)
    last_of_words = np.sort(np.argsort(np.diff(loud), kind="stable")[1 - count :])
    rate, length = frontend.sample_rate, frontend.clip_samples
    words = (resample(samples[part[0] : part[-1] + 1], native_rate, rate) for part in np.split(loud, last_of_words + 1))
    return np.stack([fit_clip(word, rate, length, pad_with_offset=False) for word in words])
