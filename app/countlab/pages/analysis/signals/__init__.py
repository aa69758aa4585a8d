"""The Signals tab."""

from countlab.pages.analysis.tab import Tab
from countlab.ui import Text, md

TAB = Tab(content=[Text(md("`countlab limit FILE --patch PATCHSET` tests many signals."))])
