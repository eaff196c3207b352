"""Should this forecast replace the one we use?

Names load on first use, so that the command line and array-only scripts import just what they need.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
