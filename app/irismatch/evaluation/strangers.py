"""How high the strangers in a list score: within each set, as captured and degraded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from irismatch.datasets.refusals import Refusal
from irismatch.datasets.sources import Entry
from irismatch.errors import InvalidRequest, TooLittleData
from irismatch.evaluation.conditions import CLEAN, GREY
from irismatch.evaluation.readings import Readings, split_sets
from irismatch.evaluation.tally import Indices
from irismatch.recognition import Calibration, Recognizer
from irismatch.recognition.calibration import ScoreCounts, tail_model

MANY_SUBJECTS = 50
ALL_SETS = ""

# Many images of few eyes would pass for many independent pairs, and could then loosen a threshold.
_IMAGES_OF_AN_IRIS, _IMAGES_AMONG_MANY_SUBJECTS = 8, 20
# Each condition reads its images again, and only has to show how far it moves the strangers.
_DEGRADED_IMAGES_OF_AN_IRIS = 4
# Of many small groups, one would stand out by chance and raise every threshold.
_FEWEST_PAIRS_OF_A_GROUP = 3000
# Even a camera a thousand times worse than the calibration leaves strangers far short of this rate.
_ONE_IRIS_FMR = 1e-15
# One person under two ids makes too few of the pairs to move rates as high as this.
_UNSPOILT_FMR = 0.02


class Group(NamedTuple):
    set: str
    condition: str


class Pair(NamedTuple):
    score: float
    subjects: tuple[str, ...]


@dataclass(frozen=True)
class Strangers:
    clean: ScoreCounts
    """Of all sets."""
    groups: dict[Group, ScoreCounts]
    """Those that are large enough to judge by themselves."""
    closest: Pair
    subjects: int
    refusals: list[Refusal]

    @classmethod
    def compare(cls, recognizer: Recognizer, entries: Sequence[Entry], degraded: Sequence[str] = ()) -> Self:
        """Pair strangers within each set, as one camera sees them: pairs across cameras are easier."""
        subjects = len({entry.subject for entry in entries})
        if subjects < 2:
            raise TooLittleData("Calibration compares strangers, and the list holds only one subject.")
        most = _IMAGES_AMONG_MANY_SUBJECTS if subjects >= MANY_SUBJECTS else _IMAGES_OF_AN_IRIS
        readings = Readings.extract(recognizer, [entries[image] for image in _thinned(entries, most)])
        groups, closest = _count(readings, CLEAN)
        clean = ScoreCounts.total(groups.values())
        if clean.pairs >= _FEWEST_PAIRS_OF_A_GROUP:
            for condition in degraded:
                images = _thinned(readings.entries, _DEGRADED_IMAGES_OF_AN_IRIS)
                groups |= _count(readings.under(condition, images), condition)[0]
            # In grey, more of what is left is the room that strangers share, and no file's colours say so.
            files = np.flatnonzero(readings.colour & [entry.capture is None for entry in readings.entries])
            if degraded and len(files):
                groups |= _count(readings.under(GREY, files), GREY)[0]
        if len(split_sets(entries)) > 1:
            groups |= {
                Group(ALL_SETS, name): ScoreCounts.total(
                    groups[key] for key in groups if key.condition == name
                )
                for name in (CLEAN, *degraded)
            }
        return cls(
            clean,
            {key: counts for key, counts in groups.items() if counts.pairs >= _FEWEST_PAIRS_OF_A_GROUP},
            closest,
            len({readings.entries[image].subject for image in np.flatnonzero(~readings.refused).tolist()}),
            readings.refusals,
        )

    def check_apart(self, calibration: Calibration | None) -> None:
        """One person under two ids would stretch the tail until nobody matched.

        With no calibration to judge by, the bulk of these scores says how high a stranger can reach.
        """
        if calibration:
            limit = calibration.score_at(_ONE_IRIS_FMR)
        elif self.clean.counted_fmr <= _UNSPOILT_FMR:
            limit = tail_model(self.clean, _UNSPOILT_FMR, _ONE_IRIS_FMR).item()
        else:
            raise TooLittleData(
                f"{self.clean.pairs:,} pairs of strangers' images are too few to replace a calibration."
            )
        if self.closest.score >= limit:
            raise InvalidRequest(
                f"The subjects {' and '.join(map(repr, self.closest.subjects))} seem to share an iris "
                f"(score {self.closest.score:.2f}). Give them one id, or leave one out."
            )


def _count(readings: Readings, condition: str) -> tuple[dict[Group, ScoreCounts], Pair]:
    groups, closest = {}, Pair(-np.inf, ())
    for name, images in split_sets(readings.entries).items():
        groups[Group(name, condition)] = counts = ScoreCounts()
        for scores, probes, references in readings.strangers(images):
            counts.add(scores)
            if len(scores):
                best = scores.argmax()
                subjects = tuple(readings.entries[side[best]].subject for side in (references, probes))
                closest = max(closest, Pair(scores[best].item(), subjects))
    return groups, closest


def _thinned(entries: Sequence[Entry], most: int) -> Indices:
    irises = defaultdict(list)
    for image, entry in enumerate(entries):
        irises[entry.set, entry.iris].append(image)
    return np.array(
        [
            images[position]
            for images in irises.values()
            for position in np.linspace(0, len(images) - 1, min(len(images), most), dtype=int)
        ]
    )
