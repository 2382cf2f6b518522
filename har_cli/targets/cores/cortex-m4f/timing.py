"""Cortex-M4 instruction timing with zero wait states (Technical Reference Manual DDI 0439D, §3.3 and §7.2).

Where the manual gives a range, the choice is stated beside it. The manual lets any two loads
pipeline. Two exceptions come from measurements on an STM32F407, in "pipeline cycle test/doc/cortex_m3m4.md"
of github.com/jnk0le/random.

The model leaves out that page's findings on stores and on the alignment of 32-bit loads. It has not been
compared with silicon. Tests hold it to the manual's examples, and its count of instructions to QEMU's.
"""

from collections.abc import Mapping

from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, Cs, CsInsn
from capstone import arm_const as arm

from har_cli.targets.emulator.hooks import BlockCost

REFILL = 2  # after a taken branch; the manual gives 1 to 3
LONGEST_REFILL = 3  # after a load into the PC, or to a 32-bit instruction that straddles two words
_MEMORY_BITS = 28  # the address bits above these tell flash from each RAM


def _ids(names: str) -> frozenset[int]:
    return frozenset(getattr(arm, f"ARM_INS_{name}") for name in names.split())


_LOADS = _ids("LDR LDRB LDRH LDRSB LDRSH LDREX LDREXB LDREXH")
_STORES = _ids("STR STRB STRH")
_LISTS = _ids("PUSH POP VPUSH VPOP")
_LISTS_WITH_BASE = _ids("LDM LDMDB STM STMDB VLDMIA VLDMDB VSTMIA VSTMDB")
_FLOAT_TRANSFERS = _ids("VLDR VSTR")
_TABLE_BRANCHES = _ids("TBB TBH")
_PAIRS = _ids("LDRD STRD")
_MEMORY = _LOADS | _STORES | _LISTS | _LISTS_WITH_BASE | _FLOAT_TRANSFERS | _TABLE_BRANCHES | _PAIRS
_FIXED = {
    instruction: cycles
    for names, cycles in {
        "LDRD STRD TBB TBH": 3,
        "SDIV UDIV": 12,  # 2 to 12, by the operands
        "MRS MSR CPS STREX STREXB STREXH": 2,
        "VMLA VMLS VNMLA VNMLS VFMA VFMS VFNMA VFNMS": 3,
        "VDIV VSQRT": 14,
    }.items()
    for instruction in _ids(names)
}
_DECODER = Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS)
_DECODER.detail = True


def _words(instruction: CsInsn, operands: list) -> int:
    return sum(2 if instruction.reg_name(operand.reg).startswith("d") else 1 for operand in operands)


def _address_registers(instruction: CsInsn) -> set[int]:
    if instruction.id in _LISTS:
        return {arm.ARM_REG_SP}
    if instruction.id in _LISTS_WITH_BASE:
        return {instruction.operands[0].reg}
    places = [operand.mem for operand in instruction.operands if operand.type == arm.ARM_OP_MEM]
    return {register for place in places for register in (place.base, place.index) if register}


def _results(instruction: CsInsn) -> set[int]:
    """The registers that a data-processing instruction writes."""
    if instruction.id in _MEMORY or instruction.id == arm.ARM_INS_IT:
        return set()
    return set(instruction.regs_access()[1])


def _pipelines(load: CsInsn, instruction: CsInsn, accesses: Mapping[int, int]) -> bool:
    """Whether a load or store overlaps the load before it."""
    address = _address_registers(instruction)
    # A literal load competes with instruction fetch, which "might add a cycle": here it never pipelines.
    uses_pc = arm.ARM_REG_PC in address or instruction.operands[0].reg == arm.ARM_REG_PC
    if uses_pc or load.operands[0].reg in address:
        return False
    # Measured: two that each advance the same base register do not, nor do two in different memories.
    if load.writeback and instruction.writeback and address & _address_registers(load):
        return False
    memories = {accesses[i.address] >> _MEMORY_BITS for i in (load, instruction) if i.address in accesses}
    return len(memories) < 2


def _memory_cycles(instruction: CsInsn, previous: CsInsn | None, accesses: Mapping[int, int]) -> int:
    kind, operands = instruction.id, instruction.operands
    address = _address_registers(instruction)
    # No forwarding path leads from data processing to address generation.
    stall = int(previous is not None and bool(address & _results(previous)))
    if kind in _FIXED:
        return _FIXED[kind] + stall
    if kind not in _LOADS and kind not in _STORES:
        moved = operands[:1] if kind in _FLOAT_TRANSFERS else operands if kind in _LISTS else operands[1:]
        return 1 + _words(instruction, moved) + stall
    if kind in _STORES and not operands[1].mem.index:
        return 1 + stall  # the write buffer takes it
    if previous is not None and previous.id in _LOADS and _pipelines(previous, instruction, accesses):
        return 1
    return 2 + stall


def _cycles(instruction: CsInsn, previous: CsInsn | None, accesses: Mapping[int, int]) -> int:
    if instruction.id in _MEMORY:
        return _memory_cycles(instruction, previous, accesses)
    if instruction.id == arm.ARM_INS_IT:
        return 0 if previous is not None and previous.size == 2 else 1  # folded
    if instruction.id == arm.ARM_INS_VMOV and len(instruction.operands) > 2:
        return 2
    return _FIXED.get(instruction.id, 1)


def block_cost(code: bytes, address: int, accesses: Mapping[int, int]) -> BlockCost:
    """The cost of straight-line code. An instruction whose condition fails is charged in full.

    `accesses` gives the address that each load or store uses, by the instruction's own address.
    """
    instructions = list(_DECODER.disasm(code, address))
    if not instructions:  # undefined: the processor is about to fault
        return BlockCost(1, 1, REFILL, 0)
    pairs = zip(instructions, [None, *instructions], strict=False)
    cycles = sum(_cycles(instruction, previous, accesses) for instruction, previous in pairs)
    straddles = address % 4 == 2 and instructions[0].size == 4
    loads_pc = instructions[-1].id in _LOADS | _TABLE_BRANCHES
    refill = LONGEST_REFILL if loads_pc else REFILL
    return BlockCost(len(instructions), cycles, refill, LONGEST_REFILL if straddles else 0)


def unaligned_cycles(address: int, size: int) -> int:
    """A word at an odd address takes three transfers; other unaligned accesses take two (§3.3.2)."""
    if address % min(size, 4) == 0:
        return 0
    return 2 if size >= 4 and address % 2 else 1
