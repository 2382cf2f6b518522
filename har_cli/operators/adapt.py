"""Learning on the chip: `Decide`, for a wearer who has taught the model some of their own motion.

Features are projected to a point, in a space where a class's windows lie about `RADIUS` from its centre.
A row is a class, or after those a spare slot. Each row keeps a few running means of the points that it was
taught, so a lesson changes one row, and forgetting that row undoes it.

Two limits follow from that. A lesson is refused only if it is much nearer to another class, so a wrong lesson
can still confuse two classes that the model can hardly tell apart. And a known activity that is taught under
a new name looks like a new activity that resembles it, so it often takes that class's windows.
"""

import textwrap
import zlib
from enum import IntEnum

import numpy as np

from har_cli.operators.base import State, StreamCode, Tensor, c_call, c_loop
from har_cli.operators.conv import Conv
from har_cli.operators.decide import BIT, NEVER, Decide
from har_cli.operators.spread import log2

VERSION = 1  # of the wearer's struct
RADIUS, MOST_RANK = 20, 24
MEANS = 4  # of a row
_MOST_COUNTED = 16  # so a mean follows the newer lessons
_FAR = 2**31 - 1
# Distances are squares. A cost is log2 of one, in 1/256.
SHARPNESS = 4  # the logits that a unit of cost is worth
MARGIN = 96  # a spare slot must be this much nearer than any class: its lessons share a wearer with them all
REACH = 2700  # the cost up to which motion like a lesson is not `unknown`: about twice the radius
TYPICAL = 120  # a distance so short that a new class there would be the old one by another name

_SEAL = "wearer->checksum = har_checksum(wearer, sizeof *wearer);"
_DECLARATIONS = """\
/* Learning from the wearer. A new class is taught into a spare slot, whose label follows `unknown`. */
#define {upper}_LEARNS 1
#define {upper}_SPARES {spares}
#define {upper}_FIRST_SPARE ({upper}_UNKNOWN + 1)
#define {upper}_TAUGHT 0
#define {upper}_LESSON_INVALID 1   /* no such label, no answer yet, or a wearer that is not valid */
#define {upper}_LESSON_CONFLICTS 2 /* the motion is plainly another label's, so nothing was learned */
#define {upper}_WEARER_VERSION {version}

/* All that a wearer has taught. It holds no pointers: store and restore its bytes as they are. */
typedef struct {{
    uint32_t checksum, version, model;
    uint8_t counts[{op.counts.size}];
    int8_t means[{op.means.size}];
}} {name}_wearer_t;"""


class Lesson(IntEnum):
    TAUGHT = 0
    INVALID = 1  # no such label, no answer yet, or a wearer that is damaged or another model's
    CONFLICTS = 2  # the motion is plainly another label's, so nothing was learned


def _checksum(wearer: np.ndarray) -> int:
    return zlib.adler32(wearer.tobytes()[4:])


def _squares(points: np.ndarray, means: np.ndarray) -> np.ndarray:
    """[point, mean]."""
    return np.square(points[:, None].astype(np.int64) - means).sum(axis=2)


