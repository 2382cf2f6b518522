import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from har_cli.device import energy
from har_cli.device.bench import Workload, measure
from har_cli.device.link import Link
from har_cli.device.simulate import time_program
from har_cli.errors import HarError
from har_cli.stages.bench import bench, evenly_by_class
from har_cli.stages.export import export
from har_cli.stages.predict import predict
from har_cli.targets import ImageOptions, board_folder
from har_cli.targets.chips.stm32l4.virtual import UNIQUE_ID_PAGE
from har_cli.targets.emulator.parts import Ina228
from tests import rig
from tests.programs import random_counts


def figures_on(board, firmware, program=None):
    workload = Workload(windows=random_counts(rig.small_program()))
    return measure(Link(board), firmware, program or rig.small_program(), workload).figures


def as_silicon(board):
    board.processor.uc.mem_write(UNIQUE_ID_PAGE + 0x190, bytes(range(1, 13)))
    return board


def test_the_commands_keep_the_contract_and_exit_1_on_a_missed_limit(har):
    rig.write_program()
    exported = har("export", "--kernels", "fused", "--json").json
    result = har("bench", "--json", "--min-accuracy", "0.8", "--max-latency-ms", "5").json
    assert (result["windows"], result["mismatches"], result["accuracy"]) == (30, 0, 0.8)
    assert (result["cycles_source"], result["energy_source"]) == ("modelled", "estimated")
    stalled = result["cycles_mean"] + sum(result["stalls"].values())
    assert (
        result["latency_ms"] == pytest.approx(stalled / 80_000, rel=1e-4) and stalled > result["cycles_max"]
    )
    assert result["energy_uj"] == pytest.approx(30 * result["latency_ms"])
    assert sum(step["cycles"] for step in result["operators"]) == pytest.approx(
        result["cycles_max"], rel=0.02
    )
    assert result["flash_bytes"] == exported["flash_bytes"]
    assert 0 <= exported["ram_bytes"] - result["ram_bytes"] < 100

    done = har("bench", "--min-accuracy", "0.81", "--max-latency-ms", "0.01")
    assert done.status == 1 and "Mismatches" in done.out
    assert "under the limit" in done.err and "over the limit" in done.err
    assert har("bench", "--min-accuracy", "95").status == 2


def test_an_accuracy_that_is_not_on_new_people_says_so(har):
    rig.write_program()
    export(kernels="fused")
    assert har("bench", "--json").json["score_note"] is None
    rig.write_program(split_by="recording")
    export(kernels="fused")
    assert "not by person" in har("bench", "--json").json["score_note"]
    assert re.search(r"Accuracy.*80\.00%.*\n.*not by person", har("bench").out)


def test_a_model_trained_on_everyone_proves_parity_and_shows_the_folds_score(har):
    rig.write_program(folds=5, fold_accuracy=0.6, fold_macro_f1=0.5)
    export(kernels="fused")
    result = har("bench", "--json").json
    assert (result["windows"], result["mismatches"], result["training_accuracy"]) == (30, 0, 0.8)
    assert (result["accuracy"], result["macro_f1"]) == (0.6, 0.5)
    gated = har("bench", "--min-accuracy", "0.7")
    assert gated.status == 1 and "Accuracy is 0.6000" in gated.err
    assert "of the folds" in gated.out and "test split" not in gated.out


def test_a_program_is_timed_without_artifacts_as_export_and_bench_would_time_it():
    rig.write_program(program := rig.small_program())
    exported, benched = export(kernels="fused").firmware, bench().figures
    timed = time_program(program, random_counts(program, 30), ImageOptions(kernels="fused"))
    assert timed.firmware.image.elf == exported.image.elf
    assert timed.figures == replace(benched, accuracy=None, macro_f1=None)


def test_equal_runs_give_equal_artifacts():
    rig.write_program()
    assert export(kernels="fused").artifact.hash == export(kernels="fused").artifact.hash
    assert bench().artifact.hash == bench().artifact.hash


def test_one_wrong_constant_in_the_image_shows_as_mismatches():
    firmware, program = rig.built(), rig.small_program()
    head = program.operators[-1]
    other = replace(
        program, operators=(*program.operators[:-1], replace(head, bias=head.bias + np.int32([0, 2000, 0])))
    )
    assert figures_on(rig.virtual(firmware), firmware, other).mismatches > 0


@pytest.mark.parametrize(
    ("limit", "shares"), [(2, [1, 1, 0]), (6, [2, 2, 2]), (12, [5, 2, 5]), (99, [20, 2, 8])]
)
def test_a_limit_samples_every_class_evenly(limit, shares):
    labels = np.repeat([0, 1, 2], [20, 2, 8])
    chosen = evenly_by_class(labels, limit)
    assert np.bincount(labels[chosen], minlength=3).tolist() == shares and len(set(chosen)) == len(chosen)


def test_only_a_chip_with_an_id_gives_measured_cycles_and_then_no_modelled_stalls():
    firmware = rig.built()
    figures = figures_on(as_silicon(rig.virtual(firmware)), firmware)
    assert (figures.cycles_source, figures.energy_source, figures.stalls) == ("measured", "estimated", None)
    assert figures.latency_max_ms == pytest.approx(figures.cycles_max / 80_000)


