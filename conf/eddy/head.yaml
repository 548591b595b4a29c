# A second head predicts the eddy current, and two loss terms hold it to its equation.
head: true
time_constants: 0
