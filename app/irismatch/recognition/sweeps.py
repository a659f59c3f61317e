"""The searches that an index is asked for, and how many codes pass each of their steps."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Sweep = Literal["glance", "upright", "other"]
"""A glance is a quick search for an upright eye, and `upright` a deeper one. The `other` poses are every
further rotation, and every rotation in a mirror. They take most of the scans."""

EVERY_POSE: tuple[Sweep, ...] = ("upright", "other")
FEWEST_FOR_A_QUERY = 8

_CLEAR_PRODUCT = 0.22
"""Strangers hardly reach it, so each proposal above it is scored, however many names one iris has."""


class Reach(NamedTuple):
    share: float
    """Of the codes, how many outlive each query's scan."""
    fewest: int
    """At least so many outlive it."""
    places: int
    """How many samples are worth an exact score."""

    @property
    def proposals(self) -> int:
        """More than the places, since a few will be one subject's, or erased, or as clear as the rest."""
        return self.places + 2 * self.fewest

    def depth(self, codes: int) -> int:
        return max(self.fewest, round(codes * self.share))

    def places_among(self, products: Iterable[float]) -> int:
        return max(self.places, sum(product > _CLEAR_PRODUCT for product in products))
