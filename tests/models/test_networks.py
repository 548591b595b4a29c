"""Layers against torch's own, and every encoder against every decoder."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.testing import assert_close

from flogen.airfoil.layout import Layout
from flogen.airfoil.model import FlowModel, Interface
from flogen.airfoil.settings import Architecture, architecture_of
from flogen.compose import compose, shipped_options
from flogen.config import parse
from flogen.errors import UserError
from flogen.models.layers import ResizeConv, planar

NETWORKS = shipped_options()["encoder"]
NARROW = {
    "mlp": ["encoder.hidden_dims=[4]", "decoder.hidden_dims=[4]"],
    "conv": ["encoder.hidden_dims=[4,4,4]", "decoder.hidden_dims=[4,4,4,4]"],
    "unet": ["encoder.hidden_dims=[4,4,4]", "decoder.hidden_dims=[4,4,4,4]"],
    "resnet18": ["encoder.hidden_dims=[4,4,4,4,4]", "decoder.hidden_dims=[4,4,4,4,4]"],
    "film": ["encoder.hidden_dims=[4,4,4,4]"],
}


def model_for(grid, *overrides):
    architecture = parse(Architecture, architecture_of(compose("train", overrides)))
    layout = Layout(["a", "b"], ["aoa"], list(grid), None, {})
    return FlowModel(architecture, Interface(layout, ["a", "b"], ["b"]))


def check_learns(model, grid):
    output, _ = model(torch.randn(2, 2, *grid), torch.randn(2, 1), torch.randn(2, 1), None)
    assert output.shape == (2, 1, *grid)
    output.square().sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@given(
    sizes=st.lists(
        st.tuples(st.integers(1, 9), st.integers(1, 30), st.sampled_from([1, 3, 5])), min_size=1, max_size=2
    ),
    channels=st.sampled_from([(2, 3), (64, 2)]),
)
def test_resize_conv_is_interpolation_then_convolution(sizes, channels):
    before, after, kernel = zip(*sizes, strict=True)
    torch.manual_seed(0)
    layer, features = ResizeConv(*channels, before, after, kernel), torch.randn(2, channels[0], *planar(before))
    assert_close(
        layer(features), layer.conv(F.interpolate(features, planar(after), mode="bilinear")), atol=1e-4, rtol=0
    )


def test_both_orders_of_resize_conv_occur():
    assert ResizeConv(64, 2, (5, 4), (20, 9), (3, 3)).mixes_first
    assert not ResizeConv(2, 3, (5, 4), (20, 9), (3, 3)).mixes_first


@pytest.mark.parametrize("grid", [(144,), (401,), (331, 75), (381, 97), (192, 48), (9, 3)], ids=str)
@pytest.mark.parametrize("name", NETWORKS)
def test_any_size_works(name, grid):
    check_learns(model_for(grid, f"encoder={name}", *NARROW[name]), grid)


@pytest.mark.parametrize("decoder", NETWORKS)
@pytest.mark.parametrize("encoder", NETWORKS)
def test_a_pair_works_or_is_refused_with_the_remedy(encoder, decoder):
    if decoder in ("unet", "film") and encoder != decoder:
        with pytest.raises(UserError, match=f"skip connections of encoder={decoder}"):
            model_for((37,), f"encoder={encoder}", f"decoder={decoder}")
    else:
        check_learns(model_for((37,), f"encoder={encoder}", f"decoder={decoder}"), (37,))


@pytest.mark.parametrize(
    ("grid", "encoder", "bottleneck"),
    [((401,), "conv", (5,)), ((144,), "conv", (4,)), ((331, 75), "resnet18", (11, 3))],
)
def test_derived_bottleneck(grid, encoder, bottleneck):
    assert model_for(grid, f"encoder={encoder}", *NARROW[encoder]).network.encoder.bottleneck == bottleneck


@pytest.mark.parametrize(
    "options",
    [
        "encoder=conv encoder.kernel_sizes=[5,[3,1],3] encoder.strides=[1,[2,1],2] encoder.paddings=[0,1,[1,0]]",
        "encoder=unet encoder.pool=max encoder.pool_kernels=[2,0,[3,0]] encoder.pool_strides=[2,1,1] encoder.bn=true",
        "encoder=conv decoder.sizes=[[6,3],12,[30,9]] decoder.kernel_sizes=[1,3,5] decoder.last_size=[4,2]",
        "encoder=conv encoder.actv=tanh decoder.actv=gelu decoder.bn=true decoder.last_actv=sigmoid",
        "encoder=resnet18 encoder.preactive=true decoder.preactive=true encoder.num_blocks=[1,2,3,2,2]",
        "encoder=resnet18 encoder.extra_first_conv=[8,5,1,2] encoder.strides=[2,1,[2,1],2,1]",
        "encoder=resnet18 encoder.force_last_size=true encoder.last_size=[5,2] decoder.scales=[1.5,2,[2,1],1]",
        "encoder=resnet18 decoder.output_size=[45,19] decoder.num_blocks=[1,1,2,3] decoder.last_actv=tanh",
        "encoder=mlp encoder.bn=true decoder.bn=true decoder_input_layer=0",
        "encoder=film encoder.patch=3 residual=false geometry=false",
        "encoder=film encoder.patch=[2,1] encoder.fold=false code_layer.widths=[5]",
    ],
)
def test_options(options):
    check_learns(model_for((45, 19), *options.split()), (45, 19))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("encoder=conv encoder.strides=[2,2]", "2 entries for 3 blocks"),
        ("encoder=conv encoder.pool_kernels=[9,9,9]", "to nothing"),
        ("encoder=conv encoder.actv=rellu", "Did you mean relu"),
        ("encoder=conv encoder.bn=perhaps", "encoder.bn has a value of the wrong type"),
        ("encoder=conv +encoder.hiden_dims=[3]", "Did you mean hidden_dims"),
        ("encoder=conv decoder.kernel_sizes=[3,4,3]", "odd"),
        ("encoder=conv decoder_input_layer=0", "decoder_input_layer=1"),
        ("encoder=resnet18 encoder.last_size=[9]", r"layers give \[2\]"),
        ("encoder=unet encoder.hidden_dims=[8,8]", "Give 3"),
        ("latent_dim=1", "counts the 1 conditions"),
    ],
)
def test_impossible_options_name_the_remedy(options, message):
    with pytest.raises(UserError, match=message):
        model_for((45,), *options.split())


@pytest.mark.parametrize(("option", "widths"), [("1", []), ("2", [26]), ("2.5", [13]), ("3", [13, 26])])
def test_decoder_input_layers(option, widths):
    network = model_for((144,), "encoder=conv", "latent_dim=12", f"decoder_input_layer={option}").network
    linear = [module for module in network.bridge.modules() if isinstance(module, torch.nn.Linear)]
    assert [layer.out_features for layer in linear] == [*widths, 256 * 4]
