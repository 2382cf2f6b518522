import ctypes
import os
import signal
import threading
from functools import cache

import pytest
import unicorn

from har_cli.device.link import Link
from har_cli.device.replay import Replay
from har_cli.device.virtual import board as virtual_board
from har_cli.device.virtual.stalls import FlashModel, stall_shares
from har_cli.targets import DEFAULT_BOARD, find_board
from har_cli.targets.emulator.processor import PAGE, Crashed, Processor
from har_cli.targets.folders import module_of
from tests import rig
from tests.programs import random_counts

BOARD = find_board(DEFAULT_BOARD)
DONE = 0x40000000


class PublicProcessor(Processor):
    """What the compiled hooks do, in Python and with no private part of Unicorn."""

    def _count_blocks(self):
        def count(uc, address, size, counter):
            if counter.cycles >= counter.deadline:
                return uc.emu_stop()
            cost = costs(address, size)
            refill = 0 if address == counter.next else max(counter.refill, cost.entry_refill)
            counter.cycles += cost.cycles + refill
            counter.instructions += cost.instructions
            counter.next, counter.refill = address + size, cost.refill

        @cache
        def costs(address, size):
            accesses = self.rehearsal.accesses(address)
            return self.timing.block_cost(self.image.read(address, size), address, accesses)

        self.uc.hook_add(unicorn.UC_HOOK_BLOCK, count, self.counter)

    def map(self, base, read, write, line=None, size=PAGE):
        def load(uc, offset, size, data):
            if line and line.next < line.end and offset == line.status_offset:
                return line.status
            if line and line.next < line.end and offset == line.receive_offset:
                line.next += 1
                return ctypes.string_at(line.next - 1, 1)[0]
            return read(base + offset)

        self.uc.mmio_map(
            base, size, load, None, lambda uc, at, width, value, data: write(base + at, value), None
        )


def run(folder, body):
    """Cycles and instructions of `body`, which starts on a word with r1 to r3 pointing at RAM."""
    prologue = "ldr r7, =0x40000000; ldr r1, =0x20000100; mov r2, r1; mov r3, r1; movs r5, #0; movs r4, #3"
    code = f"{prologue}; b 9f; .align 3; 9: str r7, [r7]; b 8f; 8: {body}; nop.w; str r7, [r7]; b ."
    core, marks = Processor(rig.assemble(folder, code), BOARD), []
    core.map(
        DONE, lambda address: 0, lambda *_: marks.append((core.counter.cycles, core.counter.instructions))
    )
    core.run(500)
    # The last block's nop, store and branch are counted on entry.
    return marks[1][0] - marks[0][0] - 3, marks[1][1] - marks[0][1] - 3


@pytest.mark.parametrize(
    ("body", "cycles", "instructions"),
    [
        # The manual's own examples.
        ("ldr r0, [r1]; ldr r1, [r2]", 3, 2),
        ("ldr r0, [r1, r5]; str r0, [r3, #20]", 3, 2),
        ("ldr r0, [r1, r5]; str r1, [r3, r5]", 3, 2),
        ("ldr r0, [r1, r5]; ldr r1, [r2]; ldr r2, [r3, #4]", 4, 3),
        ("ldrd r0, r6, [r1]; ldr r0, [r2]", 3 + 2, 2),
        ("stm r1!, {r0, r2-r6, r8, r9}", 9, 1),
        # What does not pipeline.
        ("str r2, [r1]; ldr r0, [r1]; ldr r6, [r0]", 1 + 2 + 2, 3),
        ("str r0, [r1, r5]; ldr r0, [r2]", 2 + 2, 2),
        ("adds r1, #4; ldr r0, [r1]", 1 + 3, 2),
        ("adds r0, #4; ldr r0, [r1]", 1 + 2, 2),
        ("ldr r0, [r1], #4; ldr r6, [r1], #4", 2 + 2, 2),
        ("ldr r0, [r1], #4; ldr r6, [r2], #4", 3, 2),
        # Flash, at r6, and RAM pipeline with themselves and not with each other.
        ("mov r6, #0x08000000; nop; ldr r0, [r6]; ldr r0, [r6, #4]", 2 + 3, 4),
        ("mov r6, #0x08000000; nop; ldr r0, [r6]; ldr r0, [r1]; ldr r0, [r6]", 2 + 2 + 2 + 2, 5),
        ("mov r6, #0x08000000; nop; ldr r0, [r6]; str r0, [r1, r5]", 2 + 2 + 2, 4),
        ("mov r6, #0x08000000; str r6, [r1]; ldr r3, [r1]; nop; ldr r0, [r3]; ldr r0, [r2]", 2 + 3 + 4, 6),
        ("mov r6, #0x08000000; cmp r4, #3; itt eq; ldreq r0, [r6]; ldreq r0, [r1]", 2 + 2 + 2, 5),
        ("ldr r0, [r1]; ldr r6, =0x12345678", 2 + 2, 2),
        ("push {r4-r6}; pop {r4-r6}; vpush {d8, d9}", 4 + 4 + 5, 3),
        ("smlad r0, r1, r2, r0; smlal r0, r6, r1, r2; usat r0, #8, r0; sdiv r0, r1, r4", 3 + 12, 4),
        ("vadd.f32 s0, s1, s2; vdiv.f32 s0, s1, s2; vfma.f32 s0, s1, s2; vldr s0, [r1]", 1 + 14 + 3 + 2, 4),
        # IT folds onto a 16-bit instruction only; both arms are counted.
        ("cmp r4, #3; ite eq; moveq r0, #1; movne r0, #2", 3, 4),
        ("cmp.w r4, #3; it eq; moveq r0, #1", 3, 3),
        # Three turns of a loop, of which two branch; then the same into an instruction that straddles words.
        ("1: subs r4, #1; bne 1b", 3 * 2 + 2 * 2, 6),
        ("nop; 1: subs.w r4, r4, #1; bne 1b", 1 + 3 * 2 + 2 * 3, 7),
        ("bl 1f; b 2f; 1: push {lr}; pop {pc}; nop; 2:", (1 + 2) + 2 + (2 + 2) + (1 + 2), 4),
    ],
)
def test_known_sequences_take_the_manuals_cycles(tmp_path, body, cycles, instructions):
    assert run(tmp_path, body) == (cycles, instructions)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("movs r0, #0x44; ldr r0, [r0]", "read"),
        ("ldr r0, =0x08000000; str r0, [r0]", "write"),
        ("udf #0", "instruction"),
    ],
)
def test_a_crash_names_the_function_and_the_cause(tmp_path, code, cause):
    with pytest.raises(Crashed, match=rf"_start\(\).*{cause}"):
        Processor(rig.assemble(tmp_path, code + "; b ."), BOARD).run(100)


