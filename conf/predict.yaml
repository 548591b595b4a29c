checkpoint: null  # a run folder or checkpoint file; a sweep folder or a list makes an ensemble
input: null  # a database, solver file or record file; null: the run's own test split
output: null  # .h5, .csv or .vts; null: a new prediction.h5 beside the checkpoint
device: auto
plot: true  # draw the prediction beside the output
trust: false  # let the checkpoint build classes that are not flogen's own

# Airfoils
conditions: {}  # conditions.aoa=[0,1,2] or 'conditions.aoa=range(0,4,0.5)'; unnamed ones keep the prior's value
target_cl: null  # [0.5,0.7]: solve for the angles of attack that give these lifts
samples: 0  # latent samples, for the stochastic concat modes
seed: 0  # of those samples
grid: null  # the grid file, where input is a Plot3D solution
prior: {}  # prior.aoa=2: the conditions of a solver file that does not hold them

# PhyLSTM
warmup: 0  # measured samples to read at the start of each record
