# The eddy equation solved exactly.
head: false
time_constants: 3  # at most; each must lower the held-out error
