"""The Fit tab."""

from countlab.pages.analysis.tab import Tab
from countlab.ui import Text, md

TAB = Tab(content=[Text(md("`countlab fit FILE` gives the fit of a file."))])
