"""Isaac Lab's recorders and monitor. Names load on first use, so a worker that imports a submodule loads no NVML."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
