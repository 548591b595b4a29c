checkpoint: null  # a run folder or checkpoint file
output: null  # null: a new model.onnx beside the checkpoint
trust: false  # let the checkpoint build classes that are not flogen's own
