"""What the controls change in the analysis that was read. None of it reads a file again."""

from typing import NamedTuple

from countlab.pages._shared.scripts import call
from countlab.ui import names_in
from stats_core.io import Analysis
from stats_core.io.summary import blinded_analysis


def channel_names(analysis: Analysis) -> list[str]:
    return [channel.name for part in analysis.parts for channel in part.channels]


def floating_names(analysis: Analysis) -> list[str]:
    return [each.name for part in analysis.parts for each in part.parameters if not each.fixed]


def prepared(analysis: Analysis, controls: str, blind: bool) -> Analysis:
    """Blinding comes before any switching off, so that no change brings a count to light."""
    if (names := names_in(controls)) is not None:
        analysis = analysis.with_controls(names)
    return blinded_analysis(analysis) if blind else analysis


class Changes(NamedTuple):
    controls: str
    blind: bool
    off: list[str]
    freeze: list[str]
    signal_scale: float

    def apply(self, analysis: Analysis) -> Analysis:
        """Make every change to an analysis as it was loaded."""
        return self.adjust(prepared(analysis, self.controls, self.blind))

    def adjust(self, analysis: Analysis) -> Analysis:
        """Make the changes that are left once it is `prepared`."""
        own = self.within(analysis)
        if not own.keywords:
            return analysis
        return analysis.adjusted(off=own.off, freeze=own.freeze, signal_scale=own.signal_scale)

    def within(self, analysis: Analysis) -> "Changes":
        """Those that concern it. Signal points differ in their parameters."""
        channels, floating = set(channel_names(analysis)), set(floating_names(analysis))
        return self._replace(
            off=[name for name in self.off if name in channels],
            freeze=[name for name in self.freeze if name in floating],
            signal_scale=1.0 if analysis.in_events else self.signal_scale,
        )

    @property
    def keywords(self) -> dict[str, object]:
        """The arguments of `Analysis.adjusted` that change something."""
        names = {"off": self.off, "freeze": self.freeze}
        scale = {"signal_scale": self.signal_scale} if self.signal_scale != 1 else {}
        return {**{key: value for key, value in names.items() if value}, **scale}

    def lines(self) -> list[str]:
        """The Python that makes them to `analysis`."""
        lines = []
        if (names := names_in(self.controls)) is not None:
            lines.append(f"analysis = analysis.with_controls({names})")
        if self.blind:
            lines.append("from stats_core.io.summary import blinded_analysis")
            lines.append("analysis = blinded_analysis(analysis)")
        if self.keywords:
            lines.append("analysis = " + call("analysis.adjusted", **self.keywords))
        return lines


def changes(controls: str, blind: bool, off: str, freeze: str, signal_scale: float) -> Changes:
    return Changes(controls, blind, names_in(off) or [], names_in(freeze) or [], signal_scale)
