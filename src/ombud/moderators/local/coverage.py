"""Which writing systems the moderator can read."""

from collections import Counter
from functools import cached_property

from ombud.precedents.index import PrecedentIndex
from ombud.text.forms import Memo, script

MIN_PRECEDENTS_IN_SCRIPT = 20
"""This many precedents mostly in one script cover it, whatever the encoder knows."""
_UNREAD_SHARE = 0.3
_UNREAD_LETTERS = 12

_scripts = Memo[str, str](lambda sign: script(sign) if sign.isalpha() else "").__getitem__


def _letters(reading: str) -> Counter[str]:
    letters = Counter(map(_scripts, reading))
    del letters[""]
    return letters


class Coverage:
    """The scripts that the encoder or the precedents cover."""

    def __init__(self, index: PrecedentIndex) -> None:
        self._index = index

    def unread(self, reading: str) -> str | None:
        """The script in which a real part of the text is written, if it is not covered."""
        if reading.isascii():
            return None
        letters = _letters(reading)
        missed = Counter({s: n for s, n in letters.items() if not self._covers(s)})
        if missed and missed.total() >= min(_UNREAD_LETTERS, _UNREAD_SHARE * letters.total()):
            return missed.most_common(1)[0][0]
        return None

    def beyond_encoder(self) -> float:
        """The share of the precedents that the encoder cannot read."""
        beyond = sum(n for name, n in self._written.items() if not self._encoded(name))
        return beyond / max(len(self._index), 1)

    def _covers(self, name: str) -> bool:
        return self._encoded(name) or self._written[name] >= MIN_PRECEDENTS_IN_SCRIPT

    def _encoded(self, name: str) -> bool:
        encoder = self._index.encoder
        return name == "Latin" or (encoder is not None and name in encoder.scripts)

    @cached_property
    def _written(self) -> Counter[str]:
        counts = (_letters(reading) for reading in self._index.readings if not reading.isascii())
        return Counter(
            name for c in counts for name, n in c.items() if n >= _UNREAD_SHARE * c.total()
        )
