"""Arguments in, exit status out."""

import gc


def main() -> None:
    # Most of a small verdict's time goes on imports, whose objects the collector would search again and again in vain.
    gc.set_threshold(200_000)
    from tsevaluate.cli.app import run
    from tsevaluate.cli.streams import guard_streams

    guard_streams()
    try:
        run()
    finally:
        gc.freeze()
