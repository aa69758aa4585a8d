"""What each tab of the Analysis page declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from countlab.ui import Block, State
from countlab.ui.reactive import Recipe


@dataclass(frozen=True, kw_only=True)
class Tab:
    """One tab. Its functions may ask for any result or setting of the page, by name.

    Attributes
    ----------
    content
        Its blocks, which cost nothing while another tab is open.
    help
        Blocks above those, which the report leaves out.
    results
        The results that it adds. If one fails, the blocks that need it say why.
    settings
        A `State` with the parameters that it adds.
    private
        The names of those that must stay out of the link, because they name something in a file.
    controls
        What the sidebar also shows while it is open.
    """

    content: Sequence[Block]
    help: Sequence[Block] = ()
    results: Mapping[str, Recipe]
    settings: type[State]
    private: Sequence[str] = ()
    controls: Sequence[Block | str] = ()
