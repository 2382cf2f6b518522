"""`har`, and `python -m har_cli`."""

from har_cli import process, shutdown


def main() -> None:
    process.tune()
    with shutdown.tidily():
        from har_cli import cli

        cli.main()


if __name__ == "__main__":
    main()
