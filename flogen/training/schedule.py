"""The learning rate as a function of the step: warm-up, a flat part, then decay."""

import math

from flogen.config import SchedulerSettings


def rate_factor(schedule: SchedulerSettings, step: int, total_steps: int) -> float:
    """The share of the peak rate at `step`, counted from 0."""
    warm = min(1.0, (step + 1) / max(1.0, schedule.warmup * total_steps))
    if not schedule.decay:
        return warm
    progress = max(0.0, 1 - (total_steps - step) / (schedule.decay * total_steps))
    if schedule.shape == "exponential":
        return warm * schedule.final**progress
    left = 1 - progress if schedule.shape == "linear" else (1 + math.cos(math.pi * progress)) / 2
    return warm * (schedule.final + (1 - schedule.final) * left)
