# Lists have one entry a block. In 2-D an entry is a number or an [i, j] pair.
_target_: flogen.models.conv.ConvEncoder
hidden_dims: [64, 128, 256]
kernel_sizes: null  # null: 3
strides: null  # null: 2
paddings: null  # null: half the kernel
pool_kernels: null  # 0: no pooling in that block; null: 3, in as many blocks as leave four points
pool_strides: null  # null: 2
pool: avg  # avg or max
actv: leaky_relu
bn: false
last_size: null  # null: whatever the layers give
