"""From probes to the subjects that they resemble most."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product

import numpy as np

from irismatch.index.change_log import catch_up, is_indexed
from irismatch.index.state import ActiveState
from irismatch.recognition import compare_templates
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.scoring import Spectra
from irismatch.recognition.sweeps import EVERY_POSE, Sweep
from irismatch.storage.database import Database
from irismatch.storage.galleries import GalleryRow
from irismatch.storage.samples import (
    BY_ID,
    BY_SUBJECT,
    NEWER,
    StoredTemplate,
    Templates,
    load_templates,
    stack,
)


@dataclass(frozen=True)
class Hit:
    """A subject's best sample for one probe."""

    subject: int
    subject_id: str
    score: float


def shortlist(
    database: Database,
    active: ActiveState,
    gallery: GalleryRow,
    probes: Spectra,
    subjects: int = 1,
    sweeps: Sequence[Sweep] = EVERY_POSE,
) -> list[StoredTemplate]:
    """The samples worth scoring exactly, to find the best `subjects` subjects for `prepare`d probes."""
    if not is_indexed(active, gallery):
        with database.read() as connection:
            return load_templates(connection, active, gallery, NEWER, revision=0)
    revision, sketcher = catch_up(database, active, gallery), active.pack.sketcher
    proposed: list[tuple[list[int], int]] = []
    for probe, sweep in product(probes.probes(), sweeps):
        reach = sketcher.reach(sweep, gallery.samples, subjects, gallery.most_samples)
        nearest = active.index.search(gallery.id, sketcher.queries(probe, sweep), reach)
        proposed.append((list(nearest), reach.places_among(nearest.values())))
    # The index only proposes. Scoring from SQL keeps an erased subject out of every answer.
    with database.read() as connection:
        found: list[StoredTemplate] = []
        asked: set[int] = set()
        spare = 0
        while ids := {sample for best, places in proposed for sample in best[: places + spare]} - asked:
            found += load_templates(connection, active, gallery, BY_ID, ids=sorted(ids))
            asked |= ids
            # One subject's samples take one place, or they would crowd out a second match.
            # Those that are not in SQL any more take none.
            most = max(Counter(each.subject for each in found).values(), default=1)
            spare = most - 1 + len(asked) - len(found)
        if len(found) < len(asked):
            # A sample may have been replaced just now, by one that the index has not seen.
            found += load_templates(connection, active, gallery, NEWER, revision=revision)
    return found


def best_subjects(
    probes: Templates, stored: Sequence[StoredTemplate], count: int | None = None
) -> list[list[Hit]]:
    """For each probe, the first `count` subjects by their best sample."""
    if not stored:
        return [[] for _ in probes]
    return [rank(scores, stored, count) for scores in compare_templates(probes, stack(stored))]


def rank(scores: Floats, stored: Sequence[StoredTemplate], count: int | None = None) -> list[Hit]:
    hits: dict[int, Hit] = {}
    for position in np.argsort(-scores).tolist():
        each = stored[position]
        hits.setdefault(each.subject, Hit(each.subject, each.subject_id, float(scores[position])))
        if len(hits) == count:
            break
    return list(hits.values())


def load_subjects(
    database: Database, active: ActiveState, gallery: GalleryRow, subjects: Sequence[int]
) -> list[list[StoredTemplate]]:
    """Every template of each of these subjects that still exists."""
    with database.read() as connection:
        stored = load_templates(connection, active, gallery, BY_SUBJECT, ids=subjects)
    stored.sort(key=lambda each: each.subject)
    return [list(held) for _, held in groupby(stored, lambda each: each.subject)]
