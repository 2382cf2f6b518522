import errno
import os
import threading
from contextlib import ExitStack, closing
from copy import copy
from types import SimpleNamespace

import pytest
from pyocd.core.exceptions import ProbeError
from pyocd.probe import aggregator
from serial.tools import list_ports

from har_cli.device import link
from har_cli.device.link import Link
from har_cli.device.ports import SerialPort
from har_cli.errors import HarError
from har_cli.stages.bench import bench
from har_cli.stages.boards import boards
from har_cli.stages.export import export
from har_cli.stages.flash import flash
from har_cli.targets.programmers.pyocd import programmer
from tests import rig
from tests.device.fake_probe import Chip, FakeProbe, Nrf52840

pytestmark = pytest.mark.skipif(not hasattr(os, "openpty"), reason="there are no pseudo-terminals")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("flash"))
        rig.write_program()
        return export(kernels="fused").artifact.path.absolute()


@pytest.fixture
def desk(monkeypatch):
    """A board that runs another model, whose serial port is that of the ST-LINK with the id 066B."""
    board = rig.virtual(rig.built(seed=1))

    def start(flash):  # from what is in the chip's flash, not from the file
        board.image = copy(board.image)
        board.image.flash = flash[:0x4000]
        board.reset()

    def attach(*probes):
        monkeypatch.setattr(FakeProbe, "attached", probes)

    monkeypatch.setattr(aggregator, "PROBE_CLASSES", {"fake": FakeProbe})
    with rig.served(board, speed=1e-9) as port:
        usb = SimpleNamespace(
            device=port, description="STM32 STLink", serial_number="066b", vid=0x483, pid=0x374B
        )
        monkeypatch.setattr(list_ports, "comports", lambda: [usb])
        yield SimpleNamespace(port=port, start=start, attach=attach, usb=usb)


def untouched(chip):
    return chip.flash == Chip().flash


def test_the_probe_behind_the_port_programs_its_chip_and_no_other(desk, folder, capsys):
    ours, other = Chip(on_start=lambda flash: flash[:4] != b"ZZZZ" and desk.start(flash)), Chip()
    desk.attach(FakeProbe("0001", other), FakeProbe("066B", ours), FakeProbe("066B1", other))
    result = flash(folder, port=desk.port)
    assert (result.probe, result.hello.model_hash) == ("066B", rig.small_program().hash)
    assert ours.flash.startswith(result.firmware.image.flash) and ours.flash[0x4000:] == other.flash[0x4000:]
    assert untouched(other) and capsys.readouterr().out == ""
    assert [(port.device, port.is_st_link) for port in boards().ports] == [(desk.port, True)]


def test_an_nrf52840_is_programmed_through_its_j_link_unless_it_is_locked(desk):
    rig.write_program()
    folder = export(board="nrf52840-dk", kernels="fused").artifact.path
    board = rig.virtual(rig.built(board="nrf52840-dk", seed=1))

    def start(flash):
        if flash[:4] != b"ZZZZ":
            board.image = copy(board.image)
            board.image.flash = flash[:0x4000]
            board.reset()

    with rig.served(board, speed=1e-9) as port:
        vars(desk.usb).update(device=port, serial_number="000683123456", vid=0x1366, pid=0x1015)
        desk.attach()
        with pytest.raises(HarError, match="Install SEGGER's J-Link software"):
            flash(folder, port=port)
        for chip, message in (
            (Nrf52840(part=0x52832), "id 0x52832, and this image is for the nRF52840"),
            (Nrf52840(is_protected=True), "locked.*pyocd erase --chip --target nrf52840"),
        ):
            desk.attach(FakeProbe("683123456", chip, None))
            with pytest.raises(HarError, match=message):
                flash(folder, port=port)
            assert untouched(chip)
        desk.attach(FakeProbe("683123456", chip := Nrf52840(on_start=start), None))
        result = flash(folder, port=port)
    assert (result.probe, result.hello.model_hash) == ("683123456", rig.small_program().hash)
    assert chip.flash.startswith(result.firmware.image.flash)


