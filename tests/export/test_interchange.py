"""ONNX and TFLite graphs give the host's answers in their own runtimes."""

import json
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from har_cli import models
from har_cli.errors import HarError
from har_cli.export.interchange import expected_scores, express_program
from har_cli.export.interchange.network import OnnxNetwork
from har_cli.export.interchange.onnx import OnnxGraph
from har_cli.operators import INPUT, Operator, conv
from har_cli.operators.attend import Attend
from har_cli.operators.base import WindowOperator
from har_cli.operators.channel_conv import ChannelConv
from har_cli.operators.cosine import Cosine
from har_cli.operators.edge_splines import EdgeSplines
from har_cli.operators.mean import Mean
from har_cli.operators.project import Project
from har_cli.operators.rerank import Rerank
from har_cli.operators.rescale import Widen
from har_cli.operators.standardise import Standardise
from har_cli.program import Program
from har_cli.stages.export import export
from har_cli.stages.quantize import quantize
from har_cli.stages.train import job_for, train
from tests.graphs import graph_scores, onnx_scores
from tests.programs import (
    imu_recipe,
    program_of,
    random_conv,
    random_counts,
    random_program,
    streaming_program,
)
from tests.shapes import random_decision
from tests.synthetic import QUICK, make_windows, write_windows
from tests.tsetlin import random_machine

needs_tflite = pytest.mark.skipif(not find_spec("tensorflow"), reason="needs the extra `tflite`")


def attention_program():
    rng = np.random.default_rng(0)
    each = random_conv(rng, "each", "z", 2, 3, kernel=5, stride=2, points=0)
    operators = [
        Standardise.of("z", INPUT, np.array([5, 0, 1, 3]), np.zeros(4), np.full(4, 0.02)),
        ChannelConv("each", ("z",), each.weight, each.bias, each.multiplier, 2),
        random_conv(rng, "query", "each", 6, 1, points=0),
        Attend.of("attend", "each", "query", 0.03, rng.uniform(0.5, 1, 6), rng.normal(0, 9, 6)),
        EdgeSplines.of("edges", "attend", rng.normal(0, 1, (6, 256, 4)).cumsum(axis=1), 17),
    ]
    return program_of(imu_recipe(40), 4, operators)


def cosine_program():
    rng, plain = np.random.default_rng(0), random_program(classes=3)
    operators = [
        Project(
            "place", ("dense", "statistics"), rng.integers(-999, 999, (8, 50), np.int16), np.arange(8), 7
        ),
        Cosine(
            "cosine",
            ("place",),
            rng.integers(-3000, 3000, (7, 9), np.int16),
            np.array([1, 3, 1, 2, 0], np.uint8),
            np.array([0, 0, 0, 900, 5000], np.int32),
            700,
        ),
        Rerank("rerank", ("cosine", "head")),
    ]
    return program_of(plain.recipe, 5, [*plain.window_operators, *operators])


PROGRAMS = {
    "kan": random_program,
    "streaming": streaming_program,
    "streaming, slow and odd": lambda: streaming_program(51, 20, 3, 20.0),
    "cnn": lambda: random_program(points=0),
    "odd shapes": lambda: random_program(1, 37, 5, ((7, 5, 3), (1, 2, 1), (3, 3, 2)), 5, 2, points=257),
    "one sample": lambda: random_program(2, 1, 1, ((2, 1, 1),), 4, 3, points=3),
    "attention": attention_program,
    "cosine": cosine_program,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_onnx_gives_every_score_of_a_program_exactly(name):
    program = PROGRAMS[name]()
    counts = random_counts(program, 200)
    expected = program.run(counts)
    assert len(np.unique(expected, axis=0)) > 8
    np.testing.assert_array_equal(onnx_scores(program, counts), expected, strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"window": 128, "channels": 6, "patch": 16},
        {"window": 41, "channels": 2, "patch": 4, "pool": 3, "bins": 4, "encoding": "one-hot", "literals": 2},
        {"window": 35, "channels": 3, "patch": 3, "position_bits": True, "clip": 300, "pool": 1},
        {"window": 20, "channels": 2, "patch": 2, "signals": "raw,motion,change,mean", "literals": 1},
    ],
)
def test_onnx_gives_a_tsetlin_machines_votes_exactly(options):
    model, x, _, _ = random_machine(3, **options)
    program = program_of(model.recipe, model.classes, ())
    program = program_of(model.recipe, model.classes, model.lower(program.channel_units, x))
    counts = np.concatenate([random_counts(program, 4), program.counts(x)])
    expected = program.run(counts)
    assert len(np.unique(expected, axis=0)) > 4
    np.testing.assert_array_equal(onnx_scores(program, counts), expected)


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("kan", {"head": "cosine"}),
        ("kan-dense", {"head": "edges"}),
        ("cnn", {"unseen": ["jogging"], "semantics": "attributes", "gamma": 0.1}),
        ("attention", None),
        ("lstm", None),
        ("cnn-lstm", {"head": "cosine"}),
        ("transformer", None),
    ],
)
def test_onnx_gives_the_float_scores_of_every_encoder_and_head(name, head):
    windows = make_windows(160, window=35, classes=("standing", "walking", "sitting", "jogging"))
    options = {"epochs": 1, "batch_size": 8}
    if name != "attention":
        options["widths"] = (8, 6) if name == "transformer" else (8, 8, 6)
    model = models.Trainer.of(name, options=options, head=head).fit(job_for(windows, 0)).model
    graph = OnnxNetwork(model)
    graph.write(Path("graph"), {})
    x = np.concatenate([windows.x, 100 * windows.x[:9]])  # the last saturate
    np.testing.assert_allclose(graph.run(Path("graph"), x), model.scores(x), atol=2e-3)
    assert graph.run(Path("graph"), x[:1]).shape == (1, len(model.classes))
    assert b".py" not in Path("graph").read_bytes()  # torch notes each operation's source file


