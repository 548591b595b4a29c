# p, T, u and v on 192x48 cells round a few transonic airfoils.
defaults:
  - surface

path: package://flogen/examples/field.h5
