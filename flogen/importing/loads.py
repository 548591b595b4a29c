"""The force integrator on NumPy arrays. torch is imported only once it is needed."""

from dataclasses import replace

import numpy as np

from flogen.airfoil.layout import Layout
from flogen.importing.flow import Flow


def coefficients_of(
    layout: Layout, fields: np.ndarray, mesh: np.ndarray, conditions: np.ndarray
) -> dict[str, np.ndarray]:
    """Each coefficient of a batch of cases. A UserError says what is lacking for them."""
    import torch

    from flogen.airfoil.forces import ForceIntegrator

    tensors = [torch.from_numpy(np.array(array, np.float64)) for array in (fields, mesh, conditions)]
    return {name: values.numpy() for name, values in ForceIntegrator(layout)(*tensors).items()}


def coefficients_of_flow(flow: Flow) -> dict[str, float]:
    found = coefficients_of(flow.layout, flow.values[None], flow.nodes[None], np.zeros((1, 1)))
    return {name: values.item() for name, values in found.items()}


def extract_surface(flow: Flow) -> Flow:
    """cp and, where the Reynolds number is known, cf on the wall faces of a field."""
    import torch

    from flogen.airfoil.forces import ForceIntegrator

    # Values on the wall do not depend on the angle, which only turns the forces.
    integrator = ForceIntegrator(replace(flow, facts={"aoa": 0.0} | flow.facts).layout)
    fields, mesh = (torch.from_numpy(np.array(array[None, :, :, :2])) for array in (flow.values, flow.nodes))
    found = integrator.surface(fields, integrator.wall(mesh), torch.zeros(1, 1, dtype=torch.float64))
    values = np.concatenate([channel.numpy() for channel in found if channel is not None])
    nodes = flow.wall_points.copy()
    return replace(flow, names=["cp", "cf"][: len(values)], values=values, nodes=nodes, wall=(0, values.shape[1]))
