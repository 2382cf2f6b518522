"""Options that the commands for boards share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from har_cli.data.settings import ModelReading
from har_cli.options import Argument, Option, Spread, last_written

HOW_IT_IS_READ = "It is read as `har predict` reads it, with options such as --units and --source-rate."

FirmwareFolder = Annotated[Path | None, last_written("FIRMWARE")]
SimFirmware = Annotated[
    Path | None,
    Argument(
        "The firmware that the virtual board runs, with `--port sim`. Default: the last one written from "
        "this folder.",
        "[FIRMWARE]",
    ),
]
PortName = Annotated[
    str,
    Option(
        "The board's serial port, such as /dev/ttyACM0 or COM3, or sim for the virtual board. `har boards` "
        "lists the ports.",
        "PORT|sim",
    ),
]
Play = Annotated[
    Path | None, Option(f"Feed this recording to the virtual board's sensor. {HOW_IT_IS_READ}", "RECORDING")
]
Seconds = Annotated[
    float | None, Field(gt=0), Option("Stop after this many seconds, instead of at Ctrl-C.", "S")
]
ReadingOptions = Annotated[Any, Spread(ModelReading, exclude=("split_column",))]
