_target_: flogen.models.resnet.Resnet18Decoder
hidden_dims: [128, 96, 64, 48, 32]  # the first is the starting map's; each other is a group's
num_blocks: null  # null: 2
scales: null  # null: 2 in a field; in a profile, even steps up to the data's size
last_size: null  # null: the encoder's bottleneck
output_size: null  # null: the data's
preactive: false
actv: leaky_relu
last_actv: null
