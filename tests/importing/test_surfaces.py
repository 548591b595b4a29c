"""Surface tables: order of the rows, sign of the friction, missing coordinates, resampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flogen.errors import UserError
from flogen.importing.cases import Case
from flogen.importing.contour import contour_order
from flogen.importing.loads import coefficients_of, coefficients_of_flow
from flogen.importing.reader import CaseReader
from tests.formats.writers import seeded, write_tecplot
from tests.importing.joukowski import Joukowski, imported, run_import, write_columns

FOIL = Joukowski()
NOSE = FOIL.x.argmin()


def read(path, grid=None, first_side="", **stated):
    return CaseReader().read(Case("", path, grid, stated=stated, first_side=first_side))


def naca(count, camber, thickness, blunt):
    """From the lower trailing edge to the upper. The sides have unequal counts, so their points interleave."""
    sides = []
    for sign, points in ((-1, count), (1, count + 7)):
        x = (1 - np.cos(np.linspace(0, np.pi, points))) / 2
        half = 0.2969 * x**0.5 - np.polyval([0.1015 if blunt else 0.1036, -0.2843, 0.3516, 0.126, 0], x)
        sides.append(np.stack([x, 4 * camber * x * (1 - x) + sign * 5 * thickness * half.round(12)]))
    return np.concatenate([sides[0][:, :0:-1], sides[1]], axis=1)


@seeded
@given(st.integers(20, 90), st.floats(0, 0.06), st.floats(0.05, 0.2), st.booleans(), st.integers(0, 99))
def test_shuffled_points_find_their_order(count, camber, thickness, blunt, seed):
    points = naca(count, camber, thickness, blunt)
    shuffled = np.random.default_rng(seed).permutation(points if blunt else points[:, 1:], axis=1)
    np.testing.assert_allclose(shuffled[:, contour_order(shuffled, "test")], points, atol=1e-12)


@pytest.mark.parametrize(
    "rows",
    [
        np.arange(121),
        np.arange(121)[::-1],
        np.arange(120),
        np.roll(np.arange(120), 33),
        np.r_[NOSE:121, NOSE:-1:-1],
        np.argsort(FOIL.x[:120]),
    ],
    ids=["ours", "reversed", "unclosed", "from mid-chord", "two halves", "by x"],
)
def test_any_listing_gives_one_contour(tmp_path, rows):
    flow = read(write_columns(tmp_path / "a.csv", x=FOIL.x[rows], y=FOIL.y[rows], Cp=FOIL.cp[rows]), aoa=4)
    np.testing.assert_allclose(flow.nodes, [FOIL.x, FOIL.y], atol=1e-9)
    assert coefficients_of_flow(flow)["cl"] == pytest.approx(FOIL.cl, abs=2e-3)


@pytest.mark.parametrize("rule", ["along i", "against i", "magnitude", "sign of x component", "vector"])
def test_friction_gets_one_sign_rule(tmp_path, rule):
    foil = Joukowski(aoa=10)
    tangent = np.gradient([foil.x, foil.y], axis=1)
    vector = foil.cf * tangent / np.hypot(*tangent)
    columns = {
        "along i": {"cf": foil.cf},
        "against i": {"cf": -foil.cf},
        "magnitude": {"cf": abs(foil.cf)},
        "sign of x component": {"cf": abs(foil.cf) * np.sign(vector[0])},
        "vector": {"Skin_Friction_Coefficient_x": vector[0], "Skin_Friction_Coefficient_y": vector[1]},
    }[rule]
    flow = read(write_columns(tmp_path / "a.csv", x=foil.x, y=foil.y, cp=foil.cp, **columns))
    assert (abs(flow.values[1] - foil.cf) > 1e-3).sum() == 0


@pytest.mark.parametrize("aoa", [4, -9])
@pytest.mark.parametrize("step", [1, -1])
def test_coordinates_supply_y_whichever_side_is_first(tmp_path, aoa, step):
    foil, outline = Joukowski(aoa), Joukowski(points=201)
    np.savetxt(tmp_path / "foil.dat", outline.nodes[:, ::-1, 0].T, header="Joukowski", comments="")
    np.savetxt(tmp_path / "cp.txt", np.transpose([foil.x, foil.cp])[::step], header="x Cp")
    flow = read(tmp_path / "cp.txt", tmp_path / "foil.dat", aoa=aoa)
    assert coefficients_of_flow(flow)["cl"] == pytest.approx(foil.cl, abs=5e-3)


def test_the_first_side_is_not_guessed_near_zero_lift(tmp_path):
    foil = Joukowski(aoa=-3)
    np.savetxt(tmp_path / "foil.dat", foil.nodes[:, ::-1, 0].T)
    paths = write_columns(tmp_path / "cp.csv", x=foil.x, cp=foil.cp), tmp_path / "foil.dat"
    with pytest.raises(UserError, match="first_side"):
        read(*paths, aoa=-3)
    np.testing.assert_allclose(read(*paths, "lower", aoa=-3).values[0], foil.cp)


@pytest.mark.parametrize(
    ("rows", "scale", "message"),
    [(slice(NOSE, None), 1, "does not go round"), (slice(100), 1, "does not go round"), (slice(None), 1e5, "peaks")],
)
def test_what_is_no_pressure_distribution_is_refused(tmp_path, rows, scale, message):
    with pytest.raises(UserError, match=message):
        read(write_columns(tmp_path / "a.csv", x=FOIL.x[rows], y=FOIL.y[rows], cp=scale * FOIL.cp[rows]))


def test_two_cases_in_one_table_are_refused(tmp_path):
    x, y = np.tile([FOIL.x, FOIL.y], 2)
    with pytest.raises(UserError, match="one case a file"):
        read(write_columns(tmp_path / "a.csv", x=x, y=y, cp=np.append(FOIL.cp, Joukowski(0).cp)))


def test_a_wall_one_cell_wide_in_metres(tmp_path):
    x, z, cp = np.repeat([FOIL.x, FOIL.y, FOIL.cp], 2, axis=1)
    columns = {"x": 0.3 * x, "y": np.arange(len(x)) % 2, "z": 0.3 * z, "x/c": x, "-Cp": -cp}
    flow = read(write_columns(tmp_path / "a.csv", **columns))
    np.testing.assert_allclose(flow.nodes, [FOIL.x, FOIL.y], atol=1e-3)
    np.testing.assert_allclose(flow.values[0], FOIL.cp)


@pytest.mark.parametrize(("options", "count"), [((), 201), (("points=151",), 151)])
def test_resampling_keeps_the_lift(tmp_path, options, count):
    foils = [Joukowski(0, 91), Joukowski(4, 140), Joukowski(2, 201, centre=-0.1 + 0.02j)]
    for number, foil in enumerate(foils):
        write_columns(tmp_path / f"{number}.csv", x=foil.x, y=foil.y, cp=foil.cp)
    database = imported(tmp_path, "series,solution,aoa,prior\na,0.csv,0,1\na,1.csv,4,0\nb,2.csv,2,1\n", *options)
    assert database.fields.shape == (3, 1, count)
    mesh = database.read_mesh(database.series)
    forces = coefficients_of(database.layout, database.fields[()], mesh, database.conditions)
    np.testing.assert_allclose(forces["cl"], [foil.cl for foil in foils], atol=2e-3)


def test_two_shapes_in_one_series_are_refused(tmp_path, capsys):
    for number, foil in enumerate([FOIL, Joukowski(centre=-0.1 + 0.02j)]):
        write_columns(tmp_path / f"{number}.csv", x=foil.x, y=foil.y, cp=foil.cp)
    assert run_import(tmp_path, "series,solution,aoa,prior\na,0.csv,0,1\na,1.csv,4,0\n") == 1
    assert "line 3: the mesh of" in capsys.readouterr().err


def with_wake(length, opening=0.0):
    """x, y and cp along the first line of a C-grid."""
    wake = np.stack([1 + np.geomspace(0.01, length, 24), np.zeros(24), np.full(24, 0.05)])
    shift = np.array([[0], [opening], [0]])
    x, y, cp = np.hstack([wake[:, ::-1] - shift, [FOIL.x, FOIL.y, FOIL.cp], wake + shift])
    return {"x": x, "y": y, "cp": cp}


@pytest.mark.parametrize("length", [1, 20])
def test_a_wake_is_no_part_of_the_airfoil(tmp_path, length):
    flow = read(write_columns(tmp_path / "a.csv", **with_wake(length)))
    np.testing.assert_allclose([*flow.nodes, *flow.values], [FOIL.x, FOIL.y, FOIL.cp], atol=1e-9)
    with pytest.raises(UserError, match="without the wake"):
        read(write_columns(tmp_path / "a.csv", **with_wake(length, opening=1e-4)))


def test_two_columns_of_one_quantity_are_refused(tmp_path):
    columns = {"Cp (CFD)": FOIL.cp, "Cp (tunnel)": 0.9 * FOIL.cp}
    with pytest.raises(UserError, match=r"both Cp \(CFD\) and Cp \(tunnel\)"):
        read(write_columns(tmp_path / "a.csv", x=FOIL.x, y=FOIL.y, **columns))


def test_sides_named_in_brackets(tmp_path):
    np.savetxt(tmp_path / "foil.dat", FOIL.nodes[:, ::-1, 0].T)
    x = FOIL.x[NOSE:].clip(0, 1)
    columns = {"Cp (upper)": FOIL.cp[NOSE:], "Cp (lower)": np.interp(x, FOIL.x[NOSE::-1], FOIL.cp[NOSE::-1])}
    flow = read(write_columns(tmp_path / "a.csv", x=x, **columns), tmp_path / "foil.dat", aoa=4)
    assert coefficients_of_flow(flow)["cl"] == pytest.approx(FOIL.cl, abs=0.01)


@pytest.mark.parametrize(
    "names",
    [
        ["x", "y", "Momentum_x", "Momentum_y", "Skin_Friction_Coefficient_x", "Skin_Friction_Coefficient_y"],
        [f"{name}:{n}" for name in ("Points", "Momentum", "Skin_Friction_Coefficient") for n in "01"],
        [f"{name}_{n}" for name in ("Points", "Momentum", "Skin_Friction_Coefficient") for n in "01"],
    ],
    ids=["SU2", "ParaView", "ParaView's spreadsheet"],
)
def test_conserved_variables_on_the_wall(tmp_path, names):
    tangent = np.gradient([FOIL.x, FOIL.y], axis=1)
    density, *momentum, energy = FOIL.conserved()[:, :, 0]
    columns = dict(zip(names, [FOIL.x, FOIL.y, *momentum, *(FOIL.cf * tangent / np.hypot(*tangent))], strict=True))
    flow = read(write_columns(tmp_path / "a.csv", Density=density, Energy=energy, **columns), mach=0.3, p_inf=1 / 1.4)
    np.testing.assert_allclose(flow.values, [FOIL.cp, FOIL.cf], atol=1e-6)


def test_friction_on_faces_beside_cp_at_nodes_is_refused(tmp_path):
    with pytest.raises(UserError, match="mixes"):
        read(write_tecplot(tmp_path / "a.dat", {"x": FOIL.x, "y": FOIL.y, "cp": FOIL.cp, "cf": FOIL.cf[1:]}))


@pytest.mark.parametrize("turn", [0, 4])
def test_an_airfoil_in_wind_axes_is_pointed_out(tmp_path, turn):
    z = (FOIL.x + 1j * FOIL.y) * np.exp(-1j * np.radians(turn))
    flow = read(write_columns(tmp_path / "a.csv", x=z.real, y=z.imag, cp=FOIL.cp), aoa=4)
    assert any("body axes" in note for note in flow.notes) == bool(turn)
