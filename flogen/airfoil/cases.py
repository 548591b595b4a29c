"""A database made ready for training: small tables on the device, and the fields wherever they fit."""

import logging
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from flogen.airfoil.database import Database
from flogen.airfoil.forces import find_integrator
from flogen.airfoil.model import FlowModel, Interface
from flogen.airfoil.storage import RowStore, choose_storage, chunks

log = logging.getLogger(__name__)


class Piece(NamedTuple):
    """Some rows of the database, on the device."""

    fields: Tensor
    conditions: Tensor
    shape: Tensor | None
    airfoil: Tensor


class Cases:
    """`airfoil` numbers the series from 0 without gaps, and indexes the tables that have a row a series."""

    def __init__(self, database: Database, interface: Interface, storage: str, device: torch.device) -> None:
        self.database, self.device, layout = database, device, interface.layout
        self.values_a_case = len(layout.channels) * math.prod(layout.grid)
        self.storage = choose_storage(storage, 4 * len(database) * self.values_a_case, device)
        read = partial(database.read_fields, channels=layout.channels)
        if self.storage != "device":
            log.info(f"Streaming the fields from {'the file' if self.storage == 'file' else 'host memory'}")
        for rows in chunks(np.arange(len(database)), self.values_a_case) if self.storage == "file" else ():
            read(rows)  # a NaN is reported now, not hours into the run
        self.fields = RowStore(read, len(database), self.storage, device)
        self.conditions = torch.from_numpy(database.read_conditions(layout.conditions)).float().to(device)
        self.series, airfoil = np.unique(database.series, return_inverse=True)
        self.airfoil = torch.from_numpy(airfoil).to(device)
        self._airfoil_beside_fields = self.airfoil if self.storage == "device" else self.airfoil.cpu()
        self.forces = find_integrator(interface.output_layout)
        self.meshes: RowStore | None = None

    def tabulate(self, model: FlowModel, keep_meshes: bool) -> None:
        """Compute once what depends on the airfoil alone. The model's scaling must have been fitted."""
        shapes, walls = [], []
        for series in chunks(self.series, self.values_a_case) if model.uses_mesh or self.forces else ():
            mesh = torch.from_numpy(self.database.read_mesh(series)).to(self.device)
            shapes += [model.shape(mesh)] if model.uses_mesh else []
            walls += [self.forces.wall(mesh).float()] if self.forces else []
        self.shapes = torch.cat(shapes) if shapes else None
        self.walls = torch.cat(walls) if walls else torch.empty(0)
        if keep_meshes:
            self.meshes = RowStore(self._read_meshes, len(self.series), self.storage, self.device)

    def large_arrays(self, rows: Tensor, prior_rows: Tensor) -> tuple[Tensor, ...]:
        """The targets, the priors and, if kept, the meshes: all that may have to be streamed."""
        meshes = [] if self.meshes is None else [self.meshes.take(self._airfoil_beside_fields[rows])]
        return self.fields.take(rows), self.fields.take(prior_rows), *meshes

    def shapes_of(self, airfoil: Tensor) -> Tensor | None:
        return None if self.shapes is None else self.shapes[airfoil]

    def in_pieces(self, rows: np.ndarray) -> Iterator[Piece]:
        # A network's feature maps are several times the size of the field.
        for piece in map(torch.from_numpy, chunks(rows, 4 * self.values_a_case, self.device)):
            airfoil = self.airfoil[piece]
            yield Piece(self.fields.take(piece), self.conditions[piece], self.shapes_of(airfoil), airfoil)

    def _read_meshes(self, airfoil: np.ndarray) -> np.ndarray:
        return self.database.read_mesh(self.series[airfoil])
