"""Bringing a case to the layout of a database or of a checkpoint."""

from dataclasses import replace

import numpy as np

from flogen.airfoil.layout import Layout, midpoints, show_size
from flogen.errors import require
from flogen.importing.flow import Flow
from flogen.importing.loads import extract_surface
from flogen.importing.resampling import resample, spaced_alike, stations_of
from flogen.importing.wall import signed_area

_SAME_POINT = 1e-5
_SAME_SHAPE = 3e-3
"""In chords: what interpolation may move a coarse profile by."""


class Conformer:
    """Fits flows to `layout`, which messages call `owner`'s, and sees that each series keeps one mesh."""

    def __init__(self, layout: Layout, owner: str) -> None:
        self.layout, self.owner = layout, owner
        self.is_field = len(layout.grid) == 2
        last = (layout.nodes or layout.grid)[0] - 1
        self.wall = (
            int(layout.attributes.get("wall_start", 0)),
            int(layout.attributes.get("wall_stop", last)),
        )
        outline = np.array(layout.outline or [[], []])[:, self.wall[0] : self.wall[1] + 1]
        self.is_reversed = signed_area(outline) > 0
        self.outline = outline[:, ::-1] if self.is_reversed else outline
        self.stations = None if self.is_field or not outline.size else stations_of(self.outline)
        self.series_numbers: dict[str, int] = {}
        self._samples: dict[str, tuple[str, np.ndarray]] = {}

    def fit(self, flow: Flow, series: str) -> tuple[Flow, bool]:
        """The fitted flow, and whether it is the first of its series, whose mesh stands for all."""
        flow = self._fit_field(flow) if self.is_field else self._fit_surface(flow, series)
        is_first = series not in self._samples
        if is_first:
            self.series_numbers[series] = len(self.series_numbers)
            self._samples[series] = (flow.source, sample_of(flow.nodes))
        elif self.is_field:
            self._require_same_mesh(flow, series, _SAME_POINT)
        flow = reverse(flow) if self.is_reversed else flow
        self._require_same_wall(flow)
        return self._select_channels(flow), is_first

    def _fit_field(self, flow: Flow) -> Flow:
        require(
            flow.is_field,
            f"{flow.source} is a surface, but {self.owner} has 2-D fields. "
            "Give a field, or import and train with kind=surface.",
        )
        wants_cells = self.layout.nodes is not None and not self.layout.at_nodes
        if self.layout.nodes is None:
            wants_cells = list(flow.nodes.shape[1:]) != self.layout.grid
        nodes = [size + wants_cells for size in self.layout.grid]
        require(
            list(flow.nodes.shape[1:]) == nodes,
            f"{flow.source} has {show_size(flow.nodes.shape[1:])} nodes, "
            f"but {self.owner} has {show_size(nodes)}. "
            "Fields need one grid size: mesh it alike, or import and train with kind=surface.",
        )
        require(
            wants_cells or not flow.at_cells,
            f"{flow.source} has values at cell centres, but {self.owner} has them at nodes. Export node values.",
        )
        if wants_cells and not flow.at_cells:
            return replace(flow, values=midpoints(midpoints(flow.values, 1), 2))
        return flow

    def _fit_surface(self, flow: Flow, series: str) -> Flow:
        flow = extract_surface(flow) if flow.is_field else flow
        require(
            self.stations is not None and [len(self.stations)] == self.layout.nodes,
            f"{self.owner} does not say where its points lie on the airfoil, "
            f"so {flow.source} cannot be moved to "
            "them. Import the prior in the same way as the training data, and give that database as input.",
        )
        assert self.stations is not None
        at_cells = not self.layout.at_nodes
        if series in self._samples:
            mesh = self._samples[series][1].astype(np.float64)
            if mesh.shape != flow.nodes.shape or np.abs(mesh - flow.nodes).max() > _SAME_POINT:
                flow = resample(flow, stations_of(mesh), at_cells)
                self._require_same_mesh(flow, series, _SAME_SHAPE)
        elif not spaced_alike(flow.nodes, self.outline):
            flow = resample(flow, self.stations, at_cells)
        if flow.at_cells == at_cells:
            return flow
        if at_cells:
            return replace(flow, values=midpoints(flow.values))
        return resample(flow, stations_of(flow.nodes), at_cells)

    def _require_same_mesh(self, flow: Flow, series: str, tolerance: float) -> None:
        source, sample = self._samples[series]
        require(
            np.allclose(sample_of(flow.nodes), sample, rtol=_SAME_POINT, atol=tolerance),
            f"the mesh of {flow.source} differs from that of {source}, although both are series {series}. "
            "Give each shape or mesh its own series, in body axes.",
        )

    def _require_same_wall(self, flow: Flow) -> None:
        require(
            flow.wall == self.wall or "wall_start" not in self.layout.attributes,
            f"{flow.source} has its wall on nodes {flow.wall[0]} to {flow.wall[1]}, "
            f"but {self.owner} has it on "
            f"{self.wall[0]} to {self.wall[1]}. Mesh it alike, or import and train with kind=surface.",
        )

    def _select_channels(self, flow: Flow) -> Flow:
        own = {name.casefold(): row for row, name in enumerate(flow.names)}
        missing = [name for name in self.layout.channels if name.casefold() not in own]
        shared = ",".join(name for name in self.layout.channels if name not in missing) or ",".join(flow.names)
        require(
            not missing,
            f"{flow.source} gives {', '.join(flow.names)}, but {self.owner} also has {', '.join(missing)}. "
            f"Export that too, or import and train with channels=[{shared}].",
        )
        rows = [own[name.casefold()] for name in self.layout.channels]
        return replace(flow, names=self.layout.channels, values=flow.values[rows])


def reverse(flow: Flow) -> Flow:
    """Run i the other way round the airfoil. cf is signed along i."""
    signs = np.array([-1 if name == "cf" else 1 for name in flow.names]).reshape(-1, *[1] * (flow.nodes.ndim - 1))
    last = flow.nodes.shape[1] - 1
    wall = (last - flow.wall[1], last - flow.wall[0])
    return replace(flow, values=signs * flow.values[:, ::-1], nodes=flow.nodes[:, ::-1], wall=wall)


def sample_of(nodes: np.ndarray) -> np.ndarray:
    """Enough of a mesh to tell it from another, so that memory does not grow with whole meshes."""
    if nodes.ndim == 3:
        nodes = np.concatenate([nodes[:, :, 0], nodes[:, nodes.shape[1] // 2]], axis=1)
    return nodes.astype(np.float32)
