"""The comparison Space on ZeroGPU. ONESENSE_DEMO_FLAGS holds the flags of `onesense demo`."""

import spaces  # It must come before torch, whose CUDA calls it stands in for.
import torch

from onesense.apps.compare import launch
from onesense.cli.demo import space_app

# transformers asks this in every model, even on the CPU, and `spaces` does not stand in for it.
# Reaching the driver from this process would break CUDA in the workers that are forked from it.
is_capturing = torch.cuda.is_current_stream_capturing
torch.cuda.is_current_stream_capturing = lambda: torch.cuda.is_initialized() and is_capturing()

# ZeroGPU wants the image models on CUDA at import. Each call draws one image.
demo = space_app("--model sdxl", on_gpu=spaces.GPU(duration=30))

if __name__ == "__main__":
    launch(demo)
