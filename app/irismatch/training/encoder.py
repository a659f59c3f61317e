"""What the encoder is shown, and the loss that it lowers."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from irismatch.recognition.normalization import encoder_input
from irismatch.recognition.pipeline import Encoding
from irismatch.recognition.scoring import MAX_ROLL, UPRIGHT, Spectra, roll_scores
from irismatch.recognition.templates import mirror, without_ring_means
from irismatch.training.examples import GENERATED, Example
from irismatch.training.loop import Batch
from irismatch.training.losses import Centres, Loss
from irismatch.training.networks.encoder import TEMPLATE_SHAPE, SpatialEncoder
from irismatch.training.strips import blank_strip, decoy_strips, varied_strip

IRISES_IN_BATCH = 16
_IRISES_OF_A_CAMERA = 4
"""With one camera to a batch, batch normalisation would remove its artefacts, which it cannot in service."""
_REFERENCE_HARSHNESS, _PROBE_HARSHNESS = 0.1, 0.8
_ROLLS = list(range(-MAX_ROLL, MAX_ROLL + 1))
_OTHER_CENTRES = 96
_GENERATED_SHARE = 0.25

_SCALE, _MARGIN, _LAMBDA = 20, 0.3, 0.5
_CLASS_WEIGHT, _PAIR_WEIGHT, _TRUST_WEIGHT, _QUALITY_WEIGHT = 0.1, 2.5, 2.0, 4.0
_DEVIATION = 0.017
"""What strangers' scores should spread by at each roll, through any camera."""
_ENOUGH_DEVIATIONS = 10
_MEAN_ENERGY = 0.36


