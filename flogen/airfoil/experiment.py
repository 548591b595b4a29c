"""The airfoil experiment's entry points; see flogen.experiment."""

