"""The words of a text in its plain form: stems for search, and windows for reading."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ombud.text.forms import Memo

WHOLE_WORDS = 40
"""A text of up to this many words is read in one piece, unless it repeats a sentence."""
WINDOW_WORDS = 24
WINDOW_CHARS = 400
_MIN_PADDED_WORDS = 12

NEGATIONS = frozenset(
    ["no", "not", "never", "none", "nobody", "nothing", "neither", "nor", "without", "hardly"]
)

# Scripts written without spaces are taken a character at a time.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|(?:[^\W_]|[\u0900-\u0dff])+")
_NOT = re.compile(r"n't\b|(?<=\bcan)not\b|(?:(?<=\bdo)|(?<=\bca)|(?<=\bis)|(?<=\bdoes))nt\b")
_PLURAL = re.compile(r"(?<=..)(?:(?<=i)es|(?<![su])s)$")
_SUFFIXES = ("ingly", "edly", "ation", "ment", "ness", "ful", "ing", "ion", "ed", "er", "ly")
_SUFFIX = re.compile(f"(?<=...)(?:{'|'.join(_SUFFIXES)})$")
_ENDING = re.compile(r"(?<=...)e$|(?<=..([^aeiouls\d]))\1$")


def stem(word: str) -> str:
    """A word without its common English ending."""
    if word in NEGATIONS:
        return word
    if word.endswith("s"):
        word = _PLURAL.sub("", word)
    if word.endswith(_SUFFIXES):
        word = _SUFFIX.sub("", word)
    if word.endswith("e") or word[-1] == word[-2:-1]:
        word = _ENDING.sub("", word)
    return word[:-1] + "i" if len(word) > 2 and word.endswith("y") else word


def split(chunk: str) -> list[str]:
    """The words of a plain text, with "n't" spelled out."""
    if "nt" in chunk or "n't" in chunk or "not" in chunk:
        chunk = _NOT.sub(" not", chunk)
    return [chunk] if chunk.isascii() and chunk.isalpha() else _WORD.findall(chunk)


_stems = Memo[str, tuple[str, ...]](lambda chunk: tuple(map(stem, split(chunk)))).__getitem__


def stems(reading: str) -> list[str]:
    """The words of a plain text, without their common English endings."""
    return list(chain.from_iterable(map(_stems, reading.split())))


_FUNCTION_WORDS = frozenset(
    """about all also and any are been being but can could did does for from had has have her here
    him his how into its just more not now off one only our out she should some such than that the
    their them then there these they this those too very was were what when where which who why
    will with would you your""".split()  # noqa: SIM905
)


def telling(chunk: str) -> list[str]:
    """The words between two spaces of a plain text that mean something when quoted alone."""
    words = [] if "'" in chunk else _WORD.findall(chunk)
    return [w for w in words if 2 < len(w) < 30 and w not in _FUNCTION_WORDS and not w.isdigit()]


def numbered(
    readings: Sequence[str], numbers: Callable[[str], bytes]
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """All the texts' numbers in a row, and how many each text has.

    `numbers` gives those of one chunk between spaces, packed as 32-bit integers. Joining bytes
    is by far the quickest way from many short Python sequences to one array.
    """
    packed = [b"".join(map(numbers, reading.split())) for reading in readings]
    sizes = np.array([len(text) >> 2 for text in packed], np.int64)
    return np.frombuffer(b"".join(packed), np.uint32), sizes


def windows(reading: str) -> list[str]:
    """A plain text in parts of a sentence or two, each given once. A short text is one part."""
    spaces = reading.count(" ")
    short = len(reading) <= WINDOW_CHARS and spaces < WHOLE_WORDS
    if short and spaces < _MIN_PADDED_WORDS:
        return [reading]
    sentences = reading.replace(". ", ".\n").replace("! ", "!\n").replace("? ", "?\n").split("\n")
    repeated = set()
    if len(set(sentences)) < len(sentences):
        repeated = {s for s, times in Counter(sentences).items() if times > 1 and " " in s}
    if short and not repeated:
        return [reading]
    parts: list[str] = []
    size = WINDOW_WORDS
    for sentence in dict.fromkeys(sentences):
        count = sentence.count(" ") + 1
        # A repeated sentence is padding, and must not water down its neighbours.
        alone = sentence in repeated
        fits = size + count <= WINDOW_WORDS and len(parts[-1]) + len(sentence) < WINDOW_CHARS
        if fits and not alone:
            parts[-1] += " " + sentence
            size += count
        else:
            parts += _pieces(sentence, count)
            size = WINDOW_WORDS if alone else count
    return list(dict.fromkeys(parts))


def _pieces(sentence: str, count: int) -> list[str]:
    pieces = [sentence]
    if count > WHOLE_WORDS:
        words = sentence.split()
        step = -(-count // -(-count // WINDOW_WORDS))
        # A few words of overlap, so that a cut does not break the phrase that matters.
        pieces = [" ".join(words[max(0, at - 3) : at + step]) for at in range(0, count, step)]
    return [p[at : at + WINDOW_CHARS] for p in pieces for at in range(0, len(p), WINDOW_CHARS)]
