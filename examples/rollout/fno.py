"""A small Fourier neural operator for one time step of a periodic field."""

import torch
from torch import nn


class Operator(nn.Module):
    def __init__(self, width=6, modes=8):
        super().__init__()
        self.lift, self.project = nn.Conv1d(1, width, 1), nn.Conv1d(width, 1, 1)
        self.spectral = nn.Parameter(0.1 * torch.randn(width, width, modes, 2))

    def forward(self, u):
        lifted = self.lift(u[:, None])
        modes = torch.fft.rfft(lifted)[..., : self.spectral.shape[2]]
        mixed = torch.einsum("bim,iom->bom", modes, torch.view_as_complex(self.spectral))
        return u + self.project(nn.functional.gelu(torch.fft.irfft(mixed, u.shape[-1]) + lifted))[:, 0]


class Conservative(Operator):
    """The same weights, with the mean of the input put back."""

    def forward(self, u):
        after = super().forward(u)
        return after + (u - after).mean(-1, keepdim=True)
