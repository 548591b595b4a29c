"""Which samples train, validate and test."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flogen.errors import require
from phylstm.records import Record
from phylstm.settings import DataSettings

Splits = dict[str, list[Record]]

FEWEST_TRAINING_SAMPLES = 20


def split_records(records: Sequence[Record], data: DataSettings) -> Splits:
    """Names fix a record's split. A held-out split that no name fills is taken from the other records."""
    splits = {name: [record for record in records if record.split == name] for name in ("val", "test")}
    pool = [record for record in records if record.split in (None, "train")]
    require(pool, "Every record is named val_ or test_, so none is left to train on. Rename some.")
    fractions = {} if splits["val"] else {"val": data.val_fraction}
    if data.test_fraction and not splits["test"] and not any(record.split for record in pool):
        fractions["test"] = data.test_fraction
    splits |= (_by_record if len(pool) > 2 else _by_time)(pool, fractions)
    splits["train"] = [record for record in splits["train"] if len(record) > 1]
    samples = sum(map(len, splits["train"]))
    require(
        samples >= FEWEST_TRAINING_SAMPLES and splits["val"],
        f"The records leave {samples} samples to train on, which is too few. Give longer or more records.",
    )
    return {name: [replace(record, split=name) for record in own] for name, own in splits.items()}


def fingerprint(records: Sequence[Record]) -> str:
    digest = hashlib.sha256()
    for record in records:
        for values in (record.time, record.current, record.field, record.covariates):
            digest.update(values.tobytes())
    return digest.hexdigest()[:16]


def _by_record(pool: Sequence[Record], fractions: dict[str, float]) -> Splits:
    """The draw ignores the run's seed, so that the runs of a sweep are tested on the same records."""
    order = list(np.random.RandomState(0).permutation(len(pool)))
    chosen = {}
    for name, fraction in fractions.items():
        count = max(1, round(fraction * len(pool)))
        chosen[name], order = order[:count], order[count:]
    return {name: [pool[index] for index in sorted(own)] for name, own in {**chosen, "train": order}.items()}


def _by_time(pool: Sequence[Record], fractions: dict[str, float]) -> Splits:
    """Train on the start of each record. A later part keeps the current before it, which set its state."""
    splits: Splits = {name: [] for name in (*fractions, "train")}
    for record in pool:
        stop = len(record)
        for name, fraction in reversed(fractions.items()):
            start = stop - round(fraction * len(record))
            if start < stop:
                splits[name].append(replace(record[:stop], lead=start))
            stop = start
        splits["train"].append(record[:stop])
    return splits
