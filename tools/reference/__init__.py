"""The pages of docs/reference, made from the declarations in the code.

`python -m tools.reference` writes them, and tests/test_reference.py fails if one is out of date.
"""

from tools.reference import artifacts, boards, c_interface, commands, datasets, operators, protocol
from tools.reference.markdown import ROOT

FOLDER = ROOT / "docs" / "reference"
PAGES = {
    "artifacts.md": artifacts.page,
    "boards.md": boards.page,
    "c-interface.md": c_interface.page,
    "commands.md": commands.page,
    "datasets.md": datasets.page,
    "operators.md": operators.page,
    "protocol.md": protocol.page,
}
