norm: rms  # rms: the mean over cases and channels of the RMS error; mse: half the mean squared error
reconstruction: {weight: 1.0, start_epoch: 0}
code: {weight: 1.0, start_epoch: 0}  # where the concat mode estimates the code
index: {weight: "${concat.index_weight}", start_epoch: 0}  # where the concat mode has an index loss
force: {weight: 0.15, start_epoch: 0}  # absolute error of lift and drag, where the data gives forces
aero: {weight: 0.0, start_epoch: 0}  # relative error of lift and drag
mass: {weight: 0.0, start_epoch: 0}  # mass-flux residual beyond the CFD field's own
cl_floor: 0.1  # the aero term divides by no less than these
cd_floor: 0.005
