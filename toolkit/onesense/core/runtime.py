"""How work is carried out. Nothing here is stored with a run or changes what it asks for."""

import os
from dataclasses import dataclass, field
from typing import Literal

from onesense.core.errors import OnesenseError


def _from_launcher(default: int, *variables: str) -> int:
    """`accelerate launch` describes each process in torchrun's variables or in MPI's."""
    return next((int(os.environ[name]) for name in variables if os.environ.get(name)), default)


@dataclass(frozen=True)
class Process:
    """This process's place among those that share a run. They never wait for each other."""

    rank: int = 0
    count: int = 1
    local_rank: int = 0

    @classmethod
    def launched(cls) -> "Process":
        return cls(
            _from_launcher(0, "RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK"),
            _from_launcher(1, "WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"),
            _from_launcher(0, "LOCAL_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK"),
        )


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """The device, batches, time-outs and retries. None of it is stored with a run."""

    device: str | None = None
    batch_size: int = 1
    offload: Literal["model", "sequential"] | None = None
    compile: bool = False
    timeout: float = 120.0
    retries: int = 3
    concurrency: int = 8
    retry_failed: bool = False
    process: Process = field(default_factory=Process.launched)

    def __post_init__(self) -> None:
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
            return f"cuda:{self.process.local_rank % torch.cuda.device_count()}"
        return "mps" if torch.backends.mps.is_available() else "cpu"
