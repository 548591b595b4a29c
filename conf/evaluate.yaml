checkpoint: null  # a run folder or checkpoint file; a sweep folder or a list makes an ensemble
input: null  # a database or record file; null: the run's own test split
output: null  # a folder; null: a new one beside the checkpoint
device: auto
trust: false  # let the checkpoint build classes that are not flogen's own

# PhyLSTM
warmup: 0  # measured samples to read at the start of each record
score_from: null  # the first sample of each record that counts
