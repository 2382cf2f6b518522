"""Activities that are made of their attributes, so that a hidden one can be told from its description; and
a sentence encoder small enough to build here."""

import json
from itertools import product

import numpy as np

from har_cli.data.windows import Windows
from tests.programs import imu_recipe

WORDS = ("swaying", "shaking", "tilted")
GRADES = {
    " ".join(w for w, on in zip(WORDS, g, strict=True) if on) or "still": g for g in product((0, 1), repeat=3)
}
CLASSES = tuple(GRADES)
HIDDEN = ("swaying shaking", "shaking tilted")
QUICK = {"epochs": 2, "widths": (8, 8, 16), "batch_size": 16}
FLAGS = ("--epochs", 2, "--widths", "8,8,16", "--batch-size", 16)


def motion(name, samples, rng):
    """[time, 6]: a slow swing in x, a quick one in y, and gravity along z or along x."""
    sway, shake, tilt = GRADES[name]
    x, time = rng.normal(0, 0.02, (samples, 6)), np.arange(samples)
    x[:, 0] += tilt + sway * rng.uniform(0.3, 0.5) * np.sin(0.4 * time + rng.uniform(0, 7))
    x[:, 1] += shake * rng.uniform(0.3, 0.5) * np.sin(1.5 * time + rng.uniform(0, 7))
    x[:, 2] += 1 - tilt
    return x


def make_windows(classes=CLASSES, each=10):
    """Six people: the first four train, the fifth validates and the sixth tests."""
    rng, count, recipe = np.random.default_rng(0), 6 * each * len(classes), imu_recipe(32)
    y = (np.arange(count) % len(classes)).astype(np.int32)
    subject = (np.arange(count) * 6 // count).astype(np.int32)
    x = np.stack([motion(classes[label], 32, rng) for label in y]).astype(np.float32)
    split, places = np.maximum(subject - 3, 0).astype(np.int8), np.arange(count, dtype=np.int32)
    return Windows(
        x, y, subject, split, places, 0 * places, recipe, classes, tuple("abcdef"), tuple(recipe.names)
    )


def write_descriptions(path):
    lines = ["[vocabulary]", *(f'{word} = "Whether it is {word}"' for word in WORDS)]
    for name, grades in GRADES.items():
        attributes = ", ".join(f"{word} = {grade}" for word, grade in zip(WORDS, grades, strict=True))
        lines += [f'["{name}"]', f'description = "{name}"', f"attributes = {{ {attributes} }}"]
    path.write_text("\n".join(lines))
    return path


def write_recording(path, parts, labelled=False):
    """`parts` holds (class, seconds)."""
    rng, rows = np.random.default_rng(1), []
    for name, seconds in parts:
        rows += [
            [*(f"{v:.4f}" for v in row), *[name] * labelled] for row in motion(name, int(50 * seconds), rng)
        ]
    header = ["time (s)", *(f"{c.name} ({c.unit})" for c in imu_recipe().channels), *["label"] * labelled]
    path.write_text("\n".join(map(",".join, [header, *([f"{i / 50}", *row] for i, row in enumerate(rows))])))
    return path


def write_text_model(folder, seed=0):
    """Each known word has a vector of its own, as a token has in MiniLM's output."""
    from onnx import TensorProto, helper, numpy_helper, save

    words = ["[UNK]", "still", *WORDS, "walking", "sitting", "upstairs"]
    table = np.linalg.qr(np.random.default_rng(seed).normal(size=(12, 12)))[0][: len(words)].astype(
        np.float32
    )
    inputs = [
        helper.make_tensor_value_info(n, TensorProto.INT64, [1, "t"]) for n in ("input_ids", "attention_mask")
    ]
    output = helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [1, "t", 12])
    node = helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])
    graph = helper.make_graph([node], "words", inputs, [output], [numpy_helper.from_array(table, "table")])
    folder.mkdir()
    save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]),
        folder / "model.onnx",
    )
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {w: i for i, w in enumerate(words)}, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
