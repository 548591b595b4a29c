"""Choosing the reader for a solver's file. Content decides, because suffixes vary from solver to solver."""

import re
from pathlib import Path

from flogen.errors import UserError, require
from flogen.formats.cgns import read_cgns
from flogen.formats.coordinates import read_coordinates
from flogen.formats.plot3d import read_plot3d
from flogen.formats.source import decode, read_start, suffix_of
from flogen.formats.table import PARQUET_SIGNATURE, read_table
from flogen.formats.tecplot import is_tecplot, read_tecplot
from flogen.formats.through_vtk import read_adf, read_vts
from flogen.formats.zone import Zone, facts_in_text

HDF5_SIGNATURE = b"\x89HDF"
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
_SURFACE_COLUMNS = ("x", "x/c", "cp")
_UNREAD = {
    b"#!TDV": "binary Tecplot. Export it as Tecplot ASCII",
    b"#!SZPLT": "binary Tecplot. Export it as Tecplot ASCII",
    b"# vtk DataFile": "legacy VTK. Save it as .vts",
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save it as CSV",
    b"\x93NUMPY": "a NumPy array. Import it with data= and index=",
}


def read_zones(path: Path, may_be_coordinates: bool = True) -> list[Zone]:
    """Every zone of a file. Two unnamed columns are x and y if `may_be_coordinates`."""
    zones = _read(path, may_be_coordinates)
    if len(zones) > 1:
        for number, zone in enumerate(zones, start=1):
            zone.source = f"{path}, zone {number}"
    return zones


def read_zone(path: Path, choice: str = "", may_be_coordinates: bool = True) -> Zone:
    return choose_zone(path, read_zones(path, may_be_coordinates), choice)


def choose_zone(path: Path, zones: list[Zone], choice: str) -> Zone:
    """The only zone, or the one with the title or number (from 1) `choice`."""
    if len(zones) == 1 and not choice:
        return zones[0]
    titled = [zone for zone in zones if choice and zone.name.casefold() == choice.casefold()]
    numbered = [zone for number, zone in enumerate(zones, start=1) if choice == str(number)]
    listing = ", ".join(f"{number} {zone.name}".strip() for number, zone in enumerate(zones[:8], start=1))
    cause = f"has no single zone {choice!r}" if choice else f"has {len(zones)} zones, and a case is one zone"
    found = titled or numbered
    require(len(found) == 1, f"{path} {cause}. Choose one in the zone column of a cases table: {listing}.")
    return found[0]


def _read(path: Path, may_be_coordinates: bool) -> list[Zone]:
    start = read_start(path)
    for signature, advice in _UNREAD.items():
        require(not start.startswith(signature), f"{path} is {advice}.")
    if start.startswith(HDF5_SIGNATURE):
        return read_cgns(path)
    if b"ADF Database" in start[:32]:
        return read_adf(path)
    if b"<VTKFile" in start[:1024]:
        return read_vts(path)
    text = decode(start)
    if is_tecplot(text):
        return read_tecplot(path)
    is_table = suffix_of(path) in _TABLE_SUFFIXES or start.startswith(PARQUET_SIGNATURE)
    if not is_table and ("\0" in text or re.match(r"(\s*[1-9]\d*[\s,]+){2}", text)):
        return read_plot3d(path)
    if not is_table and may_be_coordinates and _has_two_unnamed_columns(text):
        return read_coordinates(path)
    return [_table_zone(path)]


def _has_two_unnamed_columns(text: str) -> bool:
    widths = [len(line.replace(",", " ").split()) for line in text.split("\n")[:200] if line.strip()]
    return 2 * widths.count(2) > len(widths) and not re.search(r"\b(c_?p|pressure)", text, re.IGNORECASE)


def _table_zone(path: Path) -> Zone:
    table = read_table(path, _SURFACE_COLUMNS)
    zone = Zone(str(path), (len(table),), {}, facts=facts_in_text(table.preamble))
    for name in filter(None, table.names):
        try:
            zone.variables[name] = table.numbers(name)
        except UserError as error:
            zone.faults[name] = str(error)
    return zone
