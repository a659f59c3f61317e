"""From images to a calibrated, checked pack."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import torch

from irismatch.errors import TooLittleData
from irismatch.evaluation.conditions import CALIBRATED
from irismatch.evaluation.recalibration import recalibrate
from irismatch.evaluation.strangers import MANY_SUBJECTS, Strangers
from irismatch.recognition import Calibration, Device, Pack, Recognizer, fit_calibration
from irismatch.recognition.calibration import FEWEST_PAIRS
from irismatch.recognition.encoding import Encoder
from irismatch.recognition.normalization import unwrap
from irismatch.recognition.pack import Manifest
from irismatch.recognition.pipeline import Encoding, Pipeline, Refining
from irismatch.recognition.quality import PREDICTED_LIMITS
from irismatch.recognition.runtime import Network
from irismatch.recognition.templates import Template
from irismatch.training.card import write_card
from irismatch.training.data import Data
from irismatch.training.encoder import IRISES_IN_BATCH, EncoderTask
from irismatch.training.examples import generated_scenes
from irismatch.training.export import archive, load_weights, network_parts
from irismatch.training.loop import Schedule, fit
from irismatch.training.networks.encoder import resnet
from irismatch.training.networks.ocanet import ocanet
from irismatch.training.networks.segmenter import Detector, Refiner
from irismatch.training.options import Options
from irismatch.training.segmenter import DetectorTask, RefinerTask
from irismatch.training.sketcher import fit_sketcher
from irismatch.training.verdict import Standing

_ENCODERS = {"resnet": resnet, "ocanet": ocanet}
_SEGMENTER = {"detector": (Detector, DetectorTask), "refiner": (Refiner, RefinerTask)}
_SKETCHED_TEMPLATES = 2000
_REAL_SPREAD = 1.1
"""With an encoder that saw no real eye, real strangers needed a threshold up to 1.05 times as high as
generated ones did, at FMR 1e-3."""


class Trainer:
    def __init__(
        self, current: Recognizer, data: Data, options: Options, out: Path, device: Device = "auto"
    ) -> None:
        self._current, self._data, self._options, self._out = current, data, options, out
        self._base, self._device = current.pack, device
        self._pipeline = _pipeline_for(self._base.pipeline, options)
        # A checkpoint belongs to one request, so that a changed one starts afresh.
        run = repr((options, self._base.model, [example.identity for example in data.real]))
        self.checkpoints = out.with_name(
            f"{out.name}.{hashlib.sha256(run.encode()).hexdigest()[:8]}.checkpoints"
        )

    def run(self) -> tuple[Standing, Standing]:
        """Write the pack, and return how the current one and the new one do on the held-out subjects."""
        self.checkpoints.mkdir(exist_ok=True)
        pack = self._assembled(self._segmenter() | self._encoder())
        pack = pack.with_calibration(self._calibration(pack))
        new = Standing.measure(self._recognizer(pack), self._data.validation)
        card = write_card(pack, self._base, self._data, new.evaluation)
        Pack.from_parts({**pack.parts, "card.md": card.encode()}).save(self._out)
        shutil.rmtree(self.checkpoints)
        return Standing.measure(self._current, self._data.validation), new

    def _recognizer(self, pack: Pack) -> Recognizer:
        return Recognizer(pack, "cpu" if self._current.device == "cpu" else "auto")

    def _segmenter(self) -> dict[str, bytes]:
        options = self._options
        if not options.segmenter_steps:
            return {
                name: part for name, part in self._base.parts.items() if name.partition(".")[0] in _SEGMENTER
            }
        scenes = generated_scenes(range(options.generated), captures=2)
        pools = [pool for pool in (scenes, self._data.real) if pool]
        schedule = Schedule(
            options.segmenter_steps, 5e-3 if options.from_scratch else 1e-3, seed=options.seed
        )
        parts: dict[str, bytes] = {}
        for name, (build, task_for) in _SEGMENTER.items():
            torch.manual_seed(options.seed)
            network = build()
            if not options.from_scratch:
                load_weights(network, self._base, name)
            task = task_for(network, pools, self._pipeline)
            fit(f"Training the {name}", task, task.draw, schedule, self.checkpoints / name, self._device)
            parts |= network_parts(name, network)
        return parts

    def _encoder(self) -> dict[str, bytes]:
        options, data = self._options, self._data
        torch.manual_seed(options.seed)
        network = _ENCODERS[options.architecture](predicts_quality=self._pipeline.encoding.predicts_quality)
        if not options.from_scratch:
            load_weights(network, self._base, "encoder")
        task = EncoderTask(network, data.real + data.generated, self._pipeline.encoding, options.loss)
        steps = options.encoder_steps(len(data.real or data.generated) / (2 * IRISES_IN_BATCH))
        schedule = Schedule(steps, options.encoder_learning_rate, seed=options.seed)
        fit("Training the encoder", task, task.draw, schedule, self.checkpoints / "encoder", self._device)
        return network_parts("encoder", network)

    def _assembled(self, parts: dict[str, bytes]) -> Pack:
        """A pack that makes the right templates, but still has the current pack's calibration and card."""
        templates = self._generated_templates(Network(parts["encoder.onnx"]))
        manifest = Manifest(
            name=self._options.name,
            architecture=self._options.architecture,
            template_shape=templates.shape[1:],
            pipeline=self._pipeline,
            quality_limits=PREDICTED_LIMITS
            if self._options.from_scratch
            else self._base.manifest.quality_limits,
            terms=self._options.terms or self._terms(),
            options=self._options.model_dump(exclude={"name", "terms"}),
        )
        made = {
            "sketcher.npz": archive(fit_sketcher(templates)),
            "manifest.json": manifest.model_dump_json().encode(),
        }
        return Pack.from_parts({**self._base.parts, **parts, **made})

    def _generated_templates(self, network: Network) -> Template:
        examples = self._data.generated[:: max(len(self._data.generated) // _SKETCHED_TEMPLATES, 1)]
        settings = self._pipeline.encoding
        strips = (unwrap(example.image, example.boundaries, settings.strip_shape) for example in examples)
        return np.stack([Encoder(network, settings).encode(strip).probe[0] for strip in strips])

    def _calibration(self, pack: Pack) -> Calibration:
        strangers = Strangers.compare(self._recognizer(pack), self._data.validation, CALIBRATED)
        spread, source = 1.0, "held-out subjects"
        if not self._data.real:
            spread, source = (
                _REAL_SPREAD,
                f"generated irises, their scores raised by a factor of {_REAL_SPREAD}",
            )
        # A few subjects cannot vouch for a threshold below the current pack's, which needs no raising.
        floor = None if strangers.subjects >= MANY_SUBJECTS else _scaled(self._base.calibration, 1 / spread)
        try:
            return _scaled(recalibrate(strangers, floor, source), spread)
        except TooLittleData:
            # Nothing shows what a stranger scores, so nobody may match.
            return fit_calibration(
                [1.0] * FEWEST_PAIRS, fitted_on="nothing: the pack refuses too many images"
            )

    def _terms(self) -> str:
        inherits = not (self._options.from_scratch and self._options.segmenter_steps) or self._data.real
        inherited = (
            f"Builds on {self._base.model}: {self._base.terms}"
            if inherits
            else "Trained on generated eyes only."
        )
        return f"Trained on its maker's own images. {inherited}" if self._data.real else inherited


def _scaled(calibration: Calibration, factor: float) -> Calibration:
    return calibration.model_copy(update={"scores": tuple(factor * score for score in calibration.scores)})


def _pipeline_for(base: Pipeline, options: Options) -> Pipeline:
    """A network that is fine-tuned is fed as it always was. A new one learns eyes any way up."""
    if not options.from_scratch:
        return base
    encoding = Encoding(upright=False, symmetric=True, predicts_quality=True)
    if options.segmenter_steps:
        return Pipeline(refining=Refining(upright=False, settled=0.05), encoding=encoding)
    return base.model_copy(update={"encoding": encoding})
