"""Statistics for counting experiments with an uncertain background.

Describe the experiment, then ask a question of it:

>>> import stats_core as sc
>>> experiment = sc.on_off(s=10, tau=1, n=25, m=20)
>>> round(sc.upper_limit(experiment).observed, 3)
1.731

Use `read` for a datacard, a workspace or a table, and `one_channel` for a count on b ± sigma. Or
name the model: `on_off` if a control region measures the background, `log_normal` for a relative
uncertainty, `gaussian` for an absolute one, and `known` for none.
"""

import lazy_loader

from stats_core import io  # noqa: F401

# Each name in __init__.pyi is imported when it is first used, so that a command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
