"""The learning rule of the convolutional Tsetlin machine (Granmo et al., 2019), for one class, in Numba.

A literal is a bit mask over patch positions, so a clause tests up to 57 positions with one AND a literal.
Automata are 8-bit counters kept as eight bit planes, so feedback moves 512 of them at once. The top plane
says which literals are included. `machine.Layout` describes where each literal lies.
"""

from typing import Any

import numpy as np
from numba import njit

from har_cli.compiling import compiled
from har_cli.models.tsetlin.simd import BLOCK, count_bits, load, load_word, lowest_bit, nonzero_words, store
from har_cli.operators.clauses import TRANSPOSE_SWAPS

PLANES = 8
_GROUP = PLANES * BLOCK  # bytes that 512 automata take
_TOP = _GROUP - BLOCK
SPAN = 56  # positions from one word of matches to the next: a whole number of bytes
_ONE, _TWO, _THREE = map(np.uint64, (1, 2, 3))

# These functions allocate nothing, and counting references to their arrays would double the training time.
# Numba's switch for that is private, so pyproject.toml bounds its version and a test checks the switch.
_compiled = compiled(nogil=True, _nrt=False)
_inlined = njit(forceinline=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


@_inlined
def _random_below(random: Any, below: int) -> int:
    """An integer in [0, below), from SplitMix64."""
    z = random[0] = random[0] + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((z >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))  # type: ignore[return-value]


@_inlined
def _holds(rows: Any, start: int, test: Any) -> Any:
    """Where one literal holds. `test` is its bit address in `rows`, doubled, plus 1 if it is negated."""
    test = np.int64(test)
    return (load_word(rows, start + (test >> 4)) >> np.uint64(test >> 1 & 7)) ^ np.uint64(-(test & 1))


@_inlined
def _matches(rows: Any, word: int, matching: Any, tests: Any, count: int) -> Any:
    """Of the positions in `matching`, those where every test holds. `tests` is padded to fours."""
    start = word * (SPAN // 8)
    for i in range(0, count, 4):
        at = np.uint64(i)
        matching &= _holds(rows, start, tests[at]) & _holds(rows, start, tests[at + _ONE])
        matching &= _holds(rows, start, tests[at + _TWO]) & _holds(rows, start, tests[at + _THREE])
        if not matching:
            break
    return matching


@_inlined
def _fires(rows: Any, masks: Any, tests: Any, count: int) -> bool:
    for word in range(len(masks)):  # noqa: SIM110 (Numba has no generator expressions)
        if _matches(rows, word, masks[word], tests, count):
            return True
    return False


@_inlined
def _matching_position(rows: Any, masks: Any, tests: Any, count: int, random: Any) -> int:
    """One of the positions where a clause matches, each as likely as the next."""
    seen = position = 0
    for word in range(len(masks)):
        matching = _matches(rows, word, masks[word], tests, count)
        seen += count_bits(matching)
        pick = _random_below(random, seen)
        if pick < count_bits(matching):
            for _ in range(pick):
                matching &= matching - _ONE
            position = word * SPAN + lowest_bit(matching)
    return position


@_inlined
def _step_automata(automata: Any, at: int, up: Any, down: Any) -> Any:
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


@_inlined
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
def learn(state: Any, layout: Any, data: Any, order: Any, is_target: Any, active: Any, rule: Any) -> None:
    """Show one class's `active` clauses the windows `order`; `is_target` marks those of that class."""
    automata, weights, tests, counts, fired, patch, random = state
    address, in_use, implied, position_bits, masks, step_bytes, patch_bytes = layout
    all_rows, all_steps, all_constants = data
    threshold, weighted, max_literals, coins = rule
    for i in range(len(order)):
        rows = all_rows[order[i]]
        total = 0
        for clause in active:
            fired[clause] = _fires(rows, masks, tests[clause], counts[clause])
            total += fired[clause] * weights[clause]

        error = threshold - total if is_target[i] else threshold + total
        if error <= 0:
            continue
        for clause in active:
            type_one = (weights[clause] > 0) == is_target[i]
            if not (type_one or fired[clause]) or _random_below(random, 2 * threshold) >= error:
                continue
            counters = automata[clause]
            if weighted and fired[clause] and (type_one or abs(weights[clause]) > 1):
                weights[clause] += 1 if is_target[i] else -1
            recognise = fired[clause] and (not type_one or counts[clause] <= max_literals)
            if recognise:
                position = _matching_position(rows, masks, tests[clause], counts[clause], random)
                for at in range(0, patch_bytes, BLOCK):
                    store(patch, at, load(all_steps[order[i]], position * step_bytes + at))
                for at in range(0, len(patch) - patch_bytes, BLOCK):
                    whole = load(all_constants[order[i]], at) | load(position_bits[position], at)
                    store(patch, patch_bytes + at, whole)

            crossed = np.uint64(0)
            first_coin = _random_below(random, len(coins) - 2 * len(patch)) if type_one else 0
            for at in range(0, len(patch), BLOCK):
                value, exists = load(patch, at), load(in_use, at)
                nothing = value ^ value
                for negated in range(2):
                    group = 2 * PLANES * at + negated * _GROUP
                    true = (~value if negated else value) & exists if recognise else nothing
                    if type_one:  # learn the literals that hold; forget each other one with probability 1/s
                        forget = load(coins, first_coin + 2 * at + negated * BLOCK)
                        crossed |= _step_automata(counters, group, true, ~true & forget)
                    else:  # Type II: bring in literals that would have stopped the clause
                        excluded = ~load(counters, group + _TOP)
                        crossed |= _step_automata(counters, group, exists & ~true & excluded, nothing)
            if crossed:
                counts[clause] = _list_tests(counters, address, implied, tests[clause])


@_compiled
def outputs(tests: Any, counts: Any, masks: Any, all_rows: Any, fired: Any) -> None:
    """Fill `fired` [window, clause] for one class. Outside learning, an empty clause is silent."""
    for first in range(0, len(all_rows), 16):  # a few windows at a time stay in the first-level cache
        for clause in range(len(counts)):
            for i in range(first, min(first + 16, len(all_rows))):
                count = counts[clause]
                fired[i, clause] = count > 0 and _fires(all_rows[i], masks, tests[clause], count)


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
