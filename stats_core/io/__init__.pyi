# The public names, for editors and type checkers. Python reads them from here too.

from .analysis import MAX_BYTES as MAX_BYTES, Analysis as Analysis, ColumnReading as ColumnReading
from .base import ROLES as ROLES, Options as Options
from .formats import (
    load as load,
    points as points,
    preview as preview,
    read as read,
    to_text as to_text,
    write as write,
)
from .gathering import gathered as gathered, model_names as model_names
