"""The airfoil experiment: off-design flowfields and forces from one design-point flowfield."""
