"""`har`, and `python -m har_cli`."""

from har_cli import ending, process


def main() -> None:
    process.tune()
    with ending.tidily():
        from har_cli import cli

        cli.main()


if __name__ == "__main__":
    main()
