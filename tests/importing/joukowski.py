"""Potential flow round a Joukowski airfoil: a field and a surface whose lift is known in closed form."""

import numpy as np

from flogen.airfoil.database import open_database
from flogen.cli import main
from flogen.files import locate

EXAMPLE = locate("package://flogen/examples/plot3d/cases.csv")
MACH, GAMMA = 0.3, 1.4


class Joukowski:
    """On an O-grid in the orientation of a database, with the chord from x=0 to 1."""

    def __init__(self, aoa=4.0, points=121, layers=12, centre=-0.08 + 0.06j):
        radius, edge, alpha = abs(1 - centre), np.angle(1 - centre), np.radians(aoa)
        turn = edge - np.linspace(0, 2 * np.pi, points)
        # Velocity is 0/0 at the trailing edge itself.
        circle = radius * np.geomspace(1 + 1e-7, 300, layers) * np.exp(1j * turn)[:, None]
        z = (circle + centre) + 1 / (circle + centre)
        nose = z[:, 0].real.min()
        circulation = 4 * np.pi * radius * np.sin(alpha - edge)
        speed = np.exp(-1j * alpha) - np.exp(1j * alpha) * (radius / circle) ** 2
        speed = (speed + 1j * circulation / (2 * np.pi * circle)) / (1 - (circle + centre) ** -2)
        self.cl = 2 * circulation / (2 - nose)
        self.nodes = np.stack([z.real - nose, z.imag]) / (2 - nose)
        cp = 1 - abs(speed) ** 2
        p = 1 + cp * GAMMA * MACH**2 / 2
        self.fields = np.stack([p, p ** (1 - 1 / GAMMA), speed.real, -speed.imag])
        self.x, self.y, self.cp = *self.nodes[:, :, 0], cp[:, 0]
        tangent = np.gradient(z[:, 0])
        self.cf = 0.003 * (speed[:, 0] * tangent / abs(tangent)).real

    def conserved(self):
        """Scaled as Plot3D's convention has it."""
        p, temperature, u, v = self.fields
        rho = p / temperature
        energy = p / GAMMA / (GAMMA - 1) + rho * MACH**2 * (u**2 + v**2) / 2
        return np.stack([rho, rho * u * MACH, rho * v * MACH, energy])


def write_columns(path, **columns):
    np.savetxt(path, np.transpose(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
    return path


def run_import(folder, table, *options):
    """The exit status of `flogen import` on a cases table with this text."""
    (folder / "cases.csv").write_text(table)
    return main(["import", f"cases={folder / 'cases.csv'}", f"output={folder / 'db.h5'}", *options])


def imported(folder, table, *options):
    assert run_import(folder, table, *options) == 0
    return open_database(folder / "db.h5")
