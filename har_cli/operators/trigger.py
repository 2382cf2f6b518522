"""The trigger: smoothing, threshold, peak and refractory time."""

from typing import NamedTuple

import numpy as np

from har_cli.operators.base import DecisionOperator, Outputs, State, StreamCode, Tensor

_DECLARATION = """#define {PREFIX}_EVENTS {events} /* The number of classes that are events. */
typedef struct {{
    int label;      /* The event's class. */
    int confidence; /* The belief in it against no event, from 50 to 100 percent. */
    int age;        /* The samples since the middle of its motion, at the model's rate. */
}} {prefix}_event_t;"""


class Firing(NamedTuple):
    step: int  # the answer at which it fired, among those that were pushed
    label: int
    peak: int


class Trigger(DecisionOperator):
    """Fires once for each peak in an event class's lead over the best class that is no event.

    The lead is summed over the last few answers. A peak must reach the threshold and then stand for `hold`
    answers, after which `refractory` answers are ignored, and further ones while the same class stays
    at the threshold. The scores pass through unchanged.
    """

    is_event: np.ndarray  # uint8 [class]
    smoothing: int  # answers, at least 2
    threshold: int  # at least 1
    hold: int  # at least 1
    refractory: int
    age: int  # samples from an event's middle to its firing
    confidences: np.ndarray  # uint8: the percentages of peaks that are `confidence_step` apart
    confidence_step: int

    def describe(self) -> str:
        return (
            f"Sum each event's lead over the other classes in the last {self.smoothing} answers. Fire "
            f"{self.hold} after a peak of {self.threshold} or more, and ignore the next {self.refractory}."
        )

    def initial_state(self, scores: Tensor) -> State:
        history = np.zeros((self.smoothing - 1, int(self.is_event.sum())), np.int32)  # oldest first
        return {"state": np.zeros(5, np.int32), "history": history}  # har_trigger.h names the five

    def leads(self, state: State, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For scores [step, class], the best smoothed lead at each step, and the class that has it."""
        events, others = np.flatnonzero(self.is_event), np.flatnonzero(self.is_event == 0)
        new = scores[:, events].astype(np.int32) - scores[:, others].max(axis=1, keepdims=True)
        rows = np.concatenate([state["history"], new])
        state["history"][:] = rows[len(scores) :]
        sums = np.sum([rows[age : age + len(scores)] for age in range(self.smoothing)], axis=0)
        return sums.max(axis=1), events[sums.argmax(axis=1)]

    def peaks(self, state: State, leads: np.ndarray, labels: np.ndarray) -> list[Firing]:
        """Only the steps that reach the threshold are visited, as nearly all of a day's do not."""
        peak, label, age, wait, _ = state["state"].tolist()
        firings, due, free = [], self.hold - 1 - age, wait  # the steps at which it fires, and listens again
        for step in [*np.flatnonzero(leads >= self.threshold).tolist(), len(leads)]:
            if peak and due < step:
                firings.append(Firing(due, label, peak))
                peak, free = 0, due + 1 + self.refractory
            if step == free - 1 < len(leads) and labels[step] == label:
                free += 1
            if free <= step < len(leads) and leads[step] > peak:
                peak, label, due = int(leads[step]), int(labels[step]), step + self.hold
        fired = firings[-1].peak if firings and firings[-1].step == len(leads) - 1 else 0
        age = len(leads) - 1 - (due - self.hold) if peak else 0
        state["state"][:] = peak, label, age, max(free - len(leads), 0), fired
        return firings

    def confidence(self, peak: int) -> int:
        return int(self.confidences[min(peak // self.confidence_step, len(self.confidences) - 1)])

    def decide(self, state: State, scores: np.ndarray) -> tuple[np.ndarray, Outputs]:
        self.peaks(state, *self.leads(state, scores[:, 0]))
        return scores.astype(np.int32), {}

    def emit(self, code: StreamCode) -> None:
        code.include("har_trigger.h")
        prefix, state = code.prefix, code.state(self, "state")
        arrays = state, code.state(self, "history"), *code.arrays(self, "is_event")
        shape = len(self.is_event), int(self.is_event.sum()), self.smoothing - 1
        code.step(self, "har_trigger", *arrays, *shape, self.threshold, self.hold, self.refractory)
        code.declare(_DECLARATION.format(prefix=prefix, PREFIX=prefix.upper(), events=shape[1]))
        table = f"{code.array(self, 'confidences', self.confidences)}, {len(self.confidences)}"
        code.function(
            "Call this after a push that gave an answer. If an event fired there, it fills `event` and "
            "returns 1. Otherwise it returns 0.",
            f"int {prefix}_stream_event(const {prefix}_stream_t *stream, {prefix}_event_t *event)",
            f"const int32_t peak = {state}[HAR_TRIGGER_FIRED];",
            "if (peak == 0) {\n    return 0;\n}",
            f"event->label = (int){state}[HAR_TRIGGER_LABEL];",
            f"event->confidence = har_trigger_confidence(peak, {table}, {self.confidence_step});",
            f"event->age = {self.age};",
            "return 1;",
        )
