from .errors import InputError as InputError
from .errors import LeftOutWarning as LeftOutWarning
from .version import __version__ as __version__
