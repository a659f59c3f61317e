"""The spatial encoder: a trunk that keeps the iris's layout, and a head that makes it a template."""

import torch
from torch import Tensor, nn

from irismatch.recognition.pipeline import Encoding
from irismatch.training.networks.blocks import Adaptation, Context, Residual, convolution

STRIP_SHAPE, STRIP_PADDING = Encoding().strip_shape, Encoding().padding
"""The strips that these networks are built for."""
TEMPLATE_SHAPE = (4, STRIP_SHAPE[0] // 4, STRIP_SHAPE[1] // 2)


class SpatialEncoder(nn.Module):
    input_shape = (2, STRIP_SHAPE[0], STRIP_SHAPE[1] + 2 * STRIP_PADDING)

    def __init__(self, trunk: nn.Module, width: int, predicts_quality: bool) -> None:
        """`trunk` gives `width` channels at a quarter of the strip's rows and half of its columns."""
        super().__init__()
        self.trunk = trunk
        self.head = nn.Conv2d(width, TEMPLATE_SHAPE[0] + 1, 1)
        self.quality = (
            nn.Sequential(convolution(width, 8, kernel=1), nn.Conv2d(8, 1, 1)) if predicts_quality else None
        )

    def forward(self, strips: Tensor) -> Tensor:
        cells = self.trunk(strips)[..., STRIP_PADDING // 2 : -STRIP_PADDING // 2]
        output: Tensor = self.head(cells).float()
        texture, gate = output[:, 1:], output[:, :1]
        features = texture * (gate.sigmoid() / (texture.square().sum(dim=1, keepdim=True) + 1).sqrt())
        if self.quality is None:
            return features
        return torch.cat([features, self.quality(cells).float().sigmoid()], dim=1)


def resnet(width: int = 32, predicts_quality: bool = False) -> SpatialEncoder:
    """Without `predicts_quality` it is the network of a format-1 pack, which neither looks far nor adapts."""
    inner = width * 3 // 2
    further: list[nn.Module] = []
    adaptation: list[nn.Module] = []
    if predicts_quality:
        coarsest = Context(inner, 2 * width, Residual(2 * width), Adaptation(2 * width))
        further, adaptation = [coarsest, convolution(inner, inner)], [Adaptation(width)]
    trunk = nn.Sequential(
        convolution(2, width // 2, kernel=5, stride=2),
        convolution(width // 2, width, stride=(2, 1)),
        Residual(width),
        Context(width, inner, convolution(inner, inner), *further),
        *adaptation,
        Residual(width),
    )
    return SpatialEncoder(trunk, width, predicts_quality)
