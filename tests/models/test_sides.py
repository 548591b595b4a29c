"""Folding an airfoil at its nose."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from flogen.airfoil.geometry import SHAPE_SIGNS, shape_channels
from flogen.models.layers import planar
from flogen.models.sides import Sides, opposite
from tests.support import ellipse_mesh

SIGNS = (1.0, -1.0, 1.0)
sizes = st.lists(st.integers(2, 11), min_size=1, max_size=2).map(tuple)


def maps_of(size):
    return torch.randn(2, len(SIGNS), *planar(size), generator=torch.manual_seed(0))


@given(sizes, st.booleans())
def test_joining_undoes_splitting(size, fold):
    sides, maps = Sides(fold, size, SIGNS, ()), maps_of(size)
    assert sides.split(maps).shape == (2 * sides.count, 3, *planar(sides.size))
    assert torch.equal(sides.join(sides.split(maps)), maps)


@given(sizes)
def test_a_mirror_image_swaps_the_sides(size):
    sides, maps = Sides(True, size, SIGNS, ()), maps_of(size)
    mirrored = maps.flip(-len(size)) * torch.tensor(SIGNS)[:, None, None]
    assert torch.equal(sides.split(mirrored), opposite(sides.split(maps)))


def test_the_mirrored_side_sees_the_angle_negated_and_knows_which_it_is():
    described = Sides(True, (8,), SIGNS, (-1.0, 1.0)).describe(torch.tensor([[2.0, 0.75], [3.0, 0.5]]))
    assert described.tolist() == [[2, 0.75, 1], [-2, 0.75, -1], [3, 0.5, 1], [-3, 0.5, -1]]


@pytest.mark.parametrize("at_nodes", [False, True])
def test_shape_signs_are_those_of_a_mirrored_airfoil(at_nodes):
    mesh = torch.from_numpy(ellipse_mesh([25], 0.1))[None]
    mesh[:, 1] += 0.1 * mesh[:, 0] * (1 - mesh[:, 0])
    mirrored = mesh.flip(2) * torch.tensor([1, -1])[:, None]
    expected = shape_channels(mesh, at_nodes).flip(2) * torch.tensor(SHAPE_SIGNS)[:, None]
    assert_close(shape_channels(mirrored, at_nodes), expected)
