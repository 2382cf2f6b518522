"""The hand-written headers of the chips against the SVD files that pyOCD ships."""

import re
import zipfile
from importlib.resources import files
from xml.etree import ElementTree

from har_cli.targets import find_board
from har_cli.targets.descriptions import Chip
from har_cli.targets.folders import folder_of

# The header names one of each family of identical peripherals.
FAMILIES = {"GPIO": ("GPIOA", "GPIOB", "GPIOD"), "USART": ("USART1", "USART2"), "I2C": ("I2C1", "I2C2")}


def registers_in(group, prefix, start=0):
    for item in group:
        if item.tag in ("register", "cluster"):
            name = f"{prefix}_{item.findtext('name').removesuffix('[%s]')}"
            offset = start + int(item.findtext("addressOffset"), 0)
            yield from registers_in(item, name, offset) if item.tag == "cluster" else [(name, offset, item)]


def svd_values(file):
    with zipfile.ZipFile(files("pyocd") / "debug" / "svd" / "svd_data.zip") as archive:
        device = ElementTree.fromstring(archive.read(file))
    peripherals = {peripheral.findtext("name"): peripheral for peripheral in device.iter("peripheral")}
    values = {}
    for name, peripheral in peripherals.items():
        values[f"{name}_BASE"] = int(peripheral.findtext("baseAddress"), 0)
        described = peripherals.get(peripheral.get("derivedFrom"), peripheral)
        for prefix, offset, register in registers_in(described.iterfind("registers/*"), name):
            values[prefix] = offset
            for field in register.iter("field"):
                field_name = f"{prefix}_{field.findtext('name')}"
                values[field_name] = int(field.findtext("bitOffset") or field.findtext("lsb"))
                for choice in field.iter("enumeratedValue"):
                    values[f"{field_name}_{choice.findtext('name')}"] = int(choice.findtext("value"), 0)
    return values


def check_header(chip, svd, at_least):
    header = (folder_of("chip", chip) / f"{chip}.h").read_text()
    defined = re.findall(r"^#define (\w+) (\w+)$", header, re.MULTILINE)
    assert len(defined) >= at_least
    for name, value in defined:
        family, rest = name.split("_", 1)
        for member in FAMILIES.get(family, [family]):
            assert svd[f"{member}_{rest}"] == int(value.rstrip("u"), 0), name


def test_every_stm32l4_address_and_bit_agrees_with_the_svd_file():
    svd = svd_values("STM32L4x5.svd")
    check_header("stm32l4", svd, at_least=70)
    for name, port in Chip.named("stm32l4").serial_ports.items():
        expected = [svd[f"{name}_{key}"] for key in ("BASE", "ISR", "RDR", "TDR")]
        assert [port.base, port.status, port.receive, port.transmit] == expected
    for board in map(find_board, ("b-l475e-iot01a", "nucleo-l476rg")):
        assert board.probe["id_address"] == svd["DBGMCU_BASE"] + svd["DBGMCU_IDCODE"]


def test_every_nrf52840_address_bit_and_value_agrees_with_the_svd_file():
    svd = svd_values("nrf52840.svd")
    check_header("nrf52840", svd, at_least=35)
    port, probe = Chip.named("nrf52840").serial_ports["UART0"], find_board("nrf52840-dk").probe
    expected = [svd[f"UART0_{key}"] for key in ("BASE", "EVENTS_RXDRDY", "EVENTS_TXDRDY", "RXD", "TXD")]
    assert [port.base, port.status, port.sent, port.receive, port.transmit] == expected
    assert probe["id_address"] == svd["FICR_BASE"] + svd["FICR_INFO_PART"]
    assert probe["id"] == svd["FICR_INFO_PART_PART_N52840"]
