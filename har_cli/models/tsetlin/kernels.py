"""The learning rule of the convolutional Tsetlin machine (Granmo et al., 2019), for one class, in Numba.

A literal is a bit mask over patch positions, so a clause tests up to 57 positions with one AND a literal.
Automata are 8-bit counters kept as eight bit planes, so feedback moves 512 of them at once. The top plane
says which literals are included. `engine.Layout` describes where each literal lies.
"""

from typing import Any

import numpy as np
from numba import njit

from har_cli.models.compiling import compiled
from har_cli.models.tsetlin.simd import BLOCK, count_bits, load, load_word, lowest_bit, nonzero_words, store
from har_cli.program.tsetlin import TRANSPOSE_SWAPS

PLANES = 8
_GROUP = PLANES * BLOCK  # bytes that 512 automata take
_TOP = _GROUP - BLOCK
SPAN = 56  # positions from one word of matches to the next: a whole number of bytes
_ONE = np.uint64(1)

# Without reference counting a call costs nothing; these functions allocate nothing.
_compiled = compiled(nogil=True, _nrt=False)
_part = njit(forceinline=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


@_part
def _draw(random: Any, below: int) -> int:
    """An integer in [0, below), from SplitMix64."""
    z = random[0] = random[0] + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((z >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))  # type: ignore[return-value]


@_part
def _truth(rows: Any, start: int, test: Any) -> Any:
    """Where one literal holds. `test` is its bit address in `rows`, doubled, plus 1 if it is negated."""
    test = np.int64(test)
    return (load_word(rows, start + (test >> 4)) >> np.uint64(test >> 1 & 7)) ^ np.uint64(-(test & 1))


@_part
def _matches(rows: Any, word: int, alive: Any, tests: Any, count: int) -> Any:
    """Of the positions in `alive`, those where every test holds. `tests` is padded to a multiple of four."""
    start = word * (SPAN // 8)
    for i in range(0, count, 4):
        at = np.uint64(i)
        alive &= _truth(rows, start, tests[at]) & _truth(rows, start, tests[at + _ONE])
        alive &= _truth(rows, start, tests[at + np.uint64(2)]) & _truth(rows, start, tests[at + np.uint64(3)])
        if not alive:
            break
    return alive


@_part
def _fires(rows: Any, spans: Any, tests: Any, count: int) -> bool:
    for word in range(len(spans)):  # noqa: SIM110 (Numba has no generator expressions)
        if _matches(rows, word, spans[word], tests, count):
            return True
    return False


@_part
def _matching_position(rows: Any, spans: Any, tests: Any, count: int, random: Any) -> int:
    """One of the positions where a clause matches, each as likely as the next."""
    seen = position = 0
    for word in range(len(spans)):
        alive = _matches(rows, word, spans[word], tests, count)
        seen += count_bits(alive)
        pick = _draw(random, seen)
        if pick < count_bits(alive):
            for _ in range(pick):
                alive &= alive - _ONE
            position = word * SPAN + lowest_bit(alive)
    return position


@_part
def _move(automata: Any, at: int, up: Any, down: Any) -> Any:
    """Step 512 saturating counters. Returns non-zero if any crossed between exclude and include."""
    full = used = load(automata, at)
    for plane in range(1, PLANES):
        bits = load(automata, at + plane * BLOCK)
        full, used = full & bits, used | bits
    carry = (up & ~full) | (down & used)
    crossed = carry
    for plane in range(PLANES):
        bits = load(automata, at + plane * BLOCK)
        store(automata, at + plane * BLOCK, bits ^ carry)
        crossed, carry = carry, carry & (bits ^ down)
    return nonzero_words(crossed)


@_part
def _list_tests(automata: Any, address: Any, implied: Any, tests: Any) -> int:
    """List a clause's included literals, less those that the next stricter threshold implies."""
    count = 0
    # Backwards, so that constant bits, which decide all positions at once, come first.
    for group in range(len(automata) // _GROUP - 1, -1, -1):
        block, negated = group >> 1, group & 1
        words = nonzero_words(load(automata, group * _GROUP + _TOP))
        while words:
            word = lowest_bit(words)
            words &= words - _ONE
            bits = load_word(automata, group * _GROUP + _TOP + 8 * word)
            chain = load_word(implied, block * BLOCK + 8 * word)
            bits &= ~((bits & chain) << _ONE if negated else (bits >> _ONE) & chain)
            while bits:
                tests[count] = 2 * address[8 * (block * BLOCK + 8 * word) + lowest_bit(bits)] + negated
                bits &= bits - _ONE
                count += 1
    for spare in range(3):
        tests[count + spare] = tests[0]
    return count


@_compiled
def learn(bank: Any, layout: Any, data: Any, order: Any, wanted: Any, active: Any, rule: Any) -> None:
    """Show one class's `active` clauses the windows `order`; `wanted` marks those of that class."""
    automata, weights, tests, counts, fired, patch, random = bank
    address, real, implied, placed, spans, step_bytes, content_bytes = layout
    all_rows, all_steps, all_constants = data
    target, weighted, budget, noise = rule
    for i in range(len(order)):
        rows = all_rows[order[i]]
        total = 0
        for clause in active:
            fired[clause] = _fires(rows, spans, tests[clause], counts[clause])
            total += fired[clause] * weights[clause]

        error = target - total if wanted[i] else target + total
        if error <= 0:
            continue
        for clause in active:
            type_one = (weights[clause] > 0) == wanted[i]
            if not (type_one or fired[clause]) or _draw(random, 2 * target) >= error:
                continue
            own = automata[clause]
            if weighted and fired[clause] and (type_one or abs(weights[clause]) > 1):
                weights[clause] += 1 if wanted[i] else -1
            recognise = fired[clause] and (not type_one or counts[clause] <= budget)
            if recognise:
                position = _matching_position(rows, spans, tests[clause], counts[clause], random)
                for at in range(0, content_bytes, BLOCK):
                    store(patch, at, load(all_steps[order[i]], position * step_bytes + at))
                for at in range(0, len(patch) - content_bytes, BLOCK):
                    whole = load(all_constants[order[i]], at) | load(placed[position], at)
                    store(patch, content_bytes + at, whole)

            crossed = np.uint64(0)
            luck = _draw(random, len(noise) - 2 * len(patch)) if type_one else 0
            for at in range(0, len(patch), BLOCK):
                value, exists = load(patch, at), load(real, at)
                nothing = value ^ value
                for negated in range(2):
                    group = 2 * PLANES * at + negated * _GROUP
                    true = (~value if negated else value) & exists if recognise else nothing
                    if type_one:  # learn the literals that hold; forget each other one with probability 1/s
                        forget = load(noise, luck + 2 * at + negated * BLOCK)
                        crossed |= _move(own, group, true, ~true & forget)
                    else:  # Type II: bring in literals that would have stopped the clause
                        crossed |= _move(own, group, exists & ~true & ~load(own, group + _TOP), nothing)
            if crossed:
                counts[clause] = _list_tests(own, address, implied, tests[clause])


@_compiled
def outputs(tests: Any, counts: Any, spans: Any, all_rows: Any, fired: Any) -> None:
    """Fill `fired` [window, clause] for one class. Outside learning, an empty clause is silent."""
    for first in range(0, len(all_rows), 16):  # a few windows at a time stay in the first-level cache
        for clause in range(len(counts)):
            for i in range(first, min(first + 16, len(all_rows))):
                fired[i, clause] = counts[clause] > 0 and _fires(
                    all_rows[i], spans, tests[clause], counts[clause]
                )


@_compiled
def transpose(rows: Any, count: int, steps: Any) -> None:
    """The first `count` rows of packed [window, row, step] to [window, step, row], in tiles of 8 × 8."""
    for window in range(len(rows)):
        for first in range(0, count, 8):
            for byte in range(rows.shape[2]):
                tile = np.uint64(0)
                for row in range(min(8, count - first)):
                    tile |= np.uint64(rows[window, first + row, byte]) << np.uint64(8 * row)
                for shift, mask in TRANSPOSE_SWAPS:
                    moved = (tile ^ (tile >> np.uint64(shift))) & np.uint64(mask)
                    tile ^= moved ^ (moved << np.uint64(shift))
                for step in range(8):
                    steps[window, 8 * byte + step, first >> 3] = tile >> np.uint64(8 * step)
