"""Experiments: comparisons of learners, and reproductions of the three papers.

`__init__.pyi` lists the public names. They load on first use, so the command line starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
