"""A whole virtual board, which is also the port to it."""

import math
from functools import partial

import numpy as np

from har_cli.device.link import RecordingEnded
from har_cli.device.virtual.activity import Activity
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.targets.descriptions import BAUD, Chip
from har_cli.targets.emulator import Motion
from har_cli.targets.emulator.parts import I2cPart, Ina228, VirtualSensor
from har_cli.targets.emulator.processor import Processor
from har_cli.targets.emulator.uart import Uart
from har_cli.targets.folders import folder_of, module_of

_HUNG_SECONDS = 10  # of the board's own time without a look at the serial port
_SERIAL_BYTE_SECONDS = 10 / BAUD
_TICKS_A_SECOND = 10  # how often an idle board wakes when no sample is due


def _lying_flat(rate_hz: float) -> np.ndarray:
    return np.array([[0, 0, 0, 0, 0, 1.0]])


class VirtualBoard:
    """It runs only inside calls, and its clock jumps over the time in which it would be idle.

    `motion` is played into the sensor, once unless `loop` is set. An image with a meter finds one attached.
    """

    name = "the virtual board"

    def __init__(self, firmware: Firmware, motion: Motion | None = None, loop: bool = False) -> None:
        self.image, self.board, self._shunt_ohms = firmware.image, firmware.board, firmware.options.shunt_ohms
        self._motion, self._loop = motion or _lying_flat, loop or not motion
        self._reads_sensor = firmware.sensor is not None
        self.reset()

    def reset(self) -> None:
        board = self.board
        if board.virtual is None:
            raise HarError(f"There is no virtual {board.name}. Name the real board's port with --port.")
        self.processor = Processor(self.image, board)
        self.buses: dict[str, dict[int, I2cPart]] = {"sensor": {}, "meter": {}}
        self.sensor: VirtualSensor | None = None
        # An image that reads no sensor runs on a board whose sensor has no virtual part.
        if board.sensor and (
            self._reads_sensor or (folder_of("sensor", board.sensor) / "virtual.py").exists()
        ):
            part = module_of("sensor", board.sensor, "virtual").Sensor
            sensor = part(self._motion, board.clock_hz, lambda: self.processor.counter.cycles, self._loop)
            self.sensor = self.buses["sensor"][sensor.address] = sensor
        if self._shunt_ohms and board.power:
            meter = Ina228(self._shunt_ohms, board.power.active_mw / 1000, lambda: self.seconds)
            self.buses["meter"][meter.address] = meter
        port = self._port = board.virtual.serial
        family = Chip.with_serial_port(port, board.family)
        chip = module_of("chip", family.name, "virtual").Chip(self.processor, self.buses, self._sample_waits)
        self._uart = Uart(self.processor, family.serial_ports[port], partial(chip.check_serial_port, port))
        self._chip, chip.before_clock_change = chip, self._account
        self.activity, self.is_asleep = Activity(), False
        self._accounted = self._unaccounted_from = 0  # a cycle; and a place in the bytes that are not taken
        self._settle()

    @property
    def seconds(self) -> float:
        """The board's own time since its last reset."""
        return self.processor.counter.cycles / self.board.clock_hz

    def _sample_waits(self) -> bool:
        return self.sensor is not None and self.sensor.interrupt_pin()

    def _settle(self) -> None:
        """Run until the firmware has nothing to do."""
        self._uart.line.empty_polls = 0
        self.processor.run(_HUNG_SECONDS * self.board.clock_hz)
        if self.processor.is_at_wfi:
            self._chip.sleep(self._port, self._uart.registers)
            self._account()
            self.is_asleep = True
            if self._chip.receives_asleep and self._uart.has_waiting:
                self._wake(self._port)
        elif self.processor.counter.deadline:
            raise self.processor.crash(f"it has not looked at its serial port for {_HUNG_SECONDS} s")

    def _account(self) -> None:
        """Add the time since the last call to `activity`. The clocks have not changed since then."""
        counter, chip, clocks = self.processor.counter, self._chip, self._chip.clocks
        sent = len(self._uart.sent) - self._unaccounted_from
        running = (counter.cycles - self._accounted) / clocks.core_hz
        waiting = chip.bus_seconds + sent * _SERIAL_BYTE_SECONDS
        self.activity.running[clocks] += running
        self.activity.waiting[clocks] += waiting
        self.activity.bus += chip.bus_seconds
        if (
            clocks.core_hz < self.board.clock_hz
        ):  # the counter is the board's time, in cycles of its full clock
            counter.cycles = self._accounted + round((running + waiting) * self.board.clock_hz)
            if sent:
                chip.check_serial_port(self._port, self._uart.registers)
        self._accounted, self._unaccounted_from, chip.bus_seconds = counter.cycles, len(self._uart.sent), 0
        self._uart.line.empty_polls = 0  # firmware that changes its clock is not idle

    def _wake(self, by_serial_port: str | None = None) -> None:
        cycles, power = self.processor.counter.cycles, self.board.power
        self.activity.asleep += (cycles - self._accounted) / self.board.clock_hz
        self.activity.wakes += 1
        self._chip.wake(by_serial_port)
        waking = power.sleep.wake_us / 1e6 if power and power.sleep else 0
        self.activity.waiting[self._chip.clocks] += waking
        self._accounted = self.processor.counter.cycles = cycles + round(waking * self.board.clock_hz)
        self.is_asleep = False
        self._settle()

    def _attend(self) -> None:
        if not self.is_asleep:
            self._settle()
        elif self._sample_waits() or self.processor.counter.cycles >= (self._chip.alarm_at or math.inf):
            self._wake()

    def tick(self) -> None:
        """Let the time pass until the next sample or the chip's alarm, and let the firmware deal with it."""
        # A sample that came while the firmware was busy gets its turn before the clock moves on.
        if self._sample_waits():
            self._attend()
        counter, due = self.processor.counter, self.sensor and self.sensor.next_sample_at
        due = due or counter.cycles + self.board.clock_hz // _TICKS_A_SECOND
        alarm = self._chip.alarm_at if self.is_asleep else None
        counter.cycles = max(min(due, alarm or due), counter.cycles)
        self._attend()

    def take(self) -> bytes:
        """What the firmware has sent."""
        data = bytes(self._uart.sent)
        self._uart.sent.clear()
        self._unaccounted_from -= len(data)
        return data

    def write(self, data: bytes) -> None:
        if self.is_asleep and not self._chip.receives_asleep:
            began = self.seconds
            self._wake(self._port)
            data = data[math.ceil((self.seconds - began) / _SERIAL_BYTE_SECONDS) :]  # the rest came too soon
        self._uart.queue(data)
        if self.is_asleep:
            self._wake(self._port)
        else:
            self._settle()

    def read(self, timeout: float) -> bytes:
        """`timeout` is in the board's own time."""
        until = self.seconds + timeout
        while not self._uart.sent and self.seconds < until:
            if self.sensor and self.sensor.has_ended:
                raise RecordingEnded("The recording that was played into the virtual board has ended.")
            self.tick()
        return self.take()

    def close(self) -> None:
        pass
