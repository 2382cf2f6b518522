from har_cli.targets.emulator.parts import VirtualSensor


class Sensor(VirtualSensor):
    address = 0x19

    def interrupt_pin(self):
        return self.unread > 0

    def write(self, data):
        if data[0] == 0x01:
            self.start(rate_hz=40 * data[1], g_per_count=0.0004 if data[2] else 0.0001)

    def read(self, count):
        return self.take_newest()[3:].astype(">i2").tobytes()
