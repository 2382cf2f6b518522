"""The LSM6DSL, register by register. It decodes them as the data sheet does, and not by `sensor.toml`.

It models neither the part's noise nor its filters, and its rate is exactly the nominal one. So it cannot show
what the extra noise of low-power mode costs a model.
"""

from har_cli.targets.emulator.parts import SensorMode, VirtualSensor

_FIFO_CTRL1, _FIFO_CTRL2, _FIFO_CTRL3, _FIFO_CTRL5, _INT1_CTRL, _WHO_AM_I = 0x06, 0x07, 0x08, 0x0A, 0x0D, 0x0F
_CTRL1_XL, _CTRL2_G, _CTRL3_C, _CTRL6_C, _CTRL7_G = 0x10, 0x11, 0x12, 0x15, 0x16
_OUTX_L_G, _FIFO_STATUS1, _FIFO_DATA_OUT_L = 0x22, 0x3A, 0x3E
_RATES_HZ = (0, 12.5, 26, 52, 104, 208, 416, 833, 1666, 3332, 6664)
_CONTINUOUS, _FIFO_WORDS = 6, 2048


class Sensor(VirtualSensor):
    address = 0x6A

    def reset(self) -> None:
        super().reset()
        self._pointer = 0
        self._registers = bytearray(256)
        self._registers[_WHO_AM_I], self._registers[_CTRL3_C] = 0x6A, 0x04
        self._stored: list[int] = []  # the channels that go into the FIFO

    def _rate_codes(self) -> tuple[int, int]:
        return self._registers[_CTRL1_XL] >> 4, self._registers[_CTRL2_G] >> 4

    @property
    def mode(self) -> SensorMode:
        accelerometer, gyroscope = self._rate_codes()
        saves = (not accelerometer or self._registers[_CTRL6_C] & 0x10) and (
            not gyroscope or self._registers[_CTRL7_G] & 0x80
        )
        return SensorMode(_RATES_HZ[max(accelerometer, gyroscope)], bool(gyroscope), bool(saves))

    def interrupt_pin(self) -> bool:
        routed, (accelerometer, gyroscope) = self._registers[_INT1_CTRL], self._rate_codes()
        if (routed & 1 and accelerometer) or (routed & 2 and gyroscope):
            return self.unread > 0
        words = self.unread * len(self._stored)
        threshold = self._registers[_FIFO_CTRL1] | (self._registers[_FIFO_CTRL2] & 7) << 8
        # Real motion has no end. A recording's last block is handed over although it is short.
        return bool(routed & 8 and words and (words >= threshold or self.has_played_all))

    def _restart_fifo(self) -> None:
        control, factors = self._registers[_FIFO_CTRL5], self._registers[_FIFO_CTRL3]
        accelerometer, gyroscope = self._rate_codes()
        self._stored = []
        if control & 7 == _CONTINUOUS:
            for first, factor, rate in ((0, factors >> 3 & 7, gyroscope), (3, factors & 7, accelerometer)):
                if factor == 1 and rate == control >> 3:  # decimation is not modelled
                    self._stored += range(first, first + 3)
        self.take_oldest(self.unread)

    def write(self, data: bytes) -> None:
        self._pointer = data[0]
        for index, value in enumerate(data[1:], self._pointer):
            self._registers[index] = value
            accelerometer, gyroscope = self._registers[_CTRL1_XL], self._registers[_CTRL2_G]
            if index == _CTRL3_C and value & 1:
                self.reset()
            elif index == _FIFO_CTRL5:
                self._restart_fifo()
            elif index in (_CTRL1_XL, _CTRL2_G) and len(set(self._rate_codes()) - {0}) == 1:
                self.start(
                    rate_hz=self.mode.rate_hz,
                    g_per_count=0.000061 * (1, 8, 2, 4)[accelerometer >> 2 & 3],
                    dps_per_count=0.004375 * (1 if gyroscope & 2 else 2 << (gyroscope >> 2 & 3)),
                )

    def read(self, count: int) -> bytes:
        if self._pointer == _FIFO_DATA_OUT_L and self._stored:  # the address rolls back after each word
            samples = self.take_oldest(count // 2 // len(self._stored))
            return samples[:, self._stored].tobytes().ljust(count, b"\0")
        if self._pointer == _FIFO_STATUS1:
            words = self.unread * len(self._stored)
            status = words if words < _FIFO_WORDS else 0x4000  # the overrun flag
            self._registers[_FIFO_STATUS1 : _FIFO_STATUS1 + 2] = status.to_bytes(2, "little")
        if self._pointer == _OUTX_L_G and self.unread:
            self._registers[_OUTX_L_G : _OUTX_L_G + 12] = self.take_newest().tobytes()
        if not self._registers[_CTRL3_C] & 0x04:  # the address does not increment
            return bytes([self._registers[self._pointer]] * count)
        return bytes(self._registers[self._pointer : self._pointer + count])