def rejecting_program(slopes):
    """Half of random windows are `unknown`. Its first two classes always tie."""
    plain, rng = random_program(classes=4), np.random.default_rng(0)
    head = next(operator for operator in plain.operators if operator.name == "head")
    for values in (head.weight, head.bias, head.multiplier):
        values[1] = values[0]
    part = random_decision(4, plain.tensors["dense"].size + plain.tensors["statistics"].size)
    novelty = part.novelty_operator(("head", "dense", "statistics"))
    novelty = replace(novelty, slopes=rng.integers(0, 2**18, 4, np.int32) if slopes else None)
    more = novelty, Widen("class_scores", ("head",)), part.operator("class_scores", ("dense", "statistics"))
    program = replace(plain, operators=(*plain.operators, *more))
    novelty.offsets[:] -= int(np.median(program.trace(random_counts(program, 200))["novelty"]))
    return program


@pytest.mark.parametrize("slopes", [False, True])
@pytest.mark.parametrize("format", ["onnx", pytest.param("tflite", marks=needs_tflite)])
def test_the_highest_score_of_a_graph_is_the_programs_answer_and_may_be_unknown(format, slopes, monkeypatch):
    graph = OnnxGraph()
    if format == "tflite":
        from har_cli.export.interchange.tflite import TfliteGraph

        graph = TfliteGraph()
        monkeypatch.setattr(conv.Conv, "run", rounded_twice)
    program = rejecting_program(slopes)
    counts = random_counts(program, 200)
    scores, answers = graph_scores(graph, program, counts), program.answers(counts)
    assert 0.3 < np.mean(answers.labels == 4) < 0.7 and (answers.scores.argmax(axis=1) == 0).any()
    np.testing.assert_array_equal(scores.argmax(axis=1), answers.labels)
    np.testing.assert_array_equal(scores, expected_scores(program, counts), strict=True)


def rounded_twice(self, x):
    """`Conv.run` with TFLite's rounding: after the normalised multiplier, and again after the shift."""
    kernel = self.weight.shape[1]
    rows = np.stack([x[:, t : t + kernel] for t in range(0, x.shape[1] - kernel + 1, self.stride)], axis=1)
    total = np.einsum("npkd,ckd->npc", rows, self.weight, dtype=np.int64) + self.bias
    bits = np.frexp(self.multiplier)[1].astype(np.int64)
    once, rest = (total * self.multiplier + (1 << bits >> 1)) >> bits, conv.MULTIPLIER_BITS - bits
    y = (np.sign(once) * ((np.abs(once) + (1 << rest >> 1)) >> rest)).clip(-128, 127).astype(np.int8)
    return y if self.table is None else conv.interpolate(self.table, y)


