"""The index in Milvus, shared by every replica.

One collection holds one epoch of one database. Beside the samples it has a bookmark row for each gallery,
written after them, that says how far the change log has been applied. So a collection that is lost
takes its bookmarks with it, and is filled again.
"""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from statistics import median_high
from typing import Any

import numpy as np
from grpc import RpcError
from numpy.typing import NDArray
from pymilvus import DataType, MilvusClient, MilvusException

from irismatch.errors import StorageUnavailable
from irismatch.index.interface import Changes
from irismatch.recognition import Sketcher
from irismatch.recognition.sweeps import Reach
from irismatch.settings import Settings

# A bookmark's gallery. Its id is that of the gallery that it marks: no sample has the same one.
_BOOKMARKS = 0
# Milvus takes 64 MB a call, and returns at most 16,384 results a query.
_ROWS_AT_ONCE = 2000
_MOST_RESULTS = 16_384
_SETUP_SECONDS = 120


class MilvusIndex:
    local = False

    def __init__(self, settings: Settings, sketcher: Sketcher, secret: bytes, epoch: int) -> None:
        self._address = [
            value.get_secret_value() if value else "" for value in (settings.index_url, settings.index_token)
        ]
        self._timeout = settings.database_timeout
        # By default Milvus reads a view that is seconds old, which a bookmark could be ahead of.
        self._reading = {"consistency_level": "Strong", "timeout": self._timeout}
        self._prefix = f"irismatch_{hashlib.sha256(b'collection' + secret).hexdigest()[:16]}_"
        self._epoch, self._name = epoch, f"{self._prefix}{epoch}"
        self._sketcher = sketcher
        self._rotation = keyed_rotation(secret + str(epoch).encode(), self._sketcher.size)
        self._client: MilvusClient | None = None
        self._ready = False
        self._failures, self._last_failure = 0, ""
        self._connecting, self._writing = threading.Lock(), threading.Lock()

    def lock(self, gallery: int) -> AbstractContextManager[None]:
        return self._in_turn(self._writing)

    def revisions(self) -> dict[int, int]:
        with self._connected() as client:
            return self._bookmarks(client, range(2**63))

    def revision(self, gallery: int) -> int:
        with self._connected() as client:
            rows = client.query(
                self._name, f"gallery == {_BOOKMARKS} and id == {gallery}", ["revision"], **self._reading
            )
        return int(rows[0]["revision"]) if rows else 0

    def apply(self, gallery: int, changes: Changes) -> None:
        """Replicas may overtake each other. A late one sets the bookmark back, so the log is replayed."""
        with self._connected() as client:
            for start in range(0, len(changes.added), _ROWS_AT_ONCE):
                part = slice(start, start + _ROWS_AT_ONCE)
                vectors = self._sketcher.decode(changes.codes[part]) @ self._rotation
                rows = [
                    _row(key, gallery, vector)
                    for key, vector in zip(changes.added[part], vectors, strict=True)
                ]
                client.upsert(self._name, rows, timeout=_SETUP_SECONDS)
            if changes.erased:
                client.delete(self._name, changes.erased, timeout=self._timeout)
            bookmark = _row(gallery, _BOOKMARKS, np.zeros(self._sketcher.size, np.float32), changes.revision)
            client.upsert(self._name, [bookmark], timeout=self._timeout)

    def search(self, gallery: int, queries: NDArray[np.float32], reach: Reach) -> dict[int, float]:
        with self._connected() as client:
            found = client.search(
                self._name,
                list(np.concatenate(queries) @ self._rotation),
                f"gallery == {gallery}",
                min(reach.fewest, _MOST_RESULTS),
                # Milvus Lite would otherwise send back each hit's vector.
                output_fields=["id"],
                **self._reading,
            )
        nearest: dict[int, float] = {}
        for product, sample in sorted(
            ((hit["distance"], hit["id"]) for hits in found for hit in hits), reverse=True
        ):
            nearest.setdefault(sample, product)
        return dict(islice(nearest.items(), reach.proposals))

    def drop(self, gallery: int) -> None:
        with self.lock(gallery), self._connected() as client:
            client.delete(self._name, filter=f"gallery == {gallery}", timeout=_SETUP_SECONDS)
            client.delete(self._name, [gallery], timeout=self._timeout)

    def drop_earlier_epochs(self) -> None:
        with self._connected() as client:
            for name in client.list_collections(timeout=self._timeout):
                if name.startswith(self._prefix) and int(name.removeprefix(self._prefix)) < self._epoch:
                    client.drop_collection(name, timeout=_SETUP_SECONDS)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _bookmarks(self, client: MilvusClient, ids: range) -> dict[int, int]:
        # Not by pymilvus's iterator, whose opening call has no time-out.
        among = f"gallery == {_BOOKMARKS} and id >= {ids[0]} and id <= {ids[-1]}"
        rows = client.query(self._name, among, ["revision"], limit=_MOST_RESULTS, **self._reading)
        if len(rows) < _MOST_RESULTS:
            return {row["id"]: row["revision"] for row in rows}
        middle = median_high(row["id"] for row in rows)
        below, above = range(ids.start, middle), range(middle, ids.stop)
        return self._bookmarks(client, below) | self._bookmarks(client, above)

    @contextmanager
    def _in_turn(self, lock: threading.Lock) -> Iterator[None]:
        """Those who waited through a failure share it, or each would wait for a time-out of their own."""
        failures = self._failures
        with lock:
            if self._failures != failures:
                raise StorageUnavailable(self._last_failure)
            yield

    @contextmanager
    def _connected(self) -> Iterator[MilvusClient]:
        with self._in_turn(self._connecting), self._noting_failure():
            uri, token = self._address
            self._client = self._client or MilvusClient(uri, token=token, timeout=self._timeout)
            if not self._ready:
                self._prepare(self._client)
                self._ready = True
        with self._noting_failure():
            yield self._client

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (MilvusException, RpcError) as error:
            cause = str(getattr(error, "message", None) or type(error).__name__).partition("\n")[0]
            self._ready, self._last_failure = False, f"The Milvus index cannot be used: {cause}. Try again."
            self._failures += 1
            raise StorageUnavailable(self._last_failure) from None

    def _prepare(self, client: MilvusClient) -> None:
        """Each step is checked by itself, since whoever began may have been killed after any of them."""
        if not client.has_collection(self._name, timeout=self._timeout):
            schema = client.create_schema()
            schema.add_field("id", DataType.INT64, is_primary=True)
            schema.add_field("gallery", DataType.INT64, is_partition_key=True)
            schema.add_field("revision", DataType.INT64)
            schema.add_field("vector", DataType.FLOAT_VECTOR, dim=self._sketcher.size)
            client.create_collection(
                self._name, schema=schema, consistency_level="Strong", timeout=_SETUP_SECONDS
            )
        if not client.list_indexes(self._name, timeout=self._timeout):
            # Exhaustive: nobody has measured what an approximate index would miss among irises.
            index = client.prepare_index_params()
            index.add_index("vector", index_type="FLAT", metric_type="IP")
            client.create_index(self._name, index, timeout=_SETUP_SECONDS)
        client.load_collection(self._name, timeout=_SETUP_SECONDS)


def keyed_rotation(key: bytes, size: int) -> NDArray[np.float32]:
    """A random orthogonal matrix, which keeps every inner product. All replicas must derive the same one."""
    # NumPy's generators may change between versions, and SHAKE does not.
    bits = np.frombuffer(hashlib.shake_256(b"rotation" + key).digest(8 * size * size), "<u4")
    radius, angle = (bits.reshape(2, size, size) + 0.5) / 2**32
    q, r = np.linalg.qr(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle))
    rotation: NDArray[np.float32] = (q * np.sign(np.diag(r))).astype(np.float32)
    return rotation


def _row(key: int, gallery: int, vector: NDArray[np.float32], revision: int = 0) -> dict[str, Any]:
    return {"id": key, "gallery": gallery, "revision": revision, "vector": vector}
