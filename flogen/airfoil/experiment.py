"""The airfoil experiment's entry points; see flogen.experiment."""

from flogen.airfoil.evaluation import evaluate
from flogen.airfoil.export import export
from flogen.airfoil.predicting import predict
from flogen.airfoil.predictor import Predictor as load
from flogen.airfoil.settings import Settings
from flogen.airfoil.task import AirfoilTask as create_task

__all__ = ["Settings", "create_task", "evaluate", "export", "load", "predict"]
