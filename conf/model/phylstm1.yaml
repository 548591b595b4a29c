# One LSTM, trained on the field and its rate.
depth: 1
hidden: 48
layers: 1
auxiliary_hidden: 16  # of the nets that depths 2 and 3 add

calibration: curve  # or line
nodes: 24  # of the curve, at most; few samples get fewer
gain_nodes: 5  # of each operator's weight, as a function of the current
stops: 10
bouc_wen_states: 8
