"""Naive agents, and one interface for them and for any other learner.

`__init__.pyi` lists the public names. They load on first use, so that only the learners that need
them import torch or scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
