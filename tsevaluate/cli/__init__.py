"""Arguments in, exit status out."""


def main() -> None:
    from tsevaluate.cli.app import run

    run()
