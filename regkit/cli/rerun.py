"""`regkit rerun`: compute a sweep again from its config.yaml, and compare. Nothing is written."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regkit.errors import counted
from regkit.search.grid import cases_of
from regkit.search.problem import prepare_problems
from regkit.stages import Sweep
from regkit.store.config import data_that_changed, read_config, restore_request, versions, with_run
from regkit.store.reading import read_result
from regkit.support.progress import printing

RELATIVE = 1e-7  # other processors round differently
OF_TYPICAL = 1e-9  # of a column's median size: what is smaller is rounding noise
NOT_COMPARED = ["run_id", "verdict", "tied", "diagnosis", "next_lr"]  # a release may judge better


def rerun(folder: Path, changes: dict[str, Any], trust: bool) -> int:
    config, stored = read_config(folder), read_result(folder)
    request = with_run(restore_request(config, folder, trust), changes)
    problems = prepare_problems(cases_of(request.grids, strict=False), request.run.n_jobs)
    findings = []
    if changed := data_that_changed(config, dict(enumerate(problems))):
        findings.append(changed)
    result = Sweep(problems, request.run)
    for name in ("trials", "coefficients"):
        findings += _differences(f"{name}.csv", stored.table(name), result.table(name))
    lines = [f"Reproduced {counted(len(stored.table('trials')), 'trial')}: the numbers agree."]
    if findings:
        lines = findings[:8]
        for package, now in versions().items():
            if (then := config["versions"].get(package, now)) != now:
                lines.append(f"{package} was {then} and is now {now}.")
    with printing():
        print(*lines, sep="\n", flush=True)
    return 1 if findings else 0


def _differences(file: str, old: pd.DataFrame, new: pd.DataFrame) -> Iterator[str]:
    if len(old) != len(new):
        yield f"{file} differs: it had {len(old):,} rows and now has {len(new):,}."
        return
    for name in old.columns.intersection(list(new.columns)).drop(NOT_COMPARED, errors="ignore"):
        a, b = old[name], new[name]
        if a.dtype.kind in "if" and b.dtype.kind in "if":
            floor = OF_TYPICAL * b.abs().median() if b.notna().any() else 0
            same = np.isclose(a, b, rtol=RELATIVE, atol=floor, equal_nan=True)
        else:
            same = ((a.astype(str) == b.astype(str)) | (a.isna() & b.isna())).to_numpy()
        if not same.all():
            row = int(same.argmin())
            yield (
                f"{file} differs in {name}, in {counted(int((~same).sum()), 'row')}: trial"
                f" {old.trial[row]} had {a[row]} and now has {b[row]}."
            )
