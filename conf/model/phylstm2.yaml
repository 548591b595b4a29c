# Adds the equation of motion, and that the predicted rate is the predicted field's.
defaults:
  - phylstm1
  - _self_

depth: 2
