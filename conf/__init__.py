"""The Hydra config groups, installed as flogen.conf."""
