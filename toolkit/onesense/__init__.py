"""Find, measure and fix ambiguity in text-to-image prompts.

`__init__.pyi` lists the public interface. Each name is imported on first use, so that importing
onesense costs nothing.
"""

import sys

import lazy_loader

from onesense._aliases import AliasImporter

sys.meta_path.insert(0, AliasImporter())
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
