"""Choosing the device and the precision, and measuring the memory there is."""

import multiprocessing
import os
from pathlib import Path

import torch

from flogen.errors import UserError, require


def choose_device(name: str) -> torch.device:
    """`auto` is this process's GPU where there is one, and otherwise the CPU."""
    if name in ("auto", "cuda") and torch.cuda.is_available():
        name = f"cuda:{_process_number() % torch.cuda.device_count()}"
    try:
        device = torch.device("cpu" if name == "auto" else name)
    except RuntimeError as error:
        raise UserError(f"device={name} is not known. Use auto, cpu, cuda or cuda:N.") from error
    require(device.type in ("cpu", "cuda"), f"device={name} is not supported. Use auto, cpu, cuda or cuda:N.")
    if device.type == "cuda":
        count = torch.cuda.device_count()
        require((device.index or 0) < count, f"device={name}: torch sees {count} GPUs here. Use auto or cpu.")
        # Otherwise float32 convolutions keep ten bits, too few for drag. Speed comes from bf16 instead.
        torch.backends.cudnn.allow_tf32 = False
    return device


def _process_number() -> int:
    """torchrun numbers its processes in the environment, and a pool numbers its workers in their names."""
    worker = multiprocessing.current_process().name.rpartition("-")[2]
    return int(os.environ.get("LOCAL_RANK", worker if worker.isdigit() else 0))


def gains_from_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16 itself. Emulating it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()


def memory_bytes(device: torch.device) -> float:
    """What this process may use: a GPU's free memory, or the host's within its limits."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    if os.name != "posix":
        return 8e9
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits()]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0) / int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def _cgroup_limits() -> list[int]:
    """Containers and Slurm cap memory on the process's control group or on one above it."""
    membership = Path("/proc/self/cgroup")
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controller, group = line.split(":", 2)
        for level in (Path(group), *Path(group).parents):
            for name in ("memory.max", "memory.limit_in_bytes"):
                file = Path(f"/sys/fs/cgroup/{controller}{level}/{name}")
                if file.exists() and (text := file.read_text().strip()).isdigit():
                    limits.append(int(text))
    return limits
