"""From a row of the cases table to its flow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flogen.errors import UserError, require
from flogen.formats.detect import choose_zone, read_zones
from flogen.formats.zone import Zone
from flogen.importing.cases import Case
from flogen.importing.field import read_field
from flogen.importing.flow import Flow
from flogen.importing.surface import read_surface
from flogen.importing.variables import to_plane

log = logging.getLogger(__name__)


class CaseReader:
    """Keeps the latest grid, which the cases of a series usually share, and says each assumption once."""

    def __init__(self, wall: list[int] | None = None, fallbacks: dict[str, float] | None = None) -> None:
        """`fallbacks` count only where neither the user nor the file gives a value."""
        self.wall, self.fallbacks = wall, fallbacks or {}
        self._grid: tuple[Path | None, list[Zone]] = (None, [])
        self._said: set[str] = set()

    def read(self, case: Case) -> Flow:
        zones = read_zones(case.solution, may_be_coordinates=False)
        return self.interpret(case, choose_zone(case.solution, zones, case.zone))

    def interpret(self, case: Case, zone: Zone) -> Flow:
        grid = self.grid_of(case)
        is_outline = grid is not None and len(grid.shape) == 1
        plane = to_plane(zone, None if is_outline else grid)
        facts = case.merge(plane.facts)
        if len(plane.shape) == 2:
            require(not is_outline, f"{case.grid} is an outline, but {zone.source} is a field. Give its grid.")
            flow = read_field(plane, facts, self.fallbacks, self.wall)
        else:
            outline = to_plane(grid) if grid and is_outline else None
            flow = read_surface(plane, self.fallbacks | facts, outline, case.first_side)
        for note in flow.notes:
            self.say(note, flow.source)
        return flow

    def grid_of(self, case: Case) -> Zone | None:
        if case.grid is None:
            return None
        if self._grid[0] != case.grid:
            self._grid = (case.grid, read_zones(case.grid))
        zones = self._grid[1]
        return choose_zone(case.grid, zones, case.zone if len(zones) > 1 else "")

    def say(self, note: str, source: str) -> None:
        if note not in self._said:
            self._said.add(note)
            log.warning("Note: %s (First: %s)", note, source)


@contextmanager
def naming(case: Case) -> Iterator[None]:
    """Begin any refusal with the case's line in the table."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{case.where}: {error}" if case.where else str(error)) from error
