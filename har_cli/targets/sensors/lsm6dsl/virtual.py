"""The LSM6DSL, register by register. It decodes them as the data sheet does, and not by `sensor.toml`."""

from har_cli.targets.emulator.parts import VirtualSensor

_INT1_CTRL, _WHO_AM_I, _CTRL1_XL, _CTRL2_G, _CTRL3_C, _OUTX_L_G = 0x0D, 0x0F, 0x10, 0x11, 0x12, 0x22


class Sensor(VirtualSensor):
    address = 0x6A

    def reset(self) -> None:
        super().reset()
        self._pointer = 0
        self._registers = bytearray(256)
        self._registers[_WHO_AM_I], self._registers[_CTRL3_C] = 0x6A, 0x04

    def interrupt_pin(self) -> bool:
        return bool(self._registers[_INT1_CTRL] & 3) and self.unread > 0

    def write(self, data: bytes) -> None:
        self._pointer = data[0]
        for index, value in enumerate(data[1:], self._pointer):
            self._registers[index] = value
            accelerometer, gyroscope = self._registers[_CTRL1_XL], self._registers[_CTRL2_G]
            if index == _CTRL3_C and value & 1:
                self.reset()
            elif index in (_CTRL1_XL, _CTRL2_G) and accelerometer >> 4 == gyroscope >> 4 != 0:
                self.start(
                    rate_hz=13 << (accelerometer >> 4) - 1,
                    g_per_count=0.000061 * (1, 8, 2, 4)[accelerometer >> 2 & 3],
                    dps_per_count=0.004375 * (1 if gyroscope & 2 else 2 << (gyroscope >> 2 & 3)),
                )

    def read(self, count: int) -> bytes:
        if self._pointer == _OUTX_L_G and self.unread:
            self._registers[_OUTX_L_G : _OUTX_L_G + 12] = self.take_newest().tobytes()
        if not self._registers[_CTRL3_C] & 0x04:  # the address does not increment
            return bytes([self._registers[self._pointer]] * count)
        return bytes(self._registers[self._pointer : self._pointer + count])