@needs_tflite
@pytest.mark.parametrize("name", PROGRAMS)
def test_tflite_differs_from_the_host_by_its_rounding_alone(name, monkeypatch):
    from har_cli.export.interchange.tflite import TfliteGraph

    program = PROGRAMS[name]()
    counts = random_counts(program, 500)
    monkeypatch.setattr(conv.Conv, "run", rounded_twice)
    difference = np.abs(graph_scores(TfliteGraph(), program, counts) - program.run(counts)).max(axis=1)
    assert difference.max() <= (1 if name == "cosine" else 0)  # float32 cannot hold a cosine's last bit


def test_an_operator_without_a_graph_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(Operator, "kinds", dict(Operator.kinds))

    class Novel(WindowOperator):
        def run(self, *inputs):
            return inputs[0]

        def emit(self, code):
            raise NotImplementedError

    program = program_of(imu_recipe(8), 6, [Mean("mean", (INPUT,)), Novel("novel", ("mean",))])
    with pytest.raises(HarError, match="Novel has no ONNX form"):
        express_program(program, OnnxGraph())


@pytest.fixture
def program():
    write_windows(out=Path("windows"))
    train(options=QUICK, out=Path("model"))
    return quantize(smooth=3, out=Path("program")).artifact


def test_the_files_alone_tell_a_user_how_to_run_the_graph(har, program):
    result = har("export", "--format", "ONNX", "-o", "a folder", "--json").json
    assert (result["windows"], result["agreement"], result["identical"]) == (60, 1, 60)
    interface = json.loads(Path("a folder/interface.json").read_text())
    (embedded,) = onnx.load("a folder/model.onnx").metadata_props
    assert json.loads(embedded.value)["window"] == interface["window"]
    assert "last 3 windows" in interface["outside"]["after"][0]

    test = make_windows().part("test")
    counts = np.rint(test.x / [channel["units_a_count"] for channel in interface["window"]["channels"]])
    session = onnxruntime.InferenceSession("a folder/model.onnx")
    (scores,) = session.run(["scores"], {"window": counts.astype(interface["window"]["type"])})
    said = [interface["scores"]["classes"][k] for k in scores.argmax(axis=1)]
    assert said.count("unknown") < 3
    assert all(name in ("unknown", test.classes[k]) for name, k in zip(said, test.y, strict=True))
    (scores,) = session.run(["scores"], {"window": (40 * counts).clip(-32768, 32767).astype("int16")})
    assert interface["scores"]["classes"][np.bincount(scores.argmax(axis=1)).argmax()] == "unknown"
    assert "holds no image" in har("bench").err


def test_a_float_model_exports_and_moved_windows_are_asked_for(har, program):
    Path("windows").rename("moved")
    assert "--data" in har("export", "model", "--format", "onnx").err
    ran = har("export", "model", "--format", "onnx", "--data", "moved")
    assert ran.status == 0 and "float32 [32, 6]" in ran.out and "60 of 60" in ran.out
    assert "To get `unknown` too" in ran.out


@needs_tflite
def test_tflite_has_int8_layers_and_only_built_in_operators(har, program):
    from har_cli.export.interchange.tflite import schema

    first = har("export", "--format", "tflite", "-o", "one", "--json").json
    assert first["agreement"] == 1 and first["model_hash"] == Program.load(program).hash
    assert first["largest_difference"] <= 32  # an eighth of a bit in the logit of `unknown`
    model = schema.ModelT.InitFromPackedBuf(Path("one/model.tflite").read_bytes())
    codes, (graph,) = [code.builtinCode for code in model.operatorCodes], model.subgraphs
    assert schema.BuiltinOperator.CUSTOM not in codes
    assert schema.BuiltinOperator.SUM not in codes  # it is slow in TFLite Micro
    layers = [op for op in graph.operators if codes[op.opcodeIndex] == schema.BuiltinOperator.CONV_2D]
    assert len(layers) == 5
    assert {graph.tensors[i].type for op in layers for i in (*op.inputs[:2], *op.outputs)} == {
        schema.TensorType.INT8
    }
    har("export", "--format", "tflite", "-o", "two")
    assert Path("one/model.tflite").read_bytes() == Path("two/model.tflite").read_bytes()


@pytest.mark.parametrize(
    ("source", "wrong", "flags", "status"),
    [
        ("program", 1, (), 1),
        ("model", 1, (), 0),
        ("model", 2, (), 1),
        ("model", 1, ("--min-agreement", 1), 1),
        ("model", 2, ("--min-agreement", 0.9), 0),
    ],
)
def test_a_graph_that_disagrees_is_not_written(har, program, monkeypatch, source, wrong, flags, status):
    exporter = OnnxGraph if source == "program" else OnnxNetwork
    run = exporter.run

    def faulty(*arguments):
        scores = run(*arguments)
        scores[:wrong] *= -1
        return scores

    monkeypatch.setattr(exporter, "run", faulty)
    assert har("export", source, "--format", "onnx", "-o", "graph", *flags).status == status
    assert Path("graph").exists() == (status == 0)


