"""What each tab of the Analysis page declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from countlab.ui import Block, State
from countlab.ui.reactive import Recipe


@dataclass(frozen=True, kw_only=True)
class Tab:
    """One tab. Its functions may ask for any result or setting of the page, by name.

    Attributes
    ----------
    content
        Its blocks, which cost nothing while another tab is open.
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
    results: Mapping[str, Recipe] = field(default_factory=dict)
    settings: type[State] | None = None
    private: Sequence[str] = ()
    controls: Sequence[Block | str] = ()
