# The relative error of lift and drag, in place of the absolute one.
defaults:
  - default

force: {weight: 0.0}
aero: {weight: 0.1}
