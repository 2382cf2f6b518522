"""What each command's --help says besides its options' own help."""

from typing import NamedTuple


class Guide(NamedTuple):
    about: str  # follows the command's summary
    examples: dict[str, str]  # each command line, with what it does
    main_options: str = ""  # the flags that --help describes, in order; by default it describes all


GUIDES = {
    "record": Guide(
        "Each run adds a file, DIR/LABEL/SUBJECT_N.csv, and overwrites nothing. Rows are saved as they "
        "arrive, so Ctrl-C or a pulled cable loses none.",
        {
            "har record --port /dev/ttyACM0 --label walk --subject ann --seconds 60": "Record an activity.",
            "har record --port /dev/ttyACM0 --label wave --subject ann --takes 20": "Record a gesture.",
        },
        "--port --label --subject --seconds --takes --out",
    ),
    "fetch": Guide(
        "The data set goes into har's cache, where `har preprocess NAME` finds it. A download is checked "
        "against its published checksum.",
        {
            "har fetch shoulder": "Download a small data set.",
            "har fetch hapt --from hapt.zip": "Use an archive that you already have.",
        },
    ),
    "inspect": Guide(
        "It takes the options of `har preprocess`, and goes on where that command would stop. It writes "
        "nothing unless you give --save.",
        {
            "har inspect data/": "List each recording's label, person, rate, channels and problems.",
            "har inspect data/ --source-rate 119 --units acc=g --save": "Keep these options for later.",
        },
        "--save --layout --labels --units --source-rate --exclude --json",
    ),
    "preprocess": Guide(
        "It resamples the recordings, converts their units, and divides the people among the training, "
        "validation and test splits. Run `har inspect` first to see how your own files are read.",
        {
            "har preprocess shoulder": "Prepare a data set that you have fetched.",
            "har preprocess data/ --channels acc --rate 25": "Prepare your own recordings.",
            "har preprocess gestures/ --events all --background days/": "Prepare gestures or falls.",
        },
        "--rate --window --stride --channels --events --background --test-subjects --layout --units "
        "--source-rate --out --json",
    ),
    "booleanize": Guide(
        "The thresholds come from the training people alone. You need this command only to change how the "
        "bits are made, since `har train --model tsetlin` also takes windows.",
        {"har booleanize --bins 8": "Make bits from the last windows, with seven thresholds per signal."},
        "--bins --binning --signals --channels --preset --out --json",
    ),
    "train": Guide(
        "The model learns from the training people. The validation people decide when it stops, and the "
        "test people are scored once at the end. `har show` prints every option that was used.",
        {
            "har train": "Train the default model on the last windows.",
            "har train --size tiny": "Train a smaller and quicker model.",
            "har train --folds 5": "Score every person once, and then train on everyone.",
        },
        "--size --model --folds --unknown --mounting --false-per-hour --seed --out --json",
    ),
    "sweep": Guide(
        "With --grid it trains every combination of options. With a limit such as --max-flash it searches "
        "for the best model that fits, and builds its firmware; that needs har's `sweep` extra. Both rank "
        "models on the validation people. After an interruption, run the same command to go on.",
        {
            "har sweep -g size=tiny,small,large --seeds 3": "Compare three sizes.",
            "har sweep --max-flash 16kB --max-latency-ms 0.8": "Find the best model within a budget.",
        },
        "--grid --model --seeds --folds --max-flash --max-ram --max-latency-ms --min-battery-days --trials "
        "--winner --out --json",
    ),
    "enroll": Guide(
        "Recordings of classes that the model knows fit it to their wearer, and about 8 s of each class is "
        "enough. A new label adds a class. The network is not trained again, and the result is a new model "
        "or program.",
        {
            "har enroll artifacts/program/v1 ann/": "Fit a program to Ann, from her labelled recordings.",
            "har enroll take.csv --label 'heel raise'": "Add a class to the last model.",
            "har enroll --unknown 0.02": "Change how often the last model answers `unknown`.",
        },
        "--label --start --end --describe --unknown --out --json",
    ),
    "incremental": Guide(
        "Each set of windows becomes a task, with its own sensors, rate, window and classes. By default, "
        "adding a task changes no score of an earlier one.",
        {
            "har incremental wrist/ ankle/ -o two": "Learn two tasks.",
            "har incremental waist/ --from two -o three": "Add a third task later.",
        },
        "--from --names --channels --compare --seed --out --json",
    ),
    "predict": Guide(
        "The recording is converted to the model's channels, units and rate. A program or firmware gives "
        "exactly the answers that the chip gives. If the recording has labels, they are compared with the "
        "answers.",
        {
            "har predict monday.csv --plot monday.png": "Use the last model or program, and draw the day.",
            "har predict artifacts/program/v1 monday.csv --csv -": "Print a row for each window.",
        },
        "--csv --plot --axes --units --source-rate --map --json",
    ),
    "compare": Guide(
        "Models that differ only in their seed share a row. Paired t-tests, over people and over seeds, say "
        "whether a row is better or worse than the first.",
        {"har compare --split val": "Compare the models that were trained here, in order to choose one."},
    ),
    "explain": Guide(
        "For a network it shows which channels and moments matter, and for a Tsetlin machine it prints the "
        "rules. It cannot explain knn, svm or forest.",
        {
            "har explain": "Explain the last model.",
            "har explain --window 466": "Explain one window, such as a mistake that the first run listed.",
        },
        "--window --split --classes --top --out --json",
    ),
    "zsl-eval": Guide(
        "This is zero-shot learning. It scores the test people, and averages every accuracy over classes.",
        {
            "har zsl-eval": "Score the last model from `har train --unseen`.",
            "har zsl-eval --folds 5 --semantics all": "Hide every class in turn, and compare with controls.",
        },
        "--folds --semantics --descriptions --model --seed --out --json",
    ),
    "report": Guide(
        "The page covers the artifact and everything that it was made from, so report on the last stage. It "
        "opens offline. It shows people's names, file names and some signals: look before you publish it.",
        {"har report -o gait.html": "Write a page about the last artifact."},
    ),
    "quantize": Guide(
        "The program goes from raw int16 sensor counts to class scores, filters included. Its scores are "
        "shown beside those of the float model.",
        {
            "har quantize": "Convert the last model.",
            "har quantize --input-scale acc=4/32768g": "Take the counts of an accelerometer set to ±4 g.",
        },
        "--input-scale --skip-still --smooth --spares --prune --qat --out --json",
    ),
    "export": Guide(
        "By default it writes a CMake project for a board, and builds the image with a compiler that comes "
        "with har. The project also builds without har.",
        {
            "har export --board nano-33-ble --live": "Make firmware that reads the board's own sensor.",
            "har export --format library --name wrist": "Make a C library for your own firmware.",
            "har export --capture": "Make firmware with no model, for `har record`.",
        },
        "--format --board --live --capture --kernels --name --axes --sensor-rate --out --json",
    ),
    "bench": Guide(
        "It sends the test windows to the firmware, and compares every score, label and confidence with "
        "those of the host. It exits with status 1 if one differs, or if a limit is missed. On the virtual "
        "board, cycles are modelled and energy is estimated.",
        {
            "har bench": "Run the last firmware on the virtual board.",
            "har bench --port /dev/ttyACM0 --limit 300": "Run 300 windows on a real board.",
            "har bench --stream walk.csv": "Push a recording through, one sample at a time.",
        },
        "--port --limit --stream --max-latency-ms --min-accuracy --max-false-per-hour --min-battery-days "
        "--out --json",
    ),
    "flash": Guide(
        "It checks that the board is the one that the firmware was exported for. An Arduino board needs "
        "arduino-cli, and the others are programmed through their debug probe, which erases only the pages "
        "that the image covers.",
        {"har flash --port /dev/ttyACM0": "Put the last firmware on the board."},
    ),
    "monitor": Guide(
        "It prints a line for each window. The board must run firmware from `har export --live`, which "
        "supplies the class names.",
        {
            "har monitor --port /dev/ttyACM0": "Watch a board until Ctrl-C.",
            "har monitor --port sim --play walk.csv": "Try the last firmware with no board.",
        },
        "--port --play --seconds --count --teach --store --restore --forget --json",
    ),
    "emulate": Guide(
        "It prints the port's name, and runs until Ctrl-C. Any command or script can use that port as it "
        "would a real board's. The recording of --play starts again whenever a command starts the sensor, "
        "and repeats at its end. Without one, the board lies flat.",
        {"har emulate --play walk.csv --link board": "Serve the last firmware on the port ./board."},
        "--play --speed --link --json",
    ),
    "boards": Guide("", {"har boards": "Find the names for --board and --port."}),
    "list": Guide("", {"har list model": "List the models."}),
    "show": Guide(
        "It exits with status 1 if a file is missing or has changed.",
        {"har show artifacts/model/v1": "See how a model was trained, and what it scored."},
    ),
}