def test_a_probe_is_never_guessed(desk, folder):
    chip = Chip()
    desk.attach(FakeProbe("0001", chip))
    with pytest.raises(HarError, match=r"ST-LINK that pyOCD cannot reach.*udev"):
        flash(folder, port=desk.port)
    desk.usb.vid = 0x0403  # a plain serial adapter
    with pytest.raises(HarError, match=r"no debug probe behind .* --probe: 0001"):
        flash(folder, port=desk.port)
    with pytest.raises(HarError, match="no debug probe 000"):
        flash(folder, port=desk.port, probe="000")
    desk.attach(FakeProbe("066B", chip), FakeProbe("066B", chip))
    with pytest.raises(HarError, match="2 probes"):
        flash(folder, port=desk.port)
    desk.attach()
    with pytest.raises(HarError, match="none is attached"):
        flash(folder, port=desk.port)
    assert untouched(chip)


@pytest.mark.parametrize(
    ("device_id", "board_id", "message"),
    [
        (0x10006433, None, "id 0x433, and this image is for the STM32L475VG"),
        (0x10076415, "0765", "NUCLEO-L476RG"),
    ],
)
def test_another_chip_or_board_is_refused_untouched(desk, folder, device_id, board_id, message):
    chip = Chip(device_id)
    desk.attach(FakeProbe("066B", chip, board_id))
    with pytest.raises(HarError, match=message):
        flash(folder, port=desk.port)
    assert untouched(chip) and not chip.halted


def test_a_word_that_did_not_take_is_found(desk, folder):
    desk.attach(FakeProbe("066B", Chip(stuck_at=0x400)))
    with pytest.raises(HarError, match="differs from the image"):
        flash(folder, port=desk.port)


def test_a_port_that_leads_to_another_board_is_found(desk, folder):
    desk.attach(FakeProbe("0001", Chip()))
    with pytest.raises(HarError, match=r"programmed and verified, but .* runs model"):
        flash(folder, port=desk.port, probe="0001")


def test_a_probe_that_fails_or_hangs_gives_a_message(desk, folder, monkeypatch):
    released = threading.Event()

    def fail():
        raise ProbeError("USB is busy")

    desk.attach(FakeProbe("066B", Chip(), opening=fail))
    with pytest.raises(HarError, match="Programming failed: USB is busy"):
        flash(folder, port=desk.port)
    monkeypatch.setattr(programmer, "PROGRAM_SECONDS", 0.2)
    desk.attach(FakeProbe("066B", Chip(), opening=lambda: released.wait() and fail()))
    with pytest.raises(HarError, match=r"took more than 0\.2 s"):
        flash(folder, port=desk.port)
    released.set()


def test_an_emulator_takes_the_image_over_its_port(folder):
    assert flash(folder, port="sim").hello.model_hash == rig.small_program().hash
    with rig.served(rig.virtual(rig.built(capture=True))) as port:
        with pytest.raises(HarError, match="runs a capture-only image"):
            bench(folder, port=port)
        assert flash(folder, port=port).probe is None
        assert bench(folder, port=port).figures == bench(folder).figures
    nucleo = rig.virtual(rig.built(board="nucleo-l476rg"))
    with rig.served(nucleo) as port, pytest.raises(HarError, match="emulates a nucleo-l476rg"):
        flash(folder, port=port)


def test_missing_busy_forbidden_and_silent_ports_each_have_their_message(monkeypatch, tmp_path):
    with pytest.raises(HarError, match="There is no port"):
        SerialPort(str(tmp_path / "ttyACM9"))
    (tmp_path / "notes").touch()
    with pytest.raises(HarError, match="cannot be opened as a serial port"):
        SerialPort(str(tmp_path / "notes"))
    monkeypatch.setattr(link, "_PATIENCE", (0.05, 0.05))
    near, far = os.openpty()
    with ExitStack() as stack:
        stack.callback(os.close, far)
        port = stack.enter_context(closing(SerialPort(os.ttyname(far))))
        with pytest.raises(HarError, match="is busy"):
            SerialPort(port.name)
        with pytest.raises(HarError, match="is silent"):
            Link(port).hello()
        os.write(near, b"Hello from another sketch\r\n")
        with pytest.raises(HarError, match="other firmware"):
            Link(port).hello()
        os.close(near)
        with pytest.raises(HarError, match="was disconnected"):
            Link(port).hello()

    def forbid(*arguments):  # permissions do not stop the root user, as whom CI may run
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(HarError, match=r"no permission.*dialout"):
        patch.setattr(os, "open", forbid)
        SerialPort("/dev/ttyACM0")
