"""Times spey's observed limit, given a JSON file of yields and their covariance matrix."""

import json
import os
import sys
import time
from pathlib import Path

os.environ["SPEY_CHECKUPDATE"] = "OFF"  # or importing it asks the network for a newer version

import numpy as np
import spey

given = {name: np.array(each) for name, each in json.loads(Path(sys.argv[1]).read_bytes()).items()}
model = spey.get_backend("default.correlated_background")(
    signal_yields=given["s"],
    background_yields=given["b"],
    data=given["n"],
    covariance_matrix=given["covariance"],
)
model.likelihood(1.0)  # the first fit also pays for imports
start = time.process_time()
observed = model.poi_upper_limit()
print(json.dumps({"limit": time.process_time() - start, "observed": float(observed)}))
