from har_cli.cli import main

main()
