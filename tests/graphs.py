"""Running a program's graph in its runtime."""

from pathlib import Path

from har_cli.export.interchange import express_program
from har_cli.export.interchange.onnx import OnnxGraph


def graph_scores(graph, program, counts):
    express_program(program, graph).write(Path("graph"), {})
    return graph.run(Path("graph"), counts)


def onnx_scores(program, counts):
    return graph_scores(OnnxGraph(), program, counts)
