"""Samples in SQL: each sealed to its owner on the way in, and checked against it on the way out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, insert, select, update

from irismatch.imaging import Eye
from irismatch.recognition import Pack
from irismatch.schemas import Barred, Sample, Spectrum
from irismatch.storage.clock import tick
from irismatch.storage.database import AnyRow, Query
from irismatch.storage.encryption import Cipher, EncryptionContext
from irismatch.storage.faiss_threads import on_one_core
from irismatch.storage.galleries import GalleryRow, record_change
from irismatch.storage.state import UnlockedState
from irismatch.storage.subjects import SubjectRow, barred, check_found, id_digest, open_id
from irismatch.storage.tables import (
    codes,
    crops,
    duplicates,
    erasures,
    galleries,
    now,
    samples,
    subjects,
    templates,
)

Templates = NDArray[np.int8]


@dataclass(frozen=True)
class SampleOwner:
    """Whose a sample is."""

    sample: int
    gallery: str
    subject: str

    @classmethod
    def of(cls, row: AnyRow, cipher: Cipher) -> Self:
        """From a row of `select_owners`."""
        return cls(row.id, row.gallery, open_id(cipher, row.subject, row.sealed_id))

    def crop_context(self) -> EncryptionContext:
        return ("crop of sample", str(self.sample), self.gallery, self.subject)

    def template_context(self, template_hash: str) -> EncryptionContext:
        return ("template of sample", str(self.sample), self.gallery, self.subject, template_hash)


def select_owners() -> Query:
    columns = samples.c.id, galleries.c.name.label("gallery"), samples.c.subject, subjects.c.sealed_id
    owners = samples.join(subjects).join(galleries, galleries.c.id == samples.c.gallery)
    return select(*columns).select_from(owners).order_by(samples.c.id)


def code_context(sample: int, gallery: str, template_hash: str) -> EncryptionContext:
    # A code only proposes its sample, whose template proves the subject.
    return ("index code of sample", str(sample), gallery, template_hash)


@dataclass(frozen=True)
class NewSample:
    template: Templates
    eye: Eye | None = None
    quality: int = 100
    crop: bytes | None = None
    digest: bytes | None = None
    spectrum: Spectrum = "infrared"
    provisional: bool = False
    """Its side was inferred from the frame."""
    created_at: datetime | None = None
    """For one that was first enrolled elsewhere."""


@dataclass(frozen=True)
class AssignedSample:
    """A new sample, with the subject and the iris that it belongs to."""

    sample: NewSample
    subject: int
    subject_id: str
    iris: int = 0


@dataclass(frozen=True)
class StoredTemplate:
    sample: int
    subject: int
    subject_id: str
    iris: int
    template: Templates
    spectrum: Spectrum = "infrared"
    barred: Barred | None = None
    """Why its subject may not match."""
    paired: bool = False
    """Its subject waits in a pair of duplicates."""


_PAIRED = exists().where(
    ~duplicates.c.dismissed, (duplicates.c.first == subjects.c.id) | (duplicates.c.second == subjects.c.id)
)


def select_templates(condition: ColumnElement[bool], with_held: bool = False) -> Query:
    """A statement for `load_templates`. Build it once: building costs more than running it."""
    query = (
        select(samples.c.id, samples.c.subject, samples.c.iris, samples.c.spectrum, templates.c.data)
        .add_columns(subjects.c.sealed_id, subjects.c.suspended, subjects.c.expires_at, _PAIRED)
        .select_from(samples.join(subjects).join(templates))
        .where(condition, templates.c.template_hash == bindparam("template_hash"))
    )
    return query if with_held else query.where(~subjects.c.held)


BY_ID = select_templates(samples.c.id.in_(bindparam("ids", expanding=True)))
BY_SUBJECT = select_templates(samples.c.subject.in_(bindparam("ids", expanding=True)))
BY_NAME = select_templates(
    (subjects.c.gallery == bindparam("gallery")) & (subjects.c.digest == bindparam("digest"))
)
NEWER = select_templates((samples.c.gallery == bindparam("gallery")) & (samples.c.id > bindparam("revision")))


def load_templates(
    connection: Connection, state: UnlockedState, gallery: GalleryRow, statement: Query, **values: Any
) -> list[StoredTemplate]:
    """`values` are the statement's parameters: `ids`, `revision`, or a subject's id as `name`."""
    template_hash, shape = state.pack.template_hash, state.pack.template_shape
    if (name := values.pop("name", None)) is not None:
        values["digest"] = id_digest(state, gallery, name)
    rows = connection.execute(
        statement, {"template_hash": template_hash, "gallery": gallery.id, **values}
    ).all()
    loaded = []
    for sample, subject, iris, spectrum, sealed, sealed_id, suspended, expires_at, paired in rows:
        subject_id = open_id(state.cipher, subject, sealed_id)
        check_found(subject_id, name or subject_id)
        context = SampleOwner(sample, gallery.name, subject_id).template_context(template_hash)
        template = np.frombuffer(state.cipher.open(sealed, context), np.int8).reshape(shape)
        loaded.append(
            StoredTemplate(
                sample, subject, subject_id, iris, template, spectrum, barred(suspended, expires_at), paired
            )
        )
    return loaded


def stack(held: Sequence[StoredTemplate | NewSample]) -> Templates:
    return np.stack([each.template for each in held])


def describe(row: Any) -> Sample:
    """From a mapping of the samples table's columns."""
    return Sample.model_validate({**row, "sample_id": str(row["id"])})


