"""The index losses against torch.distributions, and what each concat mode may read."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from flogen.models.concatenator import Latent, index_loss
from tests.support import SMALL, trainer_for


@given(st.integers(0, 2**31))
def test_index_losses(seed):
    mean, log_variance, prior_mean, prior_log_variance = torch.randn(4, 3, 5, generator=torch.manual_seed(seed))
    latent, zeros = Latent(mean, log_variance, mean[:, :0]), torch.zeros(3, 5)
    ours, prior = Normal(mean, (log_variance / 2).exp()), Normal(prior_mean, (prior_log_variance / 2).exp())
    assert_close(
        index_loss("kl_prior", latent, prior_mean, prior_log_variance), kl_divergence(ours, prior).sum(1).mean()
    )
    assert_close(index_loss("kl_normal", latent, zeros, zeros), kl_divergence(ours, Normal(0, 1)).sum(1).mean())
    assert_close(index_loss("mse_prior", latent, prior_mean, zeros), torch.dist(mean, prior_mean) ** 2 / 6)


@pytest.mark.parametrize(
    ("mode", "terms"),
    {
        "im": "code index",
        "semi": "code index",
        "ex": "index",
        "ae": "index",
        "ed": "",
        "ved": "index",
        "ved1": "index",
    }.items(),
)
def test_each_mode_has_its_terms_and_takes_a_code_layer(profiles, mode, terms):
    losses = trainer_for(profiles, *SMALL, f"concat={mode}", "code_layer=[5,7]").train_epoch(0)
    assert set(losses) == {"reconstruction", "force", *terms.split()}


@pytest.mark.parametrize("mode", ["im", "semi", "ex", "ae"])
def test_prior_latents_equal_a_fresh_encoding_after_each_epoch(profiles, mode):
    trainer = trainer_for(profiles, "encoder=unet", "encoder.bn=true", f"concat={mode}")
    task, model, database = trainer.task, trainer.task.model, trainer.task.database
    table, before = model.tables["prior_mean"], model.tables["prior_mean"].clone()
    for epoch in range(2):
        trainer.train_epoch(epoch)
        for series in task.split.train:
            row = database.prior_row[database.rows_of[series][:1]]
            shape = model.shape(torch.from_numpy(database.read_mesh(database.series[row])))
            fresh = model.eval().encode(torch.from_numpy(database.read_fields(row)), task.cases.conditions[row], shape)
            assert_close(table[series], fresh.mean[0])
            assert_close(model.tables["prior_log_variance"][series], fresh.log_variance[0])
        assert not torch.equal(table, before)
        before = table.clone()


def test_the_target_reaches_the_output_only_through_the_latent(profiles):
    task = trainer_for(profiles, "encoder=unet", "concat=ae").task
    torch.nn.init.zeros_(task.model.network.concatenator.head.weight)
    prior, conditions, shape = torch.randn(2, 2, 24), torch.randn(2, 2), task.cases.shapes[:2]
    first, second = (task.model(prior, conditions, conditions, shape, torch.randn(2, 2, 24))[0] for _ in range(2))
    assert torch.equal(first, second)
