"""`har flash`, `emulate`, `monitor`, `record` and `boards`."""

import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from typing import Any

from har_cli.cli import output
from har_cli.cli.command import Json, command
from har_cli.device.live import Prediction
from har_cli.errors import CheckFailed, HarError
from har_cli.feedback import log
from har_cli.stages.boards import boards
from har_cli.stages.emulate import emulate
from har_cli.stages.flash import flash
from har_cli.stages.monitor import monitor
from har_cli.stages.record import record

_MONITOR_HEADER = (
    f"{'Start s':>9} {'End s':>9} {'Cycles':>10} {'Clipped':>8} {'Dropped':>8} {'Confidence':>11}  Activity"
)
_MONITOR_ROW = (
    "{start_s:>9.2f} {end_s:>9.2f} {cycles:>10,} {clipped:>8,} {dropped:>8,} {percent:>11}  {label}"
)
_EVENT_HEADER = f"{'At (s)':>9} {'Clipped':>8} {'Dropped':>8} {'Confidence':>11}  Event"
_EVENT_ROW = "{time_s:>9.2f} {clipped:>8,} {dropped:>8,} {confidence:>11.0%}  {label}"


@contextmanager
def _stopping_as_for_ctrl_c() -> Iterator[None]:
    """A job in the background inherits an ignored Ctrl-C, and `kill` and `timeout` send another signal."""
    before = {n: signal.signal(n, signal.default_int_handler) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@command(flash)
def flash_command(as_json: Json = False, **given: Any) -> None:
    result = flash(**given)
    board, hello, size = result.firmware.board, result.hello, result.firmware.flash_bytes
    if as_json:
        facts = {"firmware": result.source.path, "port": result.port, "board": board.name}
        facts |= {"probe": result.probe, "model_hash": hello.model_hash or None, "flash_bytes": size}
        return output.print_json(facts | {"emulated": not hello.is_silicon})
    model = f"{hello.model_hash[:12]}, confirmed by the board" if hello.model_hash else "none: capture only"
    image = f"{output.size(size)}; the board's checksum of it agrees"
    rows = [
        ("Board", f"{board.name} on {result.port}" + ("" if hello.is_silicon else " (emulated)")),
        ("Probe", result.probe or "none"),
        ("Image", "the sketch; the board confirms its id" if board.is_arduino else image),
        ("Model", model),
    ]
    output.print_tables(output.table("Flashed", ["", ""], rows, text=(0, 1)))


@command(emulate)
def emulate_command(as_json: Json = False, **given: Any) -> None:
    with _stopping_as_for_ctrl_c(), suppress(KeyboardInterrupt), emulate(**given) as server:
        if as_json:
            output.print_json({"port": server.port})
            sys.stdout.flush()
        else:
            output.print_line(server.port)
        log.info("The virtual board is on %s. Press Ctrl-C to stop.", given.get("link", server.port))
        server.serve()


def _print_predictions(seen: list[Prediction]) -> None:
    totals = {key: getattr(seen[-1], key) if seen else 0 for key in ("clipped", "dropped")}
    rows = [{key: value for key, value in asdict(each).items() if key != "only_events"} for each in seen]
    events = [event for row in rows if (event := row.pop("event"))]
    output.print_json({"predictions": rows, "events": events, **totals})


def _line(prediction: Prediction) -> str:
    percent = "-" if prediction.confidence is None else f"{prediction.confidence:.0%}"
    line = _MONITOR_ROW.format(**vars(prediction), percent=percent)
    if event := prediction.event:
        line += f"  EVENT {event.label} at {event.time_s:.2f} s, {event.confidence:.0%}"
    if prediction.learned is not None:
        line += "  (learned)" if prediction.learned else "  (not learned)"
    return line.replace("\n", "\\n")


def _show(prediction: Prediction, before: Prediction | None) -> None:
    """A line for each window, or for each event if the model has nothing else."""
    if not before:
        output.print_line(_EVENT_HEADER if prediction.only_events else _MONITOR_HEADER)
    if not prediction.only_events:
        output.print_line(_line(prediction))
    elif event := prediction.event:
        output.print_line(_EVENT_ROW.format(**vars(prediction) | vars(event)).replace("\n", "\\n"))
    elif prediction.dropped and not (before and before.dropped):
        log.warning(
            "The board is dropping samples, so it may miss events. Preprocess with a longer --stride, or "
            "train a smaller model."
        )


@command(monitor)
def monitor_command(as_json: Json = False, **given: Any) -> None:
    seen: list[Prediction] = []
    before: Prediction | None = None
    learned: Counter[bool | None] = Counter()
    try:
        with _stopping_as_for_ctrl_c(), suppress(KeyboardInterrupt), closing(monitor(**given)) as predictions:
            for prediction in predictions:
                learned[prediction.learned] += 1
                if as_json:
                    seen.append(prediction)
                else:
                    _show(prediction, before)
                before = prediction
    except HarError:
        if seen:  # what came before the board was lost is still a result
            _print_predictions(seen)
        raise
    if as_json:
        _print_predictions(seen)
    if "teach" in given:
        said = f"The board learned {learned[True]} of {learned.total()} windows as {given['teach']}."
        if learned[False]:
            said += f" It refused {learned[False]}, which looked just like another class that it knows."
        if not learned[True]:
            raise CheckFailed(said)
        log.info("%s", said)


@command(record)
def record_command(as_json: Json = False, **given: Any) -> None:
    with _stopping_as_for_ctrl_c():
        result = record(**given)
    if as_json:
        output.print_json(asdict(result))
    else:
        timing = f", {result.seconds:.1f} s at {result.rate_hz:.4g} Hz" if result.seconds else ""
        rows = [
            *(("File", path) for path in result.paths),
            ("Rows", f"{result.rows:,}{timing}"),
            ("Channels", ", ".join(result.channels)),
            ("Skipped", f"{result.skipped:,} banners, half rows or damaged lines"),
        ]
        if result.dropped:
            rows.append(("Dropped", f"{result.dropped:,} samples, left as gaps"))
        title = f"Recorded {given['label']}, by {given['subject']}"
        output.print_tables(output.table(title, ["", ""], rows, text=(0, 1)))
    if result.cut_short:
        if "takes" in given:
            raise CheckFailed(f"{len(result.paths)} of {given['takes']} takes are saved. {result.cut_short}")
        message = f"{result.cut_short} What was recorded is in {result.path}."
        if "seconds" in given:
            raise CheckFailed(f"The recording is shorter than {given['seconds']:g} s. {message}")
        log.warning("%s", message)


@command(boards)
def boards_command(as_json: Json = False) -> None:
    result = boards()
    if as_json:
        described = [board.model_dump() for board in result.boards]
        return output.print_json({"boards": described, "ports": list(map(asdict, result.ports))})
    known = []
    for b in result.boards:
        sizes = f"{b.clock_hz / 1e6:g} MHz", f"{b.flash.bytes // 1024:,} kB", f"{b.ram.bytes // 1024:,} kB"
        programmer = "your own tools" if b.probe is None else b.programmer
        known.append((b.name, b.title, programmer, b.sensor or "none", *sizes))
    ports = [(p.device, p.description, p.serial_number if p.is_st_link else "") for p in result.ports]
    ports.append(("sim", "the virtual board", ""))
    columns = ["Name", "Board", "Flashed with", "Sensor", "Clock", "Flash", "RAM"]
    output.print_tables(
        output.table("Boards", columns, known, text=(0, 1, 2, 3)),
        output.table("Ports", ["Port", "What it is", "ST-LINK"], ports, text=(0, 1, 2)),
    )
