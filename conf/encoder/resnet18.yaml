# Lists have one entry a group of blocks.
_target_: flogen.models.resnet.Resnet18Encoder
hidden_dims: [32, 48, 64, 96, 128]
num_blocks: null  # null: 2
strides: null  # null: 2
extra_first_conv: null  # [channels, kernel, stride, padding]
force_last_size: false  # average down to last_size
last_size: null  # null: whatever the layers give
preactive: false
actv: leaky_relu
