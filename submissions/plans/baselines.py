"""The simple systems that every other is set against."""

from plans.archive import BOTH, OTHER_NADI_TASKS, run


def make():
    run("madar26", ["majority", "svm"], BOTH)
    for task in ("madar6", *OTHER_NADI_TASKS):
        run(task, ["majority", "svm", "fares-mnb"])
    run("nadi2024", ["all-labels", "svm", "fares-mnb"])
    run("arsarcasm", ["majority", "svm"], "test")
