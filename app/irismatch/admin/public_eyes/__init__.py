"""The four generated eyes that version 0.1 gave to everyone. An enrolled one is a public credential."""

from importlib.resources import files

import numpy as np

from irismatch.gallery import search, thresholds
from irismatch.imaging import decode
from irismatch.index.faiss import FaissIndex
from irismatch.index.state import ActiveState
from irismatch.recognition.scoring import prepare
from irismatch.storage.database import Database
from irismatch.storage.galleries import all_galleries
from irismatch.storage.state import UnlockedState


def public_eyes() -> list[bytes]:
    return [(files(__name__) / f"{number}.png").read_bytes() for number in range(1, 5)]


def find_public_eyes(database: Database, state: UnlockedState) -> list[tuple[str, str]]:
    """The gallery and id of each subject whom one of them would be identified as. It writes nothing."""
    active = ActiveState(
        state.row, state.cipher, state.secret, state.recognizer, FaissIndex(state.pack.sketcher)
    )
    probes = np.stack([state.recognizer.extract(decode(eye)[0]).template for eye in public_eyes()])
    with database.read() as connection:
        galleries = all_galleries(connection)
    found = set()
    for gallery in galleries:
        threshold = thresholds.to_identify(state.pack, gallery).value
        stored = search.shortlist(database, active, gallery, prepare(probes))
        for ranking in search.best_subjects(probes, stored):
            found |= {(gallery.name, hit.subject_id) for hit in ranking if hit.score >= threshold}
        active.index.drop(gallery.id)
    return sorted(found)
