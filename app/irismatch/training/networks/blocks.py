"""Layers that several networks share."""

from torch import Tensor, nn


def convolution(
    inputs: int, outputs: int, kernel: int = 3, stride: int | tuple[int, int] = 1, relu: bool = True
) -> nn.Sequential:
    layers = [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)]
    return nn.Sequential(*layers, *([nn.ReLU(inplace=True)] if relu else []))


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            convolution(channels, channels), convolution(channels, channels, relu=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = x + self.branch(x)
        return y.relu()


class Adaptation(nn.Module):
    """Weights the channels by their means over the whole input, which tell its noise and blur."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gains = nn.Sequential(
            nn.Conv2d(channels, channels, 1), nn.ReLU(), nn.Conv2d(channels, channels, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = x * (2 * self.gains(x.mean(dim=(2, 3), keepdim=True)).sigmoid())
        return y


class Context(nn.Module):
    """Adds what `inner` sees at half the resolution: one level of a U-Net."""

    def __init__(self, channels: int, inner_channels: int, *inner: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            convolution(channels, inner_channels, stride=2),
            *inner,
            convolution(inner_channels, channels, kernel=1, relu=False),
            nn.Upsample(scale_factor=2),
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = x + self.branch(x)
        return y.relu()
