"""Letting a linear head order its classes, beside classes that were enrolled later."""

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_call

RERANK_STEP = 32  # score for one step of the linear head's int8 output


def reranked(scores: np.ndarray, logits: np.ndarray, step: float) -> np.ndarray:
    trained = logits.shape[-1]
    behind = logits.max(axis=-1, keepdims=True) - logits
    ordered = scores[..., :trained].max(axis=-1, keepdims=True) - step * behind
    return np.concatenate([ordered, scores[..., trained:]], axis=-1)


class Rerank(WindowOperator):
    """Changes the scores so that a linear head's int8 outputs order the classes that it knows.

    Its favourite takes the best score among them. Later classes keep theirs.
    """

    def run(self, scores: np.ndarray, logits: np.ndarray) -> np.ndarray:
        return reranked(scores, logits.astype(np.int32), RERANK_STEP)

    def graph(self, scores: Value, logits: Value) -> Value:
        trained, classes = logits.shape[2], scores.shape[2]
        behind = logits.reduce("max", 2) - logits
        ordered = scores.take(np.arange(trained), 2).reduce("max", 2) - behind * RERANK_STEP
        if trained == classes:
            return ordered
        return scores.graph.concatenate([ordered, scores.take(np.arange(trained, classes), 2)], 2)

    def emit(self, code: Code) -> None:
        classes, trained = (code.tensors[name].channels for name in self.inputs)
        code.include("har_cosine.h")
        call = c_call("har_rerank", *code.pointers(self), trained, classes, RERANK_STEP)
        code.step(self.name, "The linear head orders the classes that it was trained on.", call)
