"""Arguments in, exit status out."""

import gc

# Most of a small verdict's time goes on imports, whose objects the garbage collector would search again and again in
# vain. So it waits for this many new objects, in place of Python's few hundred.
_OBJECTS_BEFORE_COLLECTING = 200_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
    from tsevaluate.cli.app import run
    from tsevaluate.cli.streams import guard_streams

    guard_streams()
    try:
        run()
    finally:
        gc.freeze()  # which skips one last search on the way out