def test_the_counter_outlives_the_debugger_that_flashed_the_chip():
    firmware = rig.built()
    board = rig.virtual(firmware)
    board.processor._registers[0xE000EDFC] = 0  # pyOCD clears DEMCR when it disconnects, after the reset
    assert figures_on(board, firmware) == figures_on(rig.virtual(firmware), firmware)


def test_a_simulated_meter_is_read_and_is_never_called_measured():
    firmware = rig.built(shunt_ohms=0.015)
    board = rig.virtual(firmware)
    board.buses["meter"][Ina228.address] = Ina228(0.015, 0.123, lambda: board.seconds)
    figures = figures_on(board, firmware)
    assert figures.active_mw == pytest.approx(123, rel=0.01)
    assert (figures.energy_source, "simulated" in figures.energy_basis) == ("estimated", True)


def test_a_meter_on_silicon_gives_measured_energy(monkeypatch):
    monkeypatch.setitem(energy._METERED_SECONDS, True, 0.25)
    firmware = rig.built(shunt_ohms=0.015)
    figures = figures_on(as_silicon(rig.virtual(firmware)), firmware)
    assert figures.energy_source == "measured"
    assert figures.energy_uj == pytest.approx(30 * figures.latency_ms, rel=0.01)


def test_an_absent_meter_gives_an_estimate_and_a_miswired_one_an_error():
    firmware = rig.built(shunt_ohms=0.015)
    board = as_silicon(rig.virtual(firmware))
    board.buses["meter"].clear()
    assert figures_on(board, firmware).energy_source == "estimated"
    for watts, cause in ((0, "next to no current"), (2, "more current")):
        board = rig.virtual(firmware)
        board.buses["meter"][Ina228.address] = Ina228(0.015, watts, lambda: board.seconds)  # noqa: B023
        with pytest.raises(HarError, match=cause):
            figures_on(board, firmware)


def test_the_meters_scale_follows_from_its_calibration():
    # 10 A in 2^19 counts through 16.2 milliohms is SHUNT_CAL 4050, and 1,061,683,200 counts are 1,036,800 J.
    assert energy.meter_joules(1_061_683_200, 4050, 0.0162) == pytest.approx(1_036_800, rel=1e-6)


def test_a_shunt_that_saturates_the_meter_gives_an_error_and_no_low_figure():
    firmware = rig.built(shunt_ohms=2.5)
    assert figures_on(rig.virtual(firmware), firmware).active_mw == pytest.approx(30, rel=0.01)
    board = rig.virtual(firmware)
    board.buses["meter"][Ina228.address] = Ina228(2.5, 0.5, lambda: board.seconds)
    with pytest.raises(HarError, match=r"At 216 mW .* limit of 163.84 mV"):
        figures_on(board, firmware)


def test_an_image_that_never_sleeps_gets_no_sleeping_figure(har):
    rig.write_program()
    export(kernels="fused")
    assert har("bench", "--json").json["battery_days"] is None
    assert re.search(r"Battery.*under 23 hours.*never sleeps", har("bench").out)


def test_a_streams_cycles_are_those_of_all_its_pushes():
    firmware, program = rig.built(), rig.small_program()
    samples = random_counts(program, 12).reshape(-1, 6)
    _, figures, answers, *_ = measure(rig.linked(firmware), firmware, program, Workload(stretches=[samples]))
    total = answers.cycles.sum() + figures.cycles_between_windows * (len(samples) - figures.windows)
    assert (figures.mismatches, figures.windows, figures.signal_s) == (0, 23, len(samples) / 50)
    assert figures.cycles_per_second == pytest.approx(total / figures.signal_s, abs=0.1)
    assert (
        total / len(samples) < figures.cycles_max <= figures.cycles_max_push < total / figures.windows * 1.5
    )


def test_force_spares_a_users_board_and_recording():
    rig.write_program()
    shutil.copytree(board_folder("mps2-an386"), "mine")
    Path("mine/walk.csv").write_text("x\n1\n")
    with pytest.raises(HarError, match="own input"):
        export(board="mine", kernels="fused", out=Path("mine"), force=True)
    export(kernels="fused")
    with pytest.raises(HarError, match="own input"):
        bench(stream=Path("mine/walk.csv"), out=Path("mine"), force=True)
    assert Path("mine/board.toml").is_file() and Path("mine/walk.csv").is_file()


def test_an_export_without_a_program_does_not_get_in_predicts_way():
    rig.write_program(program := rig.small_program())
    np.savetxt("walk.csv", np.random.default_rng(0).normal(size=(40, 6)), delimiter=",")
    how = {"columns": program.recipe.names, "source_rate": program.recipe.rate_hz}
    for options in ({"format": "library", "kernels": "fused"}, {"capture": True}):
        exported = export(**options).artifact.path
        assert predict(None, Path("walk.csv"), **how).classes == rig.CLASSES
        with pytest.raises(HarError, match="holds no program"):
            predict(exported, Path("walk.csv"), **how)
