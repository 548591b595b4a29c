"""Train and use physics surrogates."""
