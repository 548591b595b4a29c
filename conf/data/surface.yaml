# cp and cf on 144 wall cells of 142 transonic airfoils.
path: package://flogen/examples/surface.h5
inputs: null  # channel names; null: all
outputs: null
pairs: all  # all: any case of a series may be the prior in training; design: only the design case
warp: 0.014  # slide each training pair's flow along the wall by about this share of a side
unwarped_steps: 2000  # the last steps of a run see the data as it is
val_fraction: 0.1  # of the airfoils
test_fraction: 0.1
split_seed: 0  # apart from `seed`, so that an ensemble's members share one split
folds: 5
fold: null  # 0 to folds - 1: test on that fold, for cross-validation
storage: auto  # auto, device, host or file
