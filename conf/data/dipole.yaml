# A simulated accelerator dipole. For your own magnet, set path and, if they differ, the column names.
path: package://phylstm/examples/dipole_simulated.h5  # a file, a folder, a pattern with *, or a list
time: time
current: current
field: field
covariates: []
time_step: null  # the time between samples, for files with no time column
units: {time: s, current: A, field: T}  # labels, for files that state none

downsample: 1  # keep every n-th sample
max_gap: 10  # a step this many times the usual long one is a gap; null allows any
split_at_gaps: false

# For a split that the records' names (train_, val_, test_) do not fix.
val_fraction: 0.15
test_fraction: 0.15

window: 256  # samples in a training window
burn_in: 64  # its first samples, which only settle the LSTM

# Extra training copies. null leaves the choice to the held-out error of the least-squares fit.
mirror: null  # current and field negated
restarts: null  # begun part-way through, from an unknown state
