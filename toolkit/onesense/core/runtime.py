"""How work is carried out. Nothing here changes what a run asks for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from onesense.core.errors import OnesenseError

# `accelerate launch` describes each process in torchrun's variables or in MPI's.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
)


@dataclass(frozen=True)
class Process:
    """This process's place among those that share a run.

    Args:
        rank: Its number, from 0.
        count: How many there are.
        local_rank: Its number on its own machine, which chooses its GPU.
    """

    rank: int = 0
    count: int = 1
    local_rank: int = 0

    @classmethod
    def launched(cls) -> "Process":
        """As the variables of torchrun, `accelerate launch` or MPI give it."""
        for names in _LAUNCHERS:
            if os.environ.get(names[1]):
                values = [os.environ.get(name, "").strip() or "0" for name in names]
                if all(map(str.isdecimal, values)) and int(values[0]) < int(values[1]):
                    return cls(*map(int, values))
                found = ", ".join(map("{}={}".format, names, values))
                raise OnesenseError(f"{found} is no process's place in a launch. Unset them.")
        return cls()


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """How work is carried out. None of it changes what a run asks for.

    Args:
        device: A torch device. By default a GPU, where there is one.
        batch_size: How many images a local model takes at once.
        offload: Keeps an image model's idle parts off the GPU.
        compile: Whether an image model's denoiser is compiled.
        timeout, retries, concurrency: For a server: the seconds that a request may take, how
            often it is tried again, and how many are under way at once.
        retry_failed: Whether recorded failures are made again.
        process: This call's share of the work, such as `Process.launched()`. By default, all.
        trust: The stored functions and addresses that may be used.
        same_model: Says that a model or judge is the one that made the stored work, where doing
            some again cannot tell.
    """

    device: str | None = None
    batch_size: int = 1
    offload: Literal["model", "sequential"] | None = None
    compile: bool = False
    timeout: float = 120.0
    retries: int = 3
    concurrency: int = 8
    retry_failed: bool = False
    process: Process = Process()
    trust: Sequence[str] = ()
    same_model: bool = False

    def __post_init__(self) -> None:
        # A tuple, since a runtime is a key to loaded models.
        trusted = [self.trust] if isinstance(self.trust, str) else self.trust
        object.__setattr__(self, "trust", tuple(trusted))
        for name in ("batch_size", "timeout", "concurrency"):
            if not getattr(self, name) > 0:
                raise OnesenseError(f"--{name.replace('_', '-')} must be above 0.")
        if self.retries < 0:
            raise OnesenseError("--retries must be 0 or more.")

    def torch_device(self) -> str:
        import torch

        if self.device:
            try:
                torch.empty(0, device=self.device)
            except (RuntimeError, AssertionError, ImportError) as error:
                cause = str(error).splitlines()[0]
                raise OnesenseError(f"Cannot use the device {self.device!r}: {cause}") from error
            return self.device
        if torch.cuda.is_available():
            if self.process == Process():  # A trainer has chosen its own.
                return f"cuda:{torch.cuda.current_device() if torch.cuda.is_initialized() else 0}"
            return f"cuda:{self.process.local_rank % torch.cuda.device_count()}"
        return "mps" if torch.backends.mps.is_available() else "cpu"
