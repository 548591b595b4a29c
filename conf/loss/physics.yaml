# The aerodynamic and mass-flux losses. The second needs a 2-D field.
defaults:
  - aero

mass: {weight: 0.02}