class Adapt(Decide):
    """Does what `Decide` does, and also follows the lessons that a wearer has taught.

    Its last inputs are int8 features. A wearer is a record with the bytes of the C struct.
    """

    projection: np.ndarray  # int8 [rank, 1, feature]; with `bias` and `multiplier`, a `Conv`'s constants
    bias: np.ndarray
    multiplier: np.ndarray
    centres: np.ndarray  # int8 [class, rank], of the training windows
    spares: list[str]  # their names
    counts: np.ndarray  # uint8 [row, MEANS]; with `means`, the lessons that the program is born with
    means: np.ndarray  # int8 [row, MEANS, rank]

    @property
    def more_labels(self) -> tuple[str, ...]:
        return (*super().more_labels, *self.spares)

    @property
    def features(self) -> tuple[str, ...]:
        return self.inputs[2:] if self.rejects else self.inputs[1:]

    @property
    def identity(self) -> int:
        """Equal for programs whose wearers can be exchanged."""
        parts = self.projection, self.bias, self.centres, np.array(self.means.shape, "<u4")
        return zlib.crc32(b"".join(part.tobytes() for part in parts))

    def new_wearer(self) -> np.ndarray:
        header = [(name, "<u4") for name in ("checksum", "version", "model")]
        layout = np.dtype([*header, ("counts", "u1", self.counts.shape), ("means", "i1", self.means.shape)])
        wearer = np.array((0, VERSION, self.identity, self.counts, self.means), layout)
        wearer["checksum"] = _checksum(wearer)
        return wearer

    def is_valid(self, wearer: np.ndarray) -> bool:
        header = wearer["checksum"], wearer["version"], wearer["model"]
        return header == (_checksum(wearer), VERSION, self.identity)

    def row_of(self, label: int) -> int | None:
        if label == self.classes or not 0 <= label < self.labels:
            return None
        return label if label < self.classes else label - 1

    def points(self, *inputs: np.ndarray) -> np.ndarray:
        """int8 [window, rank], from the operator's inputs."""
        features = np.concatenate(inputs[-len(self.features) :], axis=2)
        return Conv("", (), self.projection, self.bias, self.multiplier).run(features)[:, 0]

    def _distances(self, wearer: np.ndarray, points: np.ndarray) -> np.ndarray:
        """[point, row]. A few seconds are noisy, so each mean is first drawn 3/8 of the way to an anchor."""
        distances = np.full((len(points), len(self.counts)), _FAR, np.int64)
        distances[:, : self.classes] = _squares(points, self.centres)
        for row in np.flatnonzero(wearer["counts"][:, 0]):
            means = wearer["means"][row, wearer["counts"][row] > 0].astype(np.int64)
            anchor = self.centres[row] if row < self.classes else means.sum(axis=0) // len(means)
            distances[:, row] = _squares(points, means + ((anchor - means) * 3 >> 3)).min(axis=1)
        return distances

    def teach(self, wearer: np.ndarray, point: np.ndarray, label: int) -> Lesson:
        """Tells the `wearer`, in place, that the window at this point is `label`."""
        if (row := self.row_of(label)) is None or not self.is_valid(wearer):
            return Lesson.INVALID
        distances = self._distances(wearer, point[None])[0]
        if distances[row] > 2 * distances.min() and (row < self.classes or distances.min() < TYPICAL):
            return Lesson.CONFLICTS
        counts, means = wearer["counts"][row], wearer["means"][row]
        chosen = np.where(counts > 0, _squares(point[None], means)[0], -1).argmin()
        counts[chosen] = count = min(int(counts[chosen]) + 1, _MOST_COUNTED)
        means[chosen] = (means[chosen].astype(np.int64) * (count - 1) + point + count // 2) // count
        wearer["checksum"] = _checksum(wearer)
        return Lesson.TAUGHT

    def forget(self, wearer: np.ndarray, label: int) -> None:
        if (row := self.row_of(label)) is not None and self.is_valid(wearer):
            wearer["counts"][row], wearer["means"][row] = 0, 0
            wearer["checksum"] = _checksum(wearer)

    def initial_state(self, *inputs: Tensor) -> State:
        """`adapted` are the running means of the C call that takes a wearer."""
        state = super().initial_state(*inputs)
        return state | {"adapted": state["means"].copy()}

    def logits(self, state: State, gain: int, scores: np.ndarray, *more: np.ndarray) -> np.ndarray:
        """For `state["wearer"]`, if there is one. It leaves the last window's point in `state["point"]`."""
        logits, classes, points = super().logits(state, gain, scores, *more), self.classes, self.points(*more)
        wearer, state["point"] = state["wearer"] if "wearer" in state else self.new_wearer(), points[-1]
        if not (taught := wearer["counts"][:, 0] > 0).any():
            return logits
        costs = log2(self._distances(wearer, points) + 16)
        costs_beyond = costs - costs[:, :classes].min(axis=1, keepdims=True)
        rows, novelty = np.delete(logits, classes, axis=1), logits[:, classes]
        if taught[:classes].any():
            rows[:, :classes] = (rows[:, :classes] >> 1) - SHARPNESS * costs_beyond[:, :classes]
        margin = np.where(novelty[:, None] > 0, -MARGIN, MARGIN)  # no class loses a window that it rejected
        lead = np.where(taught[classes:], -SHARPNESS * (costs_beyond[:, classes:] + margin), NEVER)
        rows[:, classes:] = rows[:, :classes].max(axis=1, keepdims=True) + lead
        best = rows.argmax(axis=1)
        # Far from every class, a new one may spread widely: half the distance to the nearest class will do.
        reach = np.maximum(costs[:, :classes].min(axis=1) - 2 * BIT, REACH)
        unlike = SHARPNESS * (costs[np.arange(len(best)), best] - reach)
        novelty = np.where(taught[best], np.minimum(novelty, unlike), novelty)
        return np.insert(rows - rows.max(axis=1, keepdims=True), classes, novelty, axis=1)

    def _define(self, code: StreamCode) -> tuple[str, ...]:
        """Unless the program is born with lessons, only the calls that take a wearer use what is added."""
        rank, _, count = self.projection.shape
        code.include("har_wearer.h")
        constants = code.arrays(self, "projection", "bias", "multiplier", "centres")
        shape = count, rank, self.classes, len(self.spares), SHARPNESS, MARGIN, REACH, TYPICAL
        code.define(f"static const har_space_t space = {{{', '.join(map(str, (*shape, *constants)))}}};", 0)
        copies, start = [], 0
        for name in self.features:
            source, size = f"({code.pointer(name)})[i]", code.tensors[name].size
            copies.append(c_loop(size, f"features[{start} + i] = (int8_t){source};"))
            start += size
        body = "\n".join([f"int8_t features[{count}];", *copies, "har_locate(&space, features, point);"])
        signature = f"static HAR_NOINLINE void locate(const {code.prefix}_workspace_t *work, int8_t *point)"
        code.define(f"{signature}\n{{\n{textwrap.indent(body, '    ')}\n}}", 0)
        adjustments = (
            f"int8_t point[{rank}];",
            f"int32_t costs[{len(self.counts)}];",
            "locate(work, point);",
            "har_adapt(&space, lessons, point, costs, logits);",
        )
        code.define(self._function(code, "adapt", ", har_lessons_t lessons", *adjustments), 0)
        if not self.counts.any():
            return super()._define(code)
        counts, means = code.arrays(self, "counts", "means")
        return "adapt", f"(har_lessons_t){{{counts}, {means}}}"

    def emit(self, code: StreamCode) -> None:
        super().emit(code)
        name, upper, rank = code.prefix, code.prefix.upper(), len(self.projection)
        stream, wearer, is_valid = (
            f"{name}_stream_t *stream",
            f"{name}_wearer_t *wearer",
            f"{name}_wearer_is_valid",
        )
        lessons = "(har_lessons_t){wearer->counts, wearer->means}"
        ours = f"wearer->version == {upper}_WEARER_VERSION && wearer->model == {self.identity:#010x}u"
        started = self.labels if self.counts.any() else self.classes + 1
        row = "const int row = har_row_of(&space, label);"
        code.declare(
            _DECLARATIONS.format(name=name, upper=upper, op=self, version=VERSION, spares=len(self.spares))
        )
        code.function(
            "Resets a wearer, so that it holds only the lessons that the program was exported with.",
            f"void {name}_wearer_reset({wearer})",
            f"wearer->version = {upper}_WEARER_VERSION;",
            f"wearer->model = {self.identity:#010x}u;",
            *(
                c_loop(
                    values.size,
                    f"wearer->{role}[i] = {f'{self.name}_{role}[i]' if self.counts.any() else 0};",
                )
                for role, values in (("counts", self.counts), ("means", self.means))
            ),
            _SEAL,
        )
        code.function(
            "Returns whether a wearer that was read from storage is intact, and belongs to this model. If "
            "not, reset it.",
            f"int {is_valid}(const {wearer})",
            f"return {ours} &&\n       wearer->checksum == har_checksum(wearer, sizeof *wearer);",
        )
        code.function(
            "Undoes every lesson of one label.",
            f"void {name}_wearer_forget({wearer}, int label)",
            row,
            f"if (row < 0 || !{is_valid}(wearer)) {{\n    return;\n}}",
            c_loop(MEANS, f"wearer->counts[{MEANS} * row + i] = 0;"),
            c_loop(MEANS * rank, f"wearer->means[{MEANS * rank} * row + i] = 0;"),
            _SEAL,
        )
        code.function(
            "Teaches the wearer that the window just answered is `label`: a class or a spare slot. Returns "
            f"{upper}_TAUGHT, or a reason why not. Call it after a push that gave an answer, before the "
            "next push. A lesson is the whole window, so wait one window after the activity starts.",
            f"int {name}_stream_teach(const {stream}, {wearer}, int label)",
            row,
            f"int8_t point[{rank}];",
            f"if (row < 0 || !stream->{self.name}_means[{started}] || !{is_valid}(wearer)) {{",
            f"    return {upper}_LESSON_INVALID;\n}}",
            "locate(&stream->workspace, point);",
            f"if (har_conflicts(&space, {lessons}, row, point)) {{\n    return {upper}_LESSON_CONFLICTS;\n}}",
            f"har_learn(wearer->counts, wearer->means, row, point, {rank});",
            _SEAL,
            f"return {upper}_TAUGHT;",
        )
        arguments = "&stream->workspace", self.gain // self.summed, code.state(self, "adapted")
        code.function(
            "Gives the answer of the last push again, for this wearer, and sets the stream's confidence. "
            "Call it once after each push that gave an answer, with its `scores`, before the next push.",
            f"int {name}_stream_adapt({stream}, const {wearer}, const int32_t *scores)",
            f"const int usable = {ours};",
            "static const uint8_t no_lessons[sizeof wearer->counts] = {0};",
            "const har_lessons_t lessons = {usable ? wearer->counts : no_lessons, wearer->means};",
            c_call("return adapt", "scores", *arguments, "&stream->confidence", "lessons"),
        )
