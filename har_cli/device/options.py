"""Options that the commands for boards share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from har_cli.data.settings import ModelReading
from har_cli.options import Argument, Option, Spread, last_written

HOW_IT_IS_READ = "It is read as by `har predict`, and takes the same --units, --map, --source-rate and so on."

FirmwareFolder = Annotated[Path | None, last_written("FIRMWARE")]
SimFirmware = Annotated[
    Path | None, Argument("For --port sim. Default: the last written from this folder.", "[FIRMWARE]")
]
PortName = Annotated[str, Option("A serial port, or the virtual board.", "PORT|sim")]
Play = Annotated[Path | None, Option(f"For the virtual board's sensor. {HOW_IT_IS_READ}", "RECORDING")]
Seconds = Annotated[float | None, Field(gt=0), Option("Stop after this long, instead of at Ctrl-C.", "S")]
ReadingOptions = Annotated[Any, Spread(ModelReading, exclude=("split_column",), hidden=True)]
