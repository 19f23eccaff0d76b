"""Seeded examples from Hypothesis strategies, with no trace in the caller's process or folder."""

import random
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import hypothesis
from hypothesis.strategies import SearchStrategy

_T = TypeVar("_T")
_BYTES_PER_EXAMPLE = 4096
_TRIES_PER_EXAMPLE = 100


def examples(strategy: SearchStrategy[_T], count: int, *seed: Any) -> list[_T]:
    """The same examples for the same seed, in any process."""
    # On a thread of its own it is not nested in a @given test of the caller's.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_draw, strategy, count, random.Random(repr(seed))).result()


def _draw(strategy: SearchStrategy[_T], count: int, entropy: random.Random) -> list[_T]:
    # Hypothesis's own runner mixes in the constants of whichever modules are loaded, which makes
    # a seed unrepeatable, and caches them under ./.hypothesis. Its entry for fuzzers does neither.
    drawn: list[_T] = []

    @hypothesis.settings(hypothesis.settings.get_profile("default"), database=None, deadline=None)
    @hypothesis.given(strategy)
    def collect(example: _T) -> None:
        drawn.append(example)

    feed = collect.hypothesis.fuzz_one_input  # type: ignore[attr-defined]
    tries = 0
    while len(drawn) < count:
        # A try yields nothing if the strategy rejects its bytes, or needs more of them.
        if (tries := tries + 1) > count * _TRIES_PER_EXAMPLE:
            raise RuntimeError(f"Hypothesis drew only {len(drawn)} of {count} examples.")
        feed(entropy.randbytes(_BYTES_PER_EXAMPLE))
    return drawn
