"""The hand-written STM32L4 header against the SVD file that pyOCD ships."""

import re
import zipfile
from importlib.resources import files
from xml.etree import ElementTree

from har_cli.targets import shipped_boards
from har_cli.targets.descriptions import Chip
from har_cli.targets.folders import folder_of

# The header names one of each family of identical peripherals.
FAMILIES = {"GPIO": ("GPIOA", "GPIOB", "GPIOD"), "USART": ("USART1", "USART2"), "I2C": ("I2C1", "I2C2")}


def svd_values():
    with zipfile.ZipFile(files("pyocd") / "debug" / "svd" / "svd_data.zip") as archive:
        device = ElementTree.fromstring(archive.read("STM32L4x5.svd"))
    peripherals = {peripheral.findtext("name"): peripheral for peripheral in device.iter("peripheral")}
    values = {}
    for name, peripheral in peripherals.items():
        values[f"{name}_BASE"] = int(peripheral.findtext("baseAddress"), 0)
        for register in peripherals.get(peripheral.get("derivedFrom"), peripheral).iter("register"):
            prefix = f"{name}_{register.findtext('name')}"
            values[prefix] = int(register.findtext("addressOffset"), 0)
            for field in register.iter("field"):
                values[f"{prefix}_{field.findtext('name')}"] = int(field.findtext("bitOffset"))
    return values


def test_every_address_and_bit_agrees_with_the_svd_file():
    header = (folder_of("chip", "stm32l4") / "stm32l4.h").read_text()
    defined, svd = re.findall(r"^#define (\w+) (\w+)$", header, re.MULTILINE), svd_values()
    assert len(defined) > 70
    for name, value in defined:
        family, rest = name.split("_", 1)
        for member in FAMILIES.get(family, [family]):
            assert svd[f"{member}_{rest}"] == int(value.rstrip("u"), 0), name
    for name, port in Chip.named("stm32l4").serial_ports.items():
        expected = [svd[f"{name}_{key}"] for key in ("BASE", "ISR", "RDR", "TDR")]
        assert [port.base, port.status, port.receive, port.transmit] == expected
    for board in shipped_boards():
        assert not board.probe or board.probe["id_address"] == svd["DBGMCU_BASE"] + svd["DBGMCU_IDCODE"]