class EncoderTask(nn.Module):
    def __init__(
        self, network: SpatialEncoder, examples: Sequence[Example], settings: Encoding, loss: Loss = "tcenter"
    ) -> None:
        super().__init__()
        grouped: dict[tuple[str, str], list[Example]] = defaultdict(list)
        for example in examples:
            grouped[example.sensor, example.identity].append(example)
        self._irises = [captures for captures in grouped.values() if len(captures) > 1]
        self._shares = _shares(self._irises)
        self._decoys = decoy_strips(min(len(examples), 1500))
        self.network, self._settings = network, settings
        self.centres = Centres(len(self._irises), int(np.prod(TEMPLATE_SHAPE)), loss)

    def draw(self, rng: np.random.Generator) -> Batch:
        """A reference and a spoilt probe of each of some irises, then two strips that show no pattern."""
        count = min(IRISES_IN_BATCH, len(self._irises))
        chosen = rng.choice(len(self._irises), count, replace=False, p=self._shares)
        # Irises in the same light share a camera, and so a room.
        chosen = np.array(sorted(chosen, key=lambda number: self._irises[number][0].bare))
        cameras = rng.integers(1 << 48, size=(count, 2))[np.arange(count) // _IRISES_OF_A_CAMERA]
        mirrored = rng.random((count, 2)) < 0.5 * self._settings.symmetric
        # A strip's ends lie under the upper lid only while the eye is upright.
        turns = rng.integers(TEMPLATE_SHAPE[2], size=2 * count) * (not self._settings.upright)
        strips = []
        for number, pair, flips in zip(chosen, cameras.tolist(), mirrored, strict=True):
            captures = self._irises[number]
            views = zip(
                rng.choice(len(captures), 2, replace=False),
                pair,
                (_REFERENCE_HARSHNESS, _PROBE_HARSHNESS),
                flips,
                strict=True,
            )
            for capture, camera, harshness, flip in views:
                strips.append(
                    varied_strip(rng, captures[capture], camera, harshness)[:, :: -1 if flip else 1]
                )
        strips = [np.roll(strip, 2 * turn, axis=1) for strip, turn in zip(strips, turns, strict=True)]
        strips += [self._decoys[rng.integers(len(self._decoys))], blank_strip(rng, captures[0])]
        return (
            np.stack([encoder_input(strip, self._settings) for strip in strips]),
            turns,
            mirrored.ravel(),
            cameras.ravel(),
            chosen.repeat(2),
            np.setdiff1d(rng.integers(len(self._irises), size=_OTHER_CENTRES), chosen),
        )

    def forward(
        self, strips: Tensor, turns: Tensor, mirrored: Tensor, cameras: Tensor, labels: Tensor, others: Tensor
    ) -> Tensor:
        output = self.network(strips).contiguous()
        with torch.autocast(output.device.type, enabled=False):
            features = features_in(output)
            irises, decoys = _turned(features[:-2], -turns), features[-2:]
            irises = torch.where(mirrored[:, None, None, None], mirror(irises, torch), irises)
            scores = served_scores(irises)
            mated = scores[UPRIGHT, ::2, 1::2].diagonal(dim1=1, dim2=2).amax(dim=0)
            loss = (
                _CLASS_WEIGHT * self._class_loss(irises, labels, others)
                + _PAIR_WEIGHT * (_mated_loss(mated) + _stranger_loss(scores, labels, cameras))
                + _TRUST_WEIGHT * _trust_loss(irises, decoys)
            )
            if self._settings.predicts_quality:
                loss += _QUALITY_WEIGHT * _quality_loss(output[:, -1].mean(dim=(1, 2)), mated.detach())
            return loss

    def _class_loss(self, irises: Tensor, labels: Tensor, others: Tensor) -> Tensor:
        """Softmax, with the centres as its weights, plus the centre loss, at each sample's best roll."""
        with torch.no_grad():
            # An iris met for the first time has no centre yet, so its first capture stands in.
            own = self.centres.centres[labels].view_as(irises) + 1e-6 * irises[::2].repeat_interleave(
                2, dim=0
            )
            fit = torch.fft.irfft((torch.fft.rfft(own) * torch.fft.rfft(irises).conj()).sum(dim=(1, 2)))
            best = fit[:, _ROLLS].argmax(dim=1) - MAX_ROLL
            weights = F.normalize(self.centres.centres[torch.cat([labels[::2], others])])
        aligned = _turned(irises, best).flatten(1)
        target = torch.arange(len(irises), device=irises.device) // 2
        cosines = F.normalize(aligned) @ weights.T - _MARGIN * F.one_hot(target, len(weights))
        loss: Tensor = F.cross_entropy(_SCALE * cosines, target) + _LAMBDA * self.centres(aligned, labels)
        return loss


def features_in(output: Tensor) -> Tensor:
    """The templates that serving makes of an encoder's output, before it rounds them."""
    features: Tensor = without_ring_means(output[:, : TEMPLATE_SHAPE[0]])
    return features


def served_scores(features: Tensor) -> Tensor:
    """The served scores between all of `features` [rolls, probes, references], with gradients."""
    spectra = Spectra.of(features, torch)
    scores: Tensor = roll_scores(spectra, spectra, torch)
    return scores


def _turned(irises: Tensor, cells: Tensor) -> Tensor:
    angles = torch.arange(irises.shape[-1], device=irises.device)
    return irises.take_along_dim(((angles - cells[:, None]) % len(angles))[:, None, None], dim=-1)


def _mated_loss(mated: Tensor) -> Tensor:
    """Mates should stand many of the strangers' deviations above zero, as a search of millions needs."""
    return F.softplus((_ENOUGH_DEVIATIONS - mated / _DEVIATION) / 2.5).mean()


def _stranger_loss(scores: Tensor, labels: Tensor, cameras: Tensor) -> Tensor:
    """One threshold must serve every camera, so the deviation is fixed, and not measured in the batch."""
    strangers = labels[:, None] != labels
    upright = scores[UPRIGHT] / _DEVIATION
    # False matches grow exponentially with what an artefact adds, even if it adds that at one roll only.
    alike, others = (
        (2 * upright[:, pairs]).exp().mean().log()
        for pairs in (strangers & (cameras[:, None] == cameras), strangers)
    )
    return 0.42 * alike + 0.08 * others


def _trust_loss(irises: Tensor, decoys: Tensor) -> Tensor:
    """The score hardly depends on the vectors' lengths. This holds them to one scale, and decoys' to zero."""
    energy, decoy_energy = (cells.square().sum(dim=1).mean() for cells in (irises, decoys))
    return (energy / _MEAN_ENERGY).log().square() + decoy_energy


def _quality_loss(predicted: Tensor, mated: Tensor) -> Tensor:
    """A pair scores about what its worse capture allows. Errors among low scores count most."""
    # Any nearer to zero, the power below would overflow.
    pairs = predicted[:-2].view(-1, 2) + 0.003
    worse = (pairs.pow(-6).mean(dim=1)).pow(-1 / 6)
    return (
        F.smooth_l1_loss(worse.sqrt(), mated.clamp(min=0.01).sqrt(), beta=0.1) + 0.2 * predicted[-2:].mean()
    )


def _shares(irises: Sequence[Sequence[Example]]) -> NDArray[np.float64]:
    """How often to draw each iris: more for more captures, and generated ones a fixed share of the time."""
    generated = np.array([captures[0].sensor == GENERATED for captures in irises])
    shares = np.sqrt([len(captures) for captures in irises])
    if generated.any() and not generated.all():
        shares[generated] *= (
            _GENERATED_SHARE / (1 - _GENERATED_SHARE) * shares[~generated].sum() / shares[generated].sum()
        )
    return np.asarray(shares / shares.sum())
