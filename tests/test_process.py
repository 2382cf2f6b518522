import json
import os
import subprocess
import sys

from har_cli import process

POOLS = """
from har_cli import process
process.tune()
import numpy, scipy.linalg, threadpoolctl, torch
print([torch.get_num_threads(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())])
"""


def test_the_numerical_libraries_start_no_threads_that_could_spin():
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    threads = json.loads(subprocess.check_output([sys.executable, "-c", POOLS], env=environment))
    assert len(threads) > 2 and set(threads) == {1}


def test_asking_for_more_cores_than_the_process_may_use_gives_those_that_it_may(monkeypatch):
    monkeypatch.setenv(
        "LOKY_MAX_CPU_COUNT", "1"
    )  # joblib takes the least of this, the affinity and the quota
    assert process.cores() == process.cores(64) == 1
