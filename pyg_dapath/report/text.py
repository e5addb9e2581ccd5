"""Names and figures as people should see them, in a terminal, a picture or a page."""

import math
import re
from collections import Counter
from collections.abc import Iterable

# Control characters, line separators, lone surrogates, and the marks that reorder the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ADDRESS = re.compile(r"/(?!m/)|\w+://")

_LIKELY, _POSSIBLE = 0.6, 0.2
# A chance whose range is wider than this is not shown as one number.
_WIDE = 0.25


def printable(text: str) -> str:
    """Text with every character that could steer a terminal spelt out, as ``\\x1b`` is."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def figure(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if math.isnan(value) else f"{value:.3f}"


def likelihood(chance: float) -> str:
    return "likely" if chance >= _LIKELY else "possible" if chance >= _POSSIBLE else "unlikely"


def is_wide(low: float, high: float) -> bool:
    return high - low > _WIDE


def range_in_words(low: float, high: float) -> str:
    """Such as "unlikely to likely"."""
    return " to ".join(dict.fromkeys(map(likelihood, (low, high))))


def chance_text(chance: float, low: float, high: float) -> str:
    return f"{range_in_words(low, high)} ({low:.2f} to {high:.2f})" if is_wide(low, high) else f"{chance:.2f}"


def chains_note(unlisted: int) -> str:
    return f"and {unlisted:,} more like it"


def short_names(names: Iterable[str]) -> dict[str, str]:
    """For each IRI or Freebase relation, the shortest ending that no other name has."""
    endings = {
        name: [name[cut.end() :] for cut in re.finditer("[/#](?=.)", name)][::-1]
        if _ADDRESS.match(name)
        else []
        for name in names
    }
    uses = Counter(ending for name, found in endings.items() for ending in (name, *found))
    return {name: next((end for end in found if uses[end] == 1), name) for name, found in endings.items()}
