# Adds to phylstm2 the evolution of the restoring term r.
defaults:
  - phylstm1
  - _self_

depth: 3
