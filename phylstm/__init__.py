"""A magnet's field from its current."""

import logging

logging.getLogger(__name__).setLevel(logging.INFO)
