"""adelie, in its own environment: adelie_paths.py PROBLEMS.npz TOLERANCE OUT.npz HOPELESS

It runs three times, or once if that takes more than HOPELESS seconds.
"""

import sys
from time import perf_counter

import adelie
import numpy as np

saved, tolerance = dict(np.load(sys.argv[1])), float(sys.argv[2])
hopeless = float(sys.argv[4])
problems = [
    (np.asfortranarray(saved[f"x{i}"]), saved[f"y{i}"], saved[f"alphas{i}"])
    for i in range(len(saved) // 3)
]
times: list[float] = []
while len(times) < 3 and min(times, default=0) <= hopeless:
    start = perf_counter()
    fits = [
        adelie.grpnet(
            x,
            adelie.glm.gaussian(y),
            lmda_path=alphas,
            tol=tolerance,
            max_iters=10**7,
            early_exit=False,
            progress_bar=False,
            intercept=False,
        )
        for x, y, alphas in problems
    ]
    times.append(perf_counter() - start)
np.savez(sys.argv[3], *(fit.betas.toarray() for fit in fits), seconds=np.median(times))
