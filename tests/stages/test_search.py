import json
import re
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from har_cli import artifacts
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.stages.search import search
from har_cli.stages.sweep import sweep
from har_cli.sweep import cluster, runner
from har_cli.sweep.battery import rate_choices
from har_cli.sweep.budget import Cost, Limits, front
from har_cli.sweep.proposals import Proposer
from har_cli.sweep.space import SCALES, SPACES
from har_cli.targets.descriptions import Sensor
from tests.programs import imu_recipe
from tests.synthetic import make_windows, write_windows

FLASH, LATENCY = 10 * 1024, 0.22
QUICK = {"epochs": [2], "batch_size": [32]}
SEARCH = {"max_flash": FLASH, "max_latency_ms": LATENCY, "trials": 5, "grid": QUICK, "threads": 1}
FLAGS = ("--threads", 1, "-g", "epochs=1", "-g", "batch_size=32")
GRID = {"epochs": [8], "batch_size": [32], "widths": ["4,4", "8,8"]}
GRID_FLAGS = ("-g", "epochs=8", "-g", "batch_size=32", "-g", 'widths="4,4","8,8"', "--seeds", "4")


def noisy_windows():
    windows = make_windows()
    noise = np.random.default_rng(0).normal(0, 0.3, windows.x.shape)
    return replace(windows, x=(windows.x + noise).astype(np.float32))


def watch(patch):
    """Every trial that runs in this process, with the windows that it was given."""
    ran, run_trial = [], runner.run_trial

    def watched(windows, trial, threads):
        ran.append((windows, trial))
        return run_trial(windows, trial, threads)

    patch.setattr(runner, "run_trial", watched)
    return ran


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A search that runs out of time after its first round, and then goes on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("search"))
        write_windows(noisy_windows())
        ran = watch(patch)
        stopped = search(**SEARCH, minutes=1e-6)
        result = search(**SEARCH, winner=folder / "my winner", out=folder / "sweep")
    return folder, stopped, result, ran


def test_the_winner_is_the_best_on_validation_and_bench_confirms_its_cost(searched):
    folder, _, result, _ = searched
    best, figures = result.rows[0], result.bench.figures
    assert best.val["accuracy"] == max(row.val["accuracy"] for row in result.rows) > 0.6
    assert not result.bench.failures and figures.mismatches == 0
    assert figures.flash_bytes == best.cost.flash_bytes <= FLASH
    assert figures.latency_max_ms == pytest.approx(best.cost.latency_ms, rel=0.04)
    assert all(row.cost.flash_bytes <= FLASH and row.cost.latency_ms <= LATENCY for row in result.rows)
    program = artifacts.read(folder / "my winner/program").manifest.metrics
    assert program["val"]["accuracy"] == best.val["accuracy"]
    assert program["test"]["accuracy"] == best.test["accuracy"] == figures.accuracy


def test_no_trial_sees_a_test_window_and_only_the_winner_is_tested(searched):
    _, _, result, ran = searched
    assert all(len(windows.part("test")) == 0 for windows, _ in ran)
    assert [row.test is not None for row in result.rows] == [True] + [False] * 4


def test_a_setting_over_the_budget_is_built_but_never_trained(searched):
    folder, _, result, ran = searched
    over = json.loads((folder / "sweep/results.json").read_text())["over_budget"]
    assert over and all(row["flash_bytes"] > FLASH or row["latency_ms"] > LATENCY / 1.04 for row in over)
    assert {trial.setting.key for _, trial in ran if not trial.dry_run} == {
        r.setting.key for r in result.rows
    }


def test_a_search_stopped_for_time_goes_on_without_repeating_a_trial(searched):
    folder, stopped, result, ran = searched
    assert (len(stopped.rows), stopped.artifact.manifest.metrics["complete"]) == (4, False)
    assert result.resumed == 4 and result.artifact.manifest.metrics["complete"]
    assert len({(trial.setting.key, trial.dry_run) for _, trial in ran}) == len(ran)
    assert not (folder / runner.JOURNAL).exists()