def add_samples(
    connection: Connection,
    state: UnlockedState,
    gallery: GalleryRow,
    new: Sequence[AssignedSample],
    held: int = 1,
) -> list[Sample]:
    """`held` is the most samples that any of these subjects has afterwards."""
    ids, created_at = tick(connection, len(new)), now()
    owners = [
        SampleOwner(key, gallery.name, assigned.subject_id) for key, assigned in zip(ids, new, strict=True)
    ]
    rows = [
        {
            "id": key,
            "gallery": gallery.id,
            "subject": assigned.subject,
            "iris": assigned.iris,
            "eye": assigned.sample.eye,
            "quality": assigned.sample.quality,
            "digest": assigned.sample.digest,
            "spectrum": assigned.sample.spectrum,
            "provisional": assigned.sample.provisional,
            "created_at": assigned.sample.created_at or created_at,
        }
        for key, assigned in zip(ids, new, strict=True)
    ]
    connection.execute(insert(samples), rows)
    add_templates(connection, state.cipher, state.pack, owners, stack([assigned.sample for assigned in new]))
    kept = [
        {"sample": owner.sample, "data": state.cipher.seal(assigned.sample.crop, owner.crop_context())}
        for owner, assigned in zip(owners, new, strict=True)
        if assigned.sample.crop
    ]
    if kept:
        connection.execute(insert(crops), kept)
    visible = sum(row["spectrum"] == "visible" for row in rows)
    record_change(connection, gallery, ids[-1], more_samples=len(new), held=held, more_visible=visible)
    return [describe(row) for row in rows]


def add_templates(
    connection: Connection, cipher: Cipher, pack: Pack, owners: Sequence[SampleOwner], made: Templates
) -> None:
    with on_one_core():
        made_codes = pack.sketcher.codes(made)
    template_hash = pack.template_hash
    template_rows, code_rows = [], []
    for owner, template, code in zip(owners, made, made_codes, strict=True):
        key = {"sample": owner.sample, "template_hash": template_hash}
        context = code_context(owner.sample, owner.gallery, template_hash)
        template_rows.append(
            {**key, "data": cipher.seal(template.tobytes(), owner.template_context(template_hash))}
        )
        code_rows.append({**key, "data": cipher.seal(code.tobytes(), context)})
    connection.execute(insert(templates), template_rows)
    connection.execute(insert(codes), code_rows)


def remove_samples(connection: Connection, gallery: GalleryRow, condition: ColumnElement[bool]) -> None:
    """Their templates, codes and crops go with them, and the change log tells every index."""
    removed = connection.execute(
        delete(samples).where(condition).returning(samples.c.id, samples.c.spectrum)
    ).all()
    ids = tick(connection, len(removed))
    log = [
        {"id": key, "gallery": gallery.id, "sample": row.id} for key, row in zip(ids, removed, strict=True)
    ]
    connection.execute(insert(erasures), log)
    visible = sum(row.spectrum == "visible" for row in removed)
    record_change(connection, gallery, ids[-1], more_samples=-len(removed), more_visible=-visible)


def label_iris(
    connection: Connection, subject: int, iris: int, eye: Eye | None, provisional: bool = False
) -> None:
    """The samples of one iris share their side."""
    labelling = update(samples).filter_by(subject=subject, iris=iris)
    connection.execute(labelling.values(eye=eye, provisional=provisional))


def move_samples(
    connection: Connection, cipher: Cipher, gallery: GalleryRow, source: SubjectRow, target: SubjectRow
) -> None:
    """Seal a subject's samples to another subject, or to a new id. They keep their ids and index codes."""
    for sample in connection.scalars(select(samples.c.id).filter_by(subject=source.id)).all():
        old, new = (SampleOwner(sample, gallery.name, each.subject_id) for each in (source, target))
        if crop := connection.scalar(select(crops.c.data).filter_by(sample=sample)):
            data = cipher.seal(cipher.open(crop, old.crop_context()), new.crop_context())
            connection.execute(update(crops).filter_by(sample=sample).values(data=data))
        for row in connection.execute(select(templates).filter_by(sample=sample)).all():
            plain = cipher.open(row.data, old.template_context(row.template_hash))
            data = cipher.seal(plain, new.template_context(row.template_hash))
            this_row = update(templates).filter_by(sample=sample, template_hash=row.template_hash)
            connection.execute(this_row.values(data=data))
    connection.execute(update(samples).filter_by(subject=source.id).values(subject=target.id))
