"""Sentences as vectors, by MiniLM or another ONNX sentence encoder."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.paths import cache_dir

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MODEL, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"


def _from_hub(name: str) -> Path:
    import huggingface_hub

    if isinstance(
        cached := huggingface_hub.try_to_load_from_cache(REPOSITORY, name, revision=_REVISION), str
    ):
        return Path(cached)
    log.info("Fetching %s of %s from Hugging Face.", name, REPOSITORY)
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, name, revision=_REVISION))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise HarError(
            f"{REPOSITORY} could not be fetched from Hugging Face ({type(error).__name__}). Give a folder "
            f"with its {_TOKENIZER} and {_MODEL} as --text-model, or train with --semantics attributes."
        ) from error


def _in_folder(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / Path(name).name):
        if path.is_file():
            return path
    raise HarError(f"--text-model {folder} has no {Path(name).name}. Copy {REPOSITORY}'s {name} into it.")


class TextEncoder:
    """Nothing is fetched or loaded until a text needs it."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._vectors: dict[str, np.ndarray] = {}

    @cached_property
    def _loaded(self) -> tuple:
        import onnxruntime
        from tokenizers import Tokenizer

        words, network = (
            _in_folder(self.folder, name) if self.folder else _from_hub(name) for name in (_TOKENIZER, _MODEL)
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # sums then come out the same whatever the machine's core count
        try:
            tokenizer = Tokenizer.from_file(words).compile()
            return tokenizer, onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            raise HarError(
                f"{words} and {network} are not a tokenizer and an ONNX model ({error}). Fetch them again."
            ) from error

    def _encode(self, text: str) -> np.ndarray:
        tokenizer, session = self._loaded
        ids = np.array([tokenizer.encode(text, padding=None).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        names = [each.name for each in session.get_inputs()]
        if not given.keys() >= set(names):
            raise HarError(
                f"The model in --text-model {self.folder} takes the inputs {', '.join(names)}, so it is not "
                "a sentence encoder. Give a folder that holds one."
            )
        tokens = session.run(None, {name: given[name] for name in names})[0]
        vector = tokens.reshape(-1, tokens.shape[-1]).mean(axis=0, dtype=np.float64)
        return vector / max(np.linalg.norm(vector), 1e-12)

    def _remembered(self, text: str) -> np.ndarray:
        """The default model's vectors are kept: guessing a class's attributes takes a hundred of them."""
        name = hashlib.sha256(f"{_REVISION} {text}".encode(errors="surrogatepass")).hexdigest()
        path = cache_dir() / "text-vectors" / f"{name}.npy"
        with suppress(OSError, ValueError, EOFError):  # not there, or not whole
            return np.load(path)
        vector = self._encode(text)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, vector)
        return vector

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """The mean of each text's token vectors, of unit length: [text, dimension]."""
        for text in texts:
            if text not in self._vectors:
                self._vectors[text] = self._encode(text) if self.folder else self._remembered(text)
        return np.stack([self._vectors[text] for text in texts])
