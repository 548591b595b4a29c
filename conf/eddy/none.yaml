# No eddy term: the LSTM is left to learn what it can from dI/dt.
head: false
time_constants: 0
