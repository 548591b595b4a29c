"""The baseline: the same networks from torch's own layers, trained the way floGen trains."""

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

BATCH, LATENT = 16, 12


class Interpolate(nn.Module):
    def __init__(self, **target) -> None:
        super().__init__()
        self.target = target

    def forward(self, features):
        return F.interpolate(features, mode="linear" if features.ndim == 3 else "bilinear", **self.target)


class PlainBlock(nn.Module):
    def __init__(self, before: int, after: int, resize: str | None = None) -> None:
        super().__init__()

        def entry():
            layers = [Interpolate(scale_factor=2)] if resize == "up" else []
            return [*layers, nn.Conv2d(before, after, 3, 1 + (resize == "down"), 1, bias=False), nn.BatchNorm2d(after)]

        second = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.main = nn.Sequential(*entry(), nn.LeakyReLU(), second, nn.BatchNorm2d(after))
        self.shortcut = nn.Sequential(*entry() if resize else [])

    def forward(self, features):
        return F.leaky_relu(self.main(features) + self.shortcut(features))


class PlainNetwork(nn.Module):
    """The same layers as flogen builds for a workload, written the ordinary way with torch's own."""

    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.Sequential(), nn.Sequential()
        if len(shape) == 2:
            for before, after in [(shape[0], 64), (64, 128), (128, 256)]:
                convolution = nn.Conv1d(before, after, 3, 2, 1, bias=False)
                self.encoder.extend([convolution, nn.BatchNorm1d(after), nn.LeakyReLU(), nn.AvgPool1d(3, 2)])
            for before, after, size in [(256, 512, 24), (512, 256, 100), (256, 128, 401)]:
                convolution = nn.Conv1d(before, after, 3, 1, 1, bias=False)
                self.decoder.extend([Interpolate(size=size), convolution, nn.BatchNorm1d(after), nn.LeakyReLU()])
            self.decoder.append(nn.Conv1d(128, outputs, 3, 1, 1))
        else:
            widths = [shape[0], 16, 32, 64, 128, 256]
            for level in range(5):
                self.encoder.extend(
                    [PlainBlock(*widths[level : level + 2], "down"), PlainBlock(*[widths[level + 1]] * 2)]
                )
            for level in range(5, 1, -1):
                self.decoder.extend(
                    [PlainBlock(widths[level], widths[level - 1], "up"), PlainBlock(*[widths[level - 1]] * 2)]
                )
            self.decoder.extend([Interpolate(size=shape[1:]), nn.Conv2d(16, outputs, 3, 1, 1)])
        self.bottleneck = self.encoder(torch.zeros(2, *shape)).shape[1:]
        self.to_latent = nn.Linear(self.bottleneck.numel(), LATENT - 1)
        self.from_latent = nn.Linear(LATENT, self.bottleneck.numel())

    def forward(self, prior, code):
        latent = torch.cat([self.to_latent(self.encoder(prior).flatten(1)), code], 1)
        return self.decoder(self.from_latent(latent).view(-1, *self.bottleneck))


class PlainUnet(nn.Module):
    """A U-Net of the kind with which floGen reaches its best error on the 144-point surface data."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(nn.Conv1d(before, after, 3, 2, 1), nn.LeakyReLU(), *[nn.AvgPool1d(3, 2)] * (after < 256))
            for before, after in [(2, 64), (64, 128), (128, 256)]
        )
        self.up = nn.ModuleList(
            nn.Sequential(Interpolate(size=size), nn.Conv1d(before, after, 3, 1, 1), nn.LeakyReLU())
            for before, after, size in [(512, 128, 8), (256, 64, 35), (128, 64, 144)]
        )
        self.up.append(nn.Conv1d(66, 2, 3, 1, 1))
        self.to_latent, self.from_latent = nn.Linear(1024, LATENT - 1), nn.Linear(LATENT, 1024)

    def forward(self, prior, code):
        maps = [prior]
        for block in self.down:
            maps.append(block(maps[-1]))
        features = self.from_latent(torch.cat([self.to_latent(maps[-1].flatten(1)), code], 1)).view_as(maps[-1])
        for block in self.up:
            features = block(torch.cat([features, maps.pop()], 1))
        return features


class PlainLoop:
    """float32, F.interpolate, a DataLoader over host arrays, default Adam, and .item() at every step."""

    def __init__(
        self, network: nn.Module, shape: tuple[int, ...], outputs: int, cases: int, device: torch.device
    ) -> None:
        self.network, self.device = network.to(device), device
        self.optimizer = torch.optim.Adam(self.network.parameters())
        data = TensorDataset(torch.rand(cases, *shape), torch.rand(cases, 1), torch.rand(cases, outputs, *shape[1:]))
        self.loader = DataLoader(data, BATCH, shuffle=True, drop_last=True)

    @torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=True)  # flogen turns torch's TF32 off
    def epoch(self) -> None:
        for batch in self.loader:
            prior, code, target = (tensor.to(self.device) for tensor in batch)
            self.optimizer.zero_grad()
            loss = F.mse_loss(prior[:, : target.shape[1]] + self.network(prior, code), target)
            loss.backward()
            self.optimizer.step()
            loss.item()
