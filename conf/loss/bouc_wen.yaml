# Every term is scaled to about 1. D is the time derivative; a model uses the terms that it has nets for.
field: {weight: 1.0, start_epoch: 0}  # B against the measured field
rate: {weight: 0.1, start_epoch: 0}  # dB against D of the measured field
consistency: {weight: 0.1, start_epoch: 0}  # D B against dB; from phylstm2
dynamics: {weight: 0.01, start_epoch: 0}  # D dB against -G; from phylstm2
hysteresis: {weight: 0.01, start_epoch: 0}  # D r against dr; phylstm3
eddy_consistency: {weight: 0.1, start_epoch: 0}  # D Ie against dIe; eddy=head
eddy_equation: {weight: 0.1, start_epoch: 0}  # dIe against a dI + b Ie; eddy=head
