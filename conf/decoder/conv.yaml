_target_: flogen.models.conv.ConvDecoder
hidden_dims: [256, 128, 64, 64]  # the first is the starting map's; each other is a block's
sizes: null  # one a block; null: even steps up to the data's size
kernel_sizes: null  # odd; null: 3
last_size: null  # null: the encoder's bottleneck
actv: leaky_relu
bn: false
last_actv: null
