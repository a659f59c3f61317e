"""A model pack: one ZIP file with everything that turns images into decisions, and nothing executable."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from irismatch.errors import InvalidPack
from irismatch.recognition.calibration import Calibration
from irismatch.recognition.pipeline import Pipeline
from irismatch.recognition.quality import QualityLimits
from irismatch.recognition.sketches import Sketcher

Architecture = Literal["resnet", "ocanet"]

_TEMPLATE_PARTS = ("detector.onnx", "refiner.onnx", "encoder.onnx", "sketcher.npz")
_LARGEST = 512 * 2**20
_BUNDLED = files("irismatch.models")
_ALIASES = {"default": "synthetic"}


class Manifest(BaseModel):
    format: Literal[1, 2] = 2
    """Format 1 has no `pipeline` and no `quality_limits`."""
    name: str = Field(pattern=r"^[\w.-]+$", max_length=48)
    """With the length in it, the pattern would take 20 ms to compile."""
    architecture: Architecture
    template_shape: tuple[int, int, int]
    pipeline: Pipeline = Pipeline()
    quality_limits: QualityLimits = QualityLimits()
    terms: str
    options: dict[str, Any] = {}
    """What the trainer was asked for."""


class Pack:
    def __init__(self, data: bytes) -> None:
        self.data = data
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _LARGEST:
                    raise ValueError("it unpacks to more than 512 MB")
                self.parts: Mapping[str, bytes] = {name: archive.read(name) for name in archive.namelist()}
            self.manifest = Manifest.model_validate_json(self.parts["manifest.json"])
            self.calibration = Calibration.model_validate_json(self.parts["calibration.json"])
            self.card = self.parts["card.md"].decode()
            self.template_hash = _template_hash(self.parts, self.manifest.pipeline)
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, NotImplementedError, EOFError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
            raise InvalidPack(f"This is not a whole model pack of a format known here: {cause}") from error
        self.name, self.terms = self.manifest.name, self.manifest.terms
        self.template_shape, self.pipeline = self.manifest.template_shape, self.manifest.pipeline
        self.model = f"{self.name}@{self.template_hash[:12]}"

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes]) -> Self:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, part in sorted(parts.items()):
                archive.writestr(zipfile.ZipInfo(name), part)
        return cls(buffer.getvalue())

    @classmethod
    def load(cls, name_or_path: str | Path = "default") -> Self:
        if str(name_or_path) in bundled_packs():
            name = _ALIASES.get(str(name_or_path), name_or_path)
            return cls((_BUNDLED / f"{name}.pack").read_bytes())
        try:
            return cls(Path(name_or_path).read_bytes())
        except OSError as error:
            names = ", ".join(bundled_packs())
            raise InvalidPack(
                f"Cannot read {name_or_path}: {error.strerror}. Bundled packs: {names}."
            ) from error

    def save(self, path: Path) -> None:
        partial = path.with_name(f"{path.name}.partial")
        partial.write_bytes(self.data)
        partial.replace(path)

    def with_calibration(self, calibration: Calibration) -> Self:
        return self.from_parts({**self.parts, "calibration.json": calibration.model_dump_json().encode()})

    def arrays(self, part: str) -> dict[str, NDArray[Any]]:
        try:
            return dict(np.load(io.BytesIO(self.parts[part]), allow_pickle=False))
        except (KeyError, ValueError, zipfile.BadZipFile) as error:
            raise InvalidPack(f"The pack's {part} is missing or damaged.") from error

    @cached_property
    def sketcher(self) -> Sketcher:
        return Sketcher(**self.arrays("sketcher.npz"))


def bundled_packs() -> list[str]:
    stored = [item.name.removesuffix(".pack") for item in _BUNDLED.iterdir() if item.name.endswith(".pack")]
    return sorted([*stored, *_ALIASES])


def _template_hash(parts: Mapping[str, bytes], pipeline: Pipeline) -> str:
    # Fields at their defaults stay out, so that a field added later changes no stored pack's hash.
    fields = pipeline.model_dump(exclude_defaults=True)
    hashed = [parts[name] for name in _TEMPLATE_PARTS]
    hashed += [json.dumps(field, sort_keys=True).encode() for field in sorted(fields.items())]
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in hashed)).hexdigest()
