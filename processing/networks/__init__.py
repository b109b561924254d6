"""What every network shares: the choice of device, and the perceptual features."""

import os

# Read as torch loads. Its idle threads would spin for milliseconds on the pixel kernels' cores.
os.environ.setdefault("GOMP_SPINCOUNT", "8000")