def test_the_front_holds_what_nothing_beats():
    rng = np.random.default_rng(0)
    for _ in range(50):
        points = [tuple(point) for point in rng.integers(0, 6, (12, 2)).tolist()]
        unbeaten = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points)}
        assert sorted(points[index] for index in front(points)) == sorted(unbeaten)
    assert Limits(ram_bytes=100, latency_ms=2).share(Cost(10**6, 50, 1.5, 1)) == pytest.approx(0.75 * 1.04)


@pytest.mark.parametrize("model", SPACES)
def test_the_first_proposal_is_the_usual_shape_and_a_given_option_stays(model):
    for scale in SCALES:
        proposer = Proposer({"model": [model], "rotation": ["3"]}, 1, {model: [scale]}, seed=0)
        first, second = proposer.ask().point, proposer.ask().point
        assert first["rotation"] == second["rotation"] == "3"
        if SPACES[model].layers:
            assert first["widths"] == ",".join(map(str, SPACES[model].usual_widths(scale)))


def test_a_tsetlin_machine_is_searched_from_the_command_line(har):
    write_windows()
    flags = "--model", "tsetlin", "-g", "epochs=2", "-g", "clauses=10", "--threads", 1
    ran = har("sweep", *flags, "--max-ram", "8 kB", "--trials", 2)
    assert ran.status == 0 and "keep_literals=" in ran.out and "artifacts/firmware/v1" in ran.out


def test_a_zero_shot_model_is_searched_and_its_winner_has_the_head():
    write_windows(make_windows(classes=("standing", "walking", "sitting", "jogging")))
    head = {"unseen": ["jogging"], "semantics": "attributes"}
    result = search(head=head, max_flash=32 * 1024, trials=1, grid=QUICK | {"widths": ["4,4"]}, threads=1)
    (best,) = result.rows
    assert "jogging" not in best.val["per_class"] and "jogging" in best.test["per_class"]
    assert best.val["accuracy"] == result.winner["program"].metrics["val"]["accuracy"]
    assert best.cost.flash_bytes == result.bench.figures.flash_bytes and not result.bench.failures


def test_a_budget_that_nothing_fits_fails_the_check_and_says_what_is_needed(har):
    write_windows()
    few = "-g", 'widths="8,8"', "-g", "learning_rate=0.02", "-g", "rotation=13"  # three settings are left
    for flags, message in (((), "The smallest kan needs"), (few, "the nearest needs")):
        ran = har("sweep", *FLAGS, *flags, "--max-flash", "2kB", "--trials", 1)
        assert ran.status == 1 and message in ran.err and "2,048 B of flash" in ran.err
    assert not Path("artifacts/model").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--trials", 3], "needs a budget"),
        (["--max-latency-ms", 0], "greater than 0"),
        (["--max-latency-ms", "nan"], "--max-latency-ms nan"),
        (["--max-flash", "lots"], "not a size"),
        (["--max-ram", "8k", "--minutes", 0], "--minutes"),
        (["--max-ram", "8k", "--test-all"], "Leave --test-all out"),
        (["--max-ram", "8k", "--kernels", "fast"], "fused"),
        (["--max-ram", "8k", "--board", "uno"], "nucleo-l476rg"),
        (["--max-ram", "8k", "--model", "svm"], "deploys"),
        (["--max-ram", "8k", "-g", "colour=red"], "does not apply"),
        (["--max-ram", "8k", "-o", "out", "--winner", "out"], "overlap"),
    ],
)
def test_bad_requests_are_named_and_write_nothing(har, arguments, message):
    write_windows()
    ran = har("sweep", *FLAGS, *arguments)
    assert ran.status == 2 and message in ran.err
    assert not Path("artifacts/sweep").exists()


def start(*arguments, **more):
    return subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stderr=subprocess.DEVNULL, **more)


