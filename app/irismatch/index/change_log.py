"""Keeping an index up to date with each gallery's change log."""

import numpy as np
from sqlalchemy import bindparam, select

from irismatch.index.interface import Changes
from irismatch.index.state import ActiveState
from irismatch.recognition.sweeps import FEWEST_FOR_A_QUERY
from irismatch.storage.database import Database
from irismatch.storage.galleries import GalleryRow, all_galleries
from irismatch.storage.samples import code_context
from irismatch.storage.tables import codes, erasures, samples

_BATCH = 10_000
_ADDED = (
    select(samples.c.id, codes.c.data)
    .join_from(samples, codes)
    .where(
        samples.c.gallery == bindparam("gallery"),
        samples.c.id.between(bindparam("first"), bindparam("last")),
        codes.c.template_hash == bindparam("template_hash"),
    )
    .order_by(samples.c.id)
    .limit(_BATCH)
)
_ERASED = select(erasures.c.sample).where(
    erasures.c.gallery == bindparam("gallery"), erasures.c.id.between(bindparam("first"), bindparam("last"))
)


def is_indexed(active: ActiveState, gallery: GalleryRow) -> bool:
    return not active.index.local or gallery.samples > FEWEST_FOR_A_QUERY


def catch_up(database: Database, active: ActiveState, gallery: GalleryRow) -> int:
    """Apply the gallery's change log to the index. Returns the revision that the index has reached."""
    revision = active.index.revision(gallery.id)
    if revision >= gallery.revision:
        return revision
    with active.index.lock(gallery.id):
        revision = active.index.revision(gallery.id)
        while revision < gallery.revision:
            changes = _changes_after(database, active, gallery, revision)
            active.index.apply(gallery.id, changes)
            revision = changes.revision
    return revision


def tidy_index(database: Database, active: ActiveState) -> None:
    """Bring every gallery's index up to date, and drop those of erased galleries."""
    # In this order, so that a gallery made in between is not taken for an erased one.
    held = active.index.revisions()
    with database.read() as connection:
        galleries = all_galleries(connection)
    for erased in held.keys() - {gallery.id for gallery in galleries}:
        active.index.drop(erased)
    for gallery in galleries:
        if (gallery.id in held or is_indexed(active, gallery)) and held.get(gallery.id, 0) < gallery.revision:
            catch_up(database, active, gallery)


def _changes_after(database: Database, active: ActiveState, gallery: GalleryRow, revision: int) -> Changes:
    template_hash = active.pack.template_hash
    span = {"gallery": gallery.id, "first": revision + 1, "last": gallery.revision}
    with database.read() as connection:
        rows = connection.execute(_ADDED, {**span, "template_hash": template_hash}).all()
        if len(rows) == _BATCH:
            span["last"] = rows[-1].id
        erased = list(connection.scalars(_ERASED, span))
    plain = b"".join(
        active.cipher.open(code, code_context(key, gallery.name, template_hash)) for key, code in rows
    )
    opened = np.frombuffer(plain, np.uint8).reshape(len(rows), -1) if rows else np.empty((0, 0), np.uint8)
    return Changes(span["last"], [key for key, _ in rows], opened, erased)