def test_ctrl_c_is_not_lost_inside_the_emulator(tmp_path):
    core = Processor(rig.assemble(tmp_path, "ldr r7, =0x40000000; 1: ldr r0, [r7]; b 1b"), BOARD)
    core.map(DONE, lambda address: 0, print)
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
            for _ in range(1000):
                core.run(20_000)


def test_a_loop_that_fits_the_code_cache_waits_only_in_its_first_turn():
    stalls = {}
    for size in (1024, 2048):
        model = FlashModel(BOARD.flash_timing)
        for _ in range(10):
            model.execute(0, size, size // 4)  # 32-bit instructions of one cycle
        stalls[size] = model.code_stalls
    assert stalls[1024] == 4 + 127 * 3  # a row of two instructions arrives every five cycles
    assert stalls[2048] == pytest.approx(10 * 256 * 3, rel=0.02)


def test_constants_wait_once_a_row_unless_they_stay_in_the_data_cache():
    for size, misses in ((256, 32), (512, 2 * 64)):
        model = FlashModel(BOARD.flash_timing)
        for address in [*range(0, size, 4)] * 2:
            model.load(address, 4)
            model.execute(0x1000, 4, 10)
        assert model.data_stalls == 4 * misses


def test_unaligned_accesses_cost_what_the_manual_says():
    unaligned_cycles = module_of("core", BOARD.core, "timing").unaligned_cycles
    assert [unaligned_cycles(address, 4) for address in range(4)] == [0, 2, 1, 2]
    assert [unaligned_cycles(address, 2) for address in range(4)] == [0, 1, 0, 1]
    assert unaligned_cycles(3, 1) == 0


def test_every_constant_that_a_model_reads_waits_for_the_flash():
    program = rig.small_program()
    window = random_counts(program)[-1:]
    shares, cycles = stall_shares(rig.built(), window), rig.board_answers(program, window).cycles[0]
    weights = sum(operator.weight.size for operator in program.operators if hasattr(operator, "weight"))
    assert shares["data"] * cycles >= 4 * weights / 8
    assert 0 < sum(shares.values()) < 1
    for options in ({"live": True}, {"board": "nucleo-l476rg"}):  # the same model at other addresses
        moved = stall_shares(rig.built(**options), window)
        assert sum(moved.values()) == pytest.approx(sum(shares.values()), abs=0.03)


def test_the_compiled_hooks_equal_plain_callbacks_through_unicorns_public_interface(monkeypatch):
    firmware, windows = rig.built(), random_counts(rig.small_program())

    def replayed():
        board = rig.virtual(firmware)
        answers = Replay(Link(board), firmware).classify(windows)
        return board.processor.counter.instructions, answers.cycles.tolist(), answers.scores.tolist()

    compiled = replayed()
    monkeypatch.setattr(virtual_board, "Processor", PublicProcessor)
    assert replayed() == compiled and compiled[0] > 30_000
