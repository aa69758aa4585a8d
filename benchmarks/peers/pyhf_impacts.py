"""Times a ranking by pyhf with JAX, compiled, with every fit started from the best one.

The arguments are a workspace, and a JSON list of [parameter, value] to hold in turn. pyhf is given
those values, so it is spared the Hessian that countlab's time includes.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyhf

pyhf.set_backend("jax", precision="64b")
workspace, held = (json.loads(Path(path).read_bytes()) for path in sys.argv[1:3])
model = pyhf.Workspace(workspace).model()
data, config = pyhf.Workspace(workspace).data(model), model.config
bounds = config.suggested_bounds()
bounds[config.poi_index] = (-10, 10)


def fit(start, name=None, value=None):
    """Equal bounds hold a parameter, because JAX would compile afresh for each fixed one."""
    start, ranges = list(start), list(bounds)
    if name is not None:
        index = config.par_names.index(name)
        start[index] = float(np.clip(value, *bounds[index]))
        ranges[index] = (start[index], start[index])
    return np.asarray(pyhf.infer.mle.fit(data, model, start, ranges)).tolist()


fit(fit(config.suggested_init()), *held[0])  # these compile
begun = time.process_time()
best, shifts = fit(config.suggested_init()), []
for name, value in held:
    try:
        shifts.append(fit(best, name, value)[config.poi_index] - best[config.poi_index])
    except pyhf.exceptions.FailedMinimization:
        shifts.append(None)
print(json.dumps({"seconds": time.process_time() - begun, "shifts": shifts}))