def test_what_a_format_cannot_express_is_refused_with_the_reason(har, program):
    train(model="forest", options={"trees": 2}, out=Path("forest"))
    train(model="tsetlin", options={"epochs": 1, "clauses": 4}, out=Path("tsetlin"))
    quantize(out=Path("bits"))
    refusals = {
        ("forest", "--format", "onnx"): "features are computed in NumPy",
        ("tsetlin", "--format", "onnx"): "Run `har quantize`",
        ("model", "--format", "tflite"): "only an integer program. Run `har quantize`",
        ("forest", "--format", "tflite"): "no integer form",
        ("bits", "--format", "tflite"): "packed bits" if find_spec("tensorflow") else "extra",
        ("program", "--format", "onnx", "--board", "x"): "--board cannot be used",
        ("program", "--format", "onnx", "--max-flash", "9kB"): "--max-flash cannot be used",
        ("program", "--format", "onnx", "--min-agreement", "99"): "give 0.99",
        ("program", "--min-agreement", "0.9"): "without --format onnx",
    }
    for arguments, reason in refusals.items():
        ran = har("export", *arguments, "-o", "graph")
        assert ran.status == 2 and reason in ran.err, arguments
    assert not Path("graph").exists()


@pytest.mark.parametrize("family", ["kan-dense", "cnn", "tsetlin"])
def test_every_family_that_runs_on_a_chip_has_an_exact_graph_with_unknown(family):
    write_windows()
    train(model=family, options={"epochs": 1})
    quantize()
    graph = export(format="onnx").artifact
    assert (
        graph.metrics["identical"] == 60 and graph.info.graph.interface["scores"]["classes"][-1] == "unknown"
    )


@pytest.mark.parametrize("format", ["onnx", pytest.param("tflite", marks=needs_tflite)])
def test_a_program_with_a_cosine_head_exports(har, format):
    write_windows()
    train(options=QUICK, head={"head": "cosine"})
    quantize()
    assert har("export", "--format", format, "--json").json["agreeing"] >= 59


@pytest.mark.parametrize("format", ["onnx", pytest.param("tflite", marks=needs_tflite)])
def test_one_task_of_an_incremental_program_exports(har, format):
    for name, window in (("gym", 32), ("walk", 20)):
        write_windows(make_windows(180, window), Path(name))
    assert har("incremental", "gym", "walk", "--epochs", 2, "--widths", "6,8").status == 0
    quantize(out=Path("program"))
    assert "--task" in har("export", "--format", format).err
    ran = har("export", "--format", format, "--task", "walk")
    assert ran.status == 0 and "int16 [20, 6]" in ran.out
    rows = har("compare", "artifacts/model/v1", "program", "--task", "walk", "--json").json["rows"]
    assert [row["label"] for row in rows] == ["ikan", "ikan program"]
    Path("walk").rename("moved")
    assert "--data" in har("export", "--format", format, "--task", "walk").err
    if format == "onnx":
        as_float = har(
            "export", "artifacts/model/v1", "--format", format, "--task", "walk", "--data", "moved", "--json"
        )
        assert as_float.json["largest_difference"] < 2e-3


def test_tflite_without_its_extra_says_what_to_install(har, program, monkeypatch):
    monkeypatch.delitem(sys.modules, "har_cli.export.interchange.tflite", raising=False)
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    ran = har("export", "--format", "tflite")
    assert ran.status == 2 and "har-cli[tflite]" in ran.err


@needs_tflite
def test_tflite_finds_the_top_bit_of_every_power_of_two_and_its_neighbours():
    from har_cli.export.interchange.tflite import TfliteGraph

    values = np.rint(2.0 ** np.arange(32)[:, None] * [1, 1.001, 1.999] - 0.49).reshape(1, 1, -1)
    graph = TfliteGraph()
    graph.window = graph.value(np.float32, (1, 1, values.size))
    graph.scores = graph.top_bit(graph.window)
    graph.write(Path("graph"), {})
    np.testing.assert_array_equal(
        graph.run(Path("graph"), values.astype(np.float32)), np.frexp(values)[1] - 1
    )
