defaults:
  - conv

_target_: flogen.models.conv.UnetEncoder