def until(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


def finished_trials():
    return [path for path in runner.JOURNAL.glob("*.json") if path.stat().st_size]


@pytest.fixture(scope="module")
def local_hash(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("local"))
        write_windows(noisy_windows())
        return sweep(grid=GRID, seeds=4, threads=1).artifact.hash


def test_a_killed_sweep_goes_on_without_repeating_a_trial(local_hash, monkeypatch):
    write_windows(noisy_windows())
    with start("har_cli", "sweep", *GRID_FLAGS, "--threads", 1) as process:
        try:
            until(lambda: len(finished_trials()) >= 3, process)
        finally:
            process.kill()
    cut, *kept = finished_trials()
    cut.write_bytes(cut.read_bytes()[:20])
    ran = watch(monkeypatch)
    result = sweep(grid=GRID, seeds=4, threads=1)
    assert result.resumed == len(kept) == 8 - len(ran)
    assert result.artifact.hash == local_hash and not runner.JOURNAL.exists()


def test_the_trials_of_other_windows_are_neither_taken_up_nor_discarded(monkeypatch):
    grid = {"model": ["tsetlin"], "epochs": [1], "clauses": [4]}
    first = write_windows().path
    with monkeypatch.context() as unfinished:
        unfinished.setattr(runner.Runner, "discard_journal", lambda self: None)
        sweep(first, grid=grid, threads=1)
    assert sweep(write_windows(noisy_windows()).path, grid=grid, threads=1).resumed == 0
    assert sweep(first, grid=grid, threads=1).resumed == 1


@pytest.fixture
def scheduler(tmp_path):
    """A real scheduler on loopback, and a way to start worker processes in folders of their own."""
    from distributed import Client, LocalCluster

    workers = []
    with (
        LocalCluster(
            n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0"
        ) as dask,
        Client(dask, set_as_default=False) as client,
    ):

        def add_worker(threads):
            folder = tmp_path / f"worker {len(workers)}"
            folder.mkdir()
            flags = (
                "--no-nanny",
                "--no-dashboard",
                "--host",
                "127.0.0.1",
                "--dashboard-address",
                "127.0.0.1:0",
            )
            named = "--name", len(workers), "--nthreads", threads, "--memory-limit", 0
            workers.append(start("dask", "worker", dask.scheduler_address, *flags, *named, cwd=folder))
            client.wait_for_workers(len(workers), timeout=300)
            return workers[-1]

        yield dask, add_worker
        for worker in workers:
            worker.kill()
            worker.wait()


def test_a_cluster_gives_the_local_results_and_outlasts_a_worker(
    scheduler, local_hash, searched, monkeypatch
):
    dask, add_worker = scheduler
    doomed, _ = add_worker(threads=1), add_worker(threads=2)
    write_windows(noisy_windows())
    ran, put, lost = [], runner.Runner.record, []

    def put_and_kill(self, key, value):
        put(self, key, value)
        ran.append(key)
        busy = [worker for worker in list(dask.scheduler.workers.values()) if worker.processing]
        if not lost and any(str(worker.name) == "0" for worker in busy):
            doomed.kill()
            lost.append(len(ran))

    monkeypatch.setattr(runner.Runner, "record", put_and_kill)
    assert sweep(grid=GRID, seeds=4, cluster=dask.scheduler_address).artifact.hash == local_hash
    assert lost and lost[0] < len(ran) == 8 and len(dask.scheduler.workers) == 1
    assert search(**SEARCH, cluster=dask.scheduler_address).artifact.hash == searched[2].artifact.hash

    def put_and_close(self, key, value):
        put(self, key, value)
        dask.close()

    monkeypatch.setattr(runner.Runner, "record", put_and_close)
    with pytest.raises(HarError, match="Finished trials are kept"):
        sweep(grid=GRID, seeds=4, cluster=dask.scheduler_address)
    assert finished_trials()


def test_a_cluster_without_workers_or_a_scheduler_is_named(scheduler, monkeypatch):
    dask, _ = scheduler
    write_windows()
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    with pytest.raises(HarError, match="dask worker"):
        sweep(grid=QUICK, cluster=dask.scheduler_address)
    with pytest.raises(HarError, match="No Dask scheduler"):
        sweep(grid=QUICK, cluster="nonsense://")


def test_a_long_battery_life_is_met_by_the_accelerometer_at_a_low_rate_and_bench_confirms_it(
    har, monkeypatch
):
    source = write_windows(make_windows(window=64))
    ran = watch(monkeypatch)
    flags = *FLAGS, "-g", 'widths="4,4"', "--min-battery-days", 250, "--trials", 1, "--winner", "best"
    shown = har("sweep", *flags, "-o", "sweep")
    (best,) = json.loads(Path("sweep/results.json").read_text())["rows"]
    assert shown.status == 0 and re.search(rf"acc at 12\.5 Hz.* {best['battery_days']:.0f} ", shown.out)
    assert (best["channels"], best["rate_hz"]) == (["acc_x", "acc_y", "acc_z"], 12.5)
    assert all(len(windows.part("test")) == 0 for windows, _ in ran)

    before, after = Windows.load(source), Windows.load(artifacts.read("best/windows"))
    assert (after.recipe.window, 4 * after.recipe.stride) == (16, before.recipe.stride)
    assert np.array_equal(after.split, before.split) and np.array_equal(after.x, before.x[:, ::4])
    assert artifacts.read("best/program").metrics["val"]["accuracy"] == best["val"]["accuracy"]
    benched = har("bench", "--min-battery-days", 250, "--json").json
    assert benched["battery_days"] == pytest.approx(best["battery_days"], rel=0.02)
    assert artifacts.find(None, "windows").hash == source.hash  # so the same command can resume


@pytest.mark.parametrize(
    ("changes", "rates"),
    [
        ({}, [12.5, 25, 50]),
        ({"rate_hz": 100}, [12.5, 25, 50, 100]),
        ({"rate_hz": 20, "unfiltered": True}, [12.5, 20]),
        ({"rate_hz": 25}, [25]),
        ({"window": 20}, [25, 50]),
    ],
)
def test_the_rates_to_try_are_the_sensors(changes, rates):
    recipe = imu_recipe(128, 6).model_copy(update=changes)
    assert rate_choices(recipe, Sensor.named("lsm6dsl")) == rates


def test_each_rate_is_first_tried_with_the_usual_shape_at_its_own_scale():
    proposer = Proposer({"model": ["kan"]}, 2, {"kan": [2, 1, 0.5]}, seed=0)
    first = [proposer.ask() for _ in range(3)]
    assert [(each.rate, each.channel_set) for each in first] == [(0, 0), (1, 0), (2, 0)]
    assert [each.point["widths"] for each in first] == ["24,40,40,88", "12,20,20,44", "8,8,8,24"]


def test_acceleration_without_gravity_stops_a_search_for_battery_life_before_any_training(monkeypatch):
    windows = make_windows()
    write_windows(replace(windows, x=windows.x - windows.x.mean(axis=1, keepdims=True)))
    ran = watch(monkeypatch)
    with pytest.raises(HarError, match="no gravity"):
        search(min_battery_days=100, threads=1)
    assert [trial.dry_run for _, trial in ran] == [True]


def test_a_model_that_drops_samples_is_never_the_winner(monkeypatch):
    write_windows()
    too_slow = SimpleNamespace(figures=SimpleNamespace(drops_samples=True))
    monkeypatch.setattr("har_cli.sweep.trial.time_program", lambda *_: too_slow)
    with pytest.raises(HarError, match="too slow for its sensor"):
        search(min_battery_days=1, model="tsetlin", grid={"epochs": [1], "clauses": [4]}, trials=1, threads=1)


def test_a_board_that_never_sleeps_has_no_battery_life_to_search_for():
    with pytest.raises(HarError, match="never sleep"):
        search(min_battery_days=100, board="mps2-an386")
