"""Answers as arduino-cli does with `--format json`. `state.json` says what is installed and what fails."""

import json
import sys
import time
from pathlib import Path

home = Path(sys.argv[1])
state, arguments = json.loads((home / "state.json").read_text()), sys.argv[2:]
with (home / "calls.jsonl").open("a") as calls:
    print(json.dumps(arguments), file=calls)


def answer(report, status=0):
    print(json.dumps(report, indent=2))
    sys.exit(status)


def value(flag):
    return arguments[arguments.index(flag) + 1]


if arguments[:2] == ["core", "list"]:
    answer({"platforms": [{"id": name} for name in state["cores"]]})
if arguments[:2] == ["lib", "list"]:
    answer({"installed_libraries": [{"library": {"name": name}} for name in state["libraries"]]})
sketch = next(Path(each) for each in arguments if Path(each, f"{Path(each).name}.ino").is_file())
if arguments[0] == "compile":
    if failure := state.get("compile"):
        answer({"success": False, **failure}, 1)
    Path(value("--output-dir")).mkdir()
    Path(value("--output-dir"), "built").write_text((sketch / "src" / "har_sketch_id.h").read_text())
    answer({"success": True})

import serial  # noqa: E402

time.sleep(state.get("upload_seconds", 0))
if failure := state.get("upload"):
    print(json.dumps({"error": failure}), file=sys.stderr)
    sys.exit(1)
serial.Serial(value("--port"), exclusive=True).close()  # the real one opens it, to restart the board
(home / "uploaded").write_text(Path(value("--input-dir"), "built").read_text())
answer({"updated_upload_port": {"address": state.get("moves_to", value("--port"))}})
