import hashlib
import json
from typing import Any

from har_cli.artifacts.format1.model import cosine_head
from har_cli.artifacts.format1.stored import Stored, pick

_OF_TASK = ("name", "classes", "split_by", "recipe", "signal", "first_label", "program_hash")


def upgrade(old: Stored) -> dict[str, Any]:
    tasks = [pick(task, *_OF_TASK) | cosine_head(task) for task in old.tasks]
    return {**pick(old.tasks[0], "family"), **pick(old.info, "program_hash"), "tasks": tasks}


def upgrade_file(name: str, data: bytes, artifact: Any) -> bytes:
    """Only window operators were listed, and the hash was that of the two files."""
    if name != "program.json":
        return data
    program = json.loads(data)
    recipe, operators = program["recipe"], program["operators"]
    window = {"kind": "Window", "name": "window", "length": recipe["window"], "stride": recipe["stride"]}
    operators.insert(0, window | {"inputs": ["gravity" if program["gravity"] else "sample"]})
    if program["gravity"]:
        measured = [channel["source"] or channel["name"] for channel in recipe["channels"]]
        gravity = {
            "source": [list(dict.fromkeys(measured)).index(channel) for channel in measured],
            "parts": [channel["part"] for channel in recipe["channels"]],
            "cutoff_hz": recipe["gravity_hz"],
        }
        operators.insert(
            0, {"kind": "Gravity", "name": "gravity", "inputs": ["sample"]} | gravity | program["gravity"]
        )
    if program["smoothing"] > 1:
        smooth = {"kind": "Smooth", "name": "smooth", "windows": program["smoothing"]}
        operators.append(smooth | {"inputs": [operators[-1]["name"]]})
    program["hash"] = hashlib.sha256(data + artifact.read_as_stored("program.safetensors")).hexdigest()
    return json.dumps(program).encode()
