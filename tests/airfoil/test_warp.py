"""Sliding training flows along the wall."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from flogen.airfoil.layout import Layout
from flogen.airfoil.warp import Warp
from tests.support import SMALL, trainer_for, write_database

C_GRID = Layout(["p"], ["aoa"], [192, 3], [193, 4], {"wall_start": 24, "wall_stop": 168})
WARP = Warp(C_GRID, torch.device("cpu"))
shifts = st.tuples(st.integers(-4, 4), st.integers(-4, 4))


def warped(profile, shift):
    return WARP(profile[None, None, :, None].expand(1, 1, 192, 3), torch.tensor([shift]).float())[0, 0, :, 1]


@given(shifts)
def test_shocks_move_by_whole_points_and_stay_sharp(shift):
    places = torch.arange(192)
    supersonic = (places >= 60) & (places < 135)
    moved = (places >= 60 - shift[0]) & (places < 135 - shift[1])
    assert_close(warped(supersonic.float(), shift), moved.float())


@given(shifts)
def test_the_order_of_points_is_kept_and_the_nose_and_wake_stay_put(shift):
    places = torch.arange(192.0)
    sources = warped(places, shift)
    assert (sources.diff() > 0).all()
    for part in (slice(26), slice(89, 103), slice(166, None)):
        assert torch.equal(sources[part], places[part])
    assert_close(warped((places / 192) ** 2, shift), (sources / 192) ** 2)


@pytest.mark.parametrize(("epoch", "is_warped"), [(0, True), (1, False)])
def test_prior_and_target_are_warped_alike_until_the_last_steps(profiles, epoch, is_warped):
    options = ["data.warp=0.05", "trainer.epochs=2", "trainer.batch_size=32", "data.unwarped_steps=1"]
    trainer = trainer_for(profiles, *SMALL, *options)
    rows, prior_rows, _, target, prior = next(trainer.task.feed(trainer._samples(epoch)))
    changed = (target != trainer.task.cases.fields.take(rows)).flatten(1).any(1)
    assert changed[rows == prior_rows].any() == is_warped
    assert torch.equal(target[rows == prior_rows], prior[rows == prior_rows])


def test_warping_ends_within_an_epoch_that_is_longer_than_the_unwarped_steps(profiles):
    options = ["data.warp=0.05", "trainer.epochs=1", "trainer.batch_size=8", "data.unwarped_steps=3"]
    shifts = trainer_for(profiles, *SMALL, *options)._samples(0)[-1]
    assert shifts.flatten(1).any(1).tolist() == [True, False, False, False]


def test_profiles_that_are_not_known_to_follow_a_wall_are_left_alone(tmp_path):
    path = write_database(tmp_path / "profiles.h5", edit=lambda content: content.pop("mesh"))
    assert not trainer_for(path, *SMALL, "data.warp=0.05", "data.unwarped_steps=0")._samples(0)[-1].any()
