"""Saying so when a prediction goes beyond what the model was trained on."""

import logging
import math
from dataclasses import replace

import numpy as np

from flogen.airfoil.database import Database
from flogen.airfoil.familiarity import outside_ranges
from flogen.airfoil.forces import note_forces
from flogen.airfoil.predictor import Predictor
from flogen.airfoil.storage import chunks

log = logging.getLogger(__name__)

MOST_NAMED = 10


def caution(predictor: Predictor, database: Database, rows: np.ndarray, conditions: np.ndarray) -> list[str]:
    """Log and return what is unfamiliar about predicting `conditions` from the priors of `rows`."""
    note_forces(
        replace(predictor.layout_of(database), channels=predictor.outputs, outline=database.layout.outline),
        database.path,
    )
    prior_rows = database.prior_row[rows]
    notes = outside_ranges(predictor.ranges, conditions, database.read_conditions(predictor.conditions)[prior_rows])
    for name, trained in predictor.interface.layout.attributes.items():
        given = database.attributes.get(name, trained)
        if not math.isclose(given, trained, rel_tol=1e-3):
            notes.append(f"{name} is {given:g}, but was {trained:g} in all training cases.")
    pieces = chunks(np.unique(prior_rows), 4 * math.prod(database.fields.shape[1:]))
    novel = [
        row
        for piece in pieces
        for row in piece[(predictor.novelty(predictor.priors_of(database, piece)) > 1).cpu().numpy()]
    ]
    if novel:
        named = ", ".join(map(str, database.series[novel[:MOST_NAMED]])) + ", ..." * (len(novel) > MOST_NAMED)
        notes.append(f"The prior of series {named} is unlike any in training.")
    for note in notes:
        log.warning(f"Caution: {note}")
    return notes
