"""Isaac Lab's recorders and monitor. Names load on first use, so importing the base class loads no NVML."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
