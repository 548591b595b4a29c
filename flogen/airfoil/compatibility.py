"""Checking a database against what a model reads and writes."""

from dataclasses import replace

import numpy as np

from flogen.airfoil.database import Database
from flogen.airfoil.layout import Layout, show_size
from flogen.airfoil.model import Interface
from flogen.config import suggest
from flogen.errors import require


def choose_interface(database: Database, inputs: list[str] | None, outputs: list[str] | None) -> Interface:
    for option, names in {"data.inputs": inputs, "data.outputs": outputs}.items():
        valid = names is None or 0 < len(names) == len(set(names))
        require(valid, f"{option}={names} must name one channel or more, each once.")
        for name in names or []:
            hint = suggest(name, database.channels)
            require(name in database.channels, f"{option}: {database.path} has no channel {name}. {hint}")
    inputs, outputs = inputs or database.channels, outputs or database.channels
    channels = [name for name in database.channels if name in (*inputs, *outputs)]
    return Interface(replace(database.layout, channels=channels), list(inputs), list(outputs))


def matching_interface(database: Database, interface: Interface, needs_mesh: bool) -> Interface:
    """The model's interface with this database's own mesh and attributes, which its forces must use."""
    expected, found, path = interface.layout, database.layout, database.path
    for kind in ("channels", "conditions"):
        wanted, present = getattr(expected, kind), getattr(found, kind)
        require(
            set(wanted) <= set(present),
            f"{path} has the {kind} {', '.join(present)}, but the model needs {', '.join(wanted)}. "
            "Import the same quantities under the same names.",
        )
    require(
        found.grid == expected.grid,
        f"{path} has values on {show_size(found.grid)} points, but the model was trained on "
        f"{show_size(expected.grid)}. Use the same grid, or train on this one.",
    )
    require(
        found.outline is None or expected.outline is None or _clockwise(found) == _clockwise(expected),
        f"In {path}, i runs round the airfoil the other way than in the model's training data. "
        "Reverse it, or bring both to one direction with `flogen import`.",
    )
    require(
        not needs_mesh or found.nodes == expected.nodes,
        f"{path} needs a mesh of {show_size(expected.nodes or [])} nodes, to show the model its shape. Add it.",
    )
    layout = replace(expected, nodes=found.nodes, attributes=expected.attributes | found.attributes)
    return replace(interface, layout=layout)


def _clockwise(layout: Layout) -> bool:
    """A line that encloses nothing, and so has no direction round anything, counts as clockwise."""
    x, y = np.array(layout.outline)
    return bool(np.sum(x * np.roll(y, -1) - y * np.roll(x, -1)) < 1e-9 * np.ptp(x) ** 2)
