"""Combine datacards, pyhf workspaces and yield tables.

`read` gives an experiment. `load` gives an `Analysis`, which also keeps the file's names, its
single regions and notes on how it was read. `write` and `to_text` go the other way.
"""

import lazy_loader

# Each name in __init__.pyi is imported when it is first used, so that a command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
