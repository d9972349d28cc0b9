"""Find, measure and fix ambiguity in text-to-image prompts.

`__init__.pyi` lists the public interface. Each name is imported on first use, so that importing
onesense costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
