"""What the spread of latent samples says about a model's error, on its test airfoils.

python benchmarks/sampling.py RUN_FOLDER
"""

import sys

import numpy as np
import torch
from scipy.stats import spearmanr

import flogen
from flogen.airfoil.sources import open_training_data
from flogen.report.tables import format_table

NORMAL_90_PERCENT = 1.645

if __name__ == "__main__":
    model = flogen.load(sys.argv[1])
    database, rows, _ = open_training_data(model.checkpoints)
    rows = rows[~database.is_prior[rows]]
    prior, conditions = model.priors_of(database, rows), torch.from_numpy(database.conditions[rows]).float()
    samples = 32 if len(model.members) == 1 else 0  # an ensemble has its members' spread instead
    prediction = model.predict(prior, conditions, samples, torch.manual_seed(0))
    true = model.integrator()(torch.from_numpy(database.read_fields(rows)), prior.mesh, conditions)
    table = []
    for name in ("cl", "cd"):
        error, spread = (prediction.coefficients[name] - true[name]).abs().numpy(), prediction.spread[name].numpy()
        table.append(
            {
                "coefficient": name,
                "mean spread / mean error": float(spread.mean() / error.mean()),
                "rank correlation": float(spearmanr(spread, error).statistic),
                "% within 1.645 spreads": float(100 * np.mean(error <= NORMAL_90_PERCENT * spread)),
                "% within the interval": float(100 * np.mean(error <= prediction.interval[name].numpy())),
            }
        )
    print(format_table(table))
