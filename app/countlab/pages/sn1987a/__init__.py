"""Lesson: a neutrino-mass limit from supernova 1987A."""

import numpy as np
import param
from markupsafe import Markup

from countlab.pages._shared.lesson import Prediction, Try, figure, lesson, say, seed_parameter
from countlab.pages.sn1987a import charts, work
from countlab.ui import Background, Card, Control, Grid, Group, Inline, State, Table, Text, When, md
from stats_core.lessons import sn1987a
from stats_core.lessons.sn1987a import PUBLISHED_LIMIT, MassCurves


class SupernovaState(State):
    model: param.Selector[str] = param.Selector(
        objects={"Both": "both", "Cooling": "cooling", "Accretion": "accretion"},
        label="Emission model",
    )
    max_offset: param.Selector[float] = param.Selector(
        default=5.0,
        objects={f"{wait:g} s": wait for wait in sn1987a.MAX_OFFSETS},
        label="Prior: longest offset",
        doc="The wait from the onset to a detector's first event.",
    )
    accreted_mass = param.Number(
        0.5, bounds=(0.1, 1), step=0.1, label="$M_a$, accreted mass", doc="In solar masses."
    )
    mass = param.Number(0, bounds=(0, 20), step=0.5, label="m, trial mass (eV)")
    seed = seed_parameter()


def cooling_headline(cooling: MassCurves) -> Markup:
    return say("With cooling only, the 95% limit is {{limits}}.", limits=_both_limits(cooling))


def accretion_headline(accretion: MassCurves) -> Markup:
    return say(
        "With accretion it is {{limits}}. Loredo and Lamb's full analysis of such a model gave "
        "{{published}} eV.",
        limits=_both_limits(accretion),
        published=f"{PUBLISHED_LIMIT:g}",
    )


def _both_limits(result: MassCurves) -> Markup:
    return say(
        "**{{m}} eV** by the {{marginal}} and **{{p}} eV** by the {{profile}}",
        m=f"{result.marginal.area_limit:.1f}",
        p=f"{result.profile.area_limit:.1f}",
    )


def notice(cooling: MassCurves, accretion: MassCurves, max_offset: float) -> Markup:
    return say(
        "- With no mass, the best fit puts each first event right at the onset. With a mass, a "
        "broad range of longer offsets fits. The {{marginal}} counts those that the prior allows: "
        "at 8 eV its volume factor is {{factor}} times that at zero, for cooling only.\n"
        "- So the marginal limit depends on the prior. Here it allows up to {{wait}} s.\n"
        "- Our marginal limit with accretion is {{ratio}} times the published one. We have not "
        "tuned the prior to close the gap.\n"
        "- The bump near 3 to 4 eV is no detection. With accretion, the marginal's peak is only "
        "{{bump}} times its height at zero.",
        factor=f"{np.interp(8, cooling.marginal.x, cooling.volume):.2g}",
        wait=f"{max_offset:g}",
        ratio=f"{accretion.marginal.area_limit / PUBLISHED_LIMIT:.2f}",
        bump=f"{1 / accretion.marginal.scaled[0]:.1f}",
    )


SIMPLIFICATIONS = """
Do not cite these limits as measurements. Compared with a full analysis:

- Event angles, nucleon recoil, dead time and oscillations are left out.
- The distance (50 kpc) and the accreted mass are fixed, and emission starts instantly.
- Expected events are counted over 30 s of emission time, and IMB's efficiency is a straight line.
- The priors and the exponential cooling law are our own choices. The backgrounds and efficiencies
  are later ones than the paper's.

The thin lines mark 95% of each curve's area. For the marginal that is a credible limit; for the
profile it only describes the curve. The mass and the offsets sit on boundaries, so a limit from the
drop in ln L has no guaranteed coverage.
"""

MATHS = r"""
From 50 kpc, a neutrino of mass $m$ (eV) and energy $\varepsilon$ (MeV) arrives
$\Delta = 2.573\,(m/\varepsilon)^2$ seconds late. It makes a positron of energy
$E = \varepsilon - 1.293$. At emission time $u$, the two fluxes are

$$F_c \propto \frac{R^2 \varepsilon^2}{1 + e^{\varepsilon/T}}, \quad T = T_c e^{-u/4\tau_c},$$

$$F_a \propto \frac{M_a \varepsilon^2 E^2}{1 + e^{E/T_a}} \frac{e^{-(u/\tau_a)^{10}}}{1 + 2u} .$$

Flux, cross-section and efficiency give detector $d$ a rate $\rho_d(E, u)$. Its first event comes an
unknown offset $o_d$ after the onset that a massless signal would have had. Event $i$ has a
background rate $B_i$ and a signal rate $S_i$:

$$S_i = \int \mathcal{N}(E_i; E, \sigma_i)\, \rho_d(E, t_i + o_d - \Delta)\, dE,$$

$$\ln L = -N_\text{exp} + \sum_i \ln(B_i + S_i) .$$

The priors are flat in $m$ (0 to 20 eV) and in each offset. They are flat in the logarithm of $R$
(5 to 150 km), $T_c$ (2 to 8 MeV), $\tau_c$ (1 to 15 s), $T_a$ (1 to 4 MeV) and $\tau_a$ (0.1 to 3
s). The same ranges bound the profile. Both curves are computed at 16 masses and interpolated, so a
peak is placed only to about 1 eV.
"""

PAGE = lesson(
    path="/sn1987a",
    title="SN 1987A",
    question="How heavy can a neutrino be, given 29 events from a supernova?",
    order=2,
    state=SupernovaState,
    results={
        "cooling": Background(work.fit_cooling, shared=True),
        "accretion": Background(work.fit_accretion, shared=True),
        "after_fits": Inline(work.after_fits),
        "priors": Background(work.vary_prior, shared=True),
    },
    controls=[
        "model",
        "max_offset",
        "mass",
        Group("More", "accreted_mass", Control("seed", slider=False), folded=True),
    ],
    setting="In 1987 the Kamiokande-II, IMB and Baksan detectors caught a burst of antineutrinos. "
    "A mass would delay the low-energy ones. But nobody knows just how the star shone, or when the "
    "burst began on each clock. This is a **teaching reconstruction** from the real events.",
    prediction=Prediction(
        "Let the burst begin at most 1 s before each first event. Which limit moves more?",
        {"Profile": "profile", "Marginal": "marginal"},
        right="marginal",
        because="The best offsets are short, so the profile hardly notices. The marginal loses "
        "all the room that long offsets gave it.",
    ),
    headlines=[cooling_headline, accretion_headline],
    figures=[
        Grid(
            When(
                lambda model: model != "accretion",
                figure(
                    "cooling", "A cooling neutron star", charts.cooling_chart, work.cooling_script
                ),
            ),
            When(
                lambda model: model != "cooling",
                figure(
                    "accretion",
                    "Cooling, plus early accretion",
                    charts.accretion_chart,
                    work.accretion_script,
                ),
            ),
            figure(
                "events",
                "The events: raise m to undo its delays",
                charts.events_chart,
                lambda mass: [f"{mass = }"],
            ),
            figure(
                "prior", "The limit depends on the prior", charts.prior_chart, work.prior_script
            ),
            figure("volume", "The volume factor", charts.volume_chart, work.volume_script),
            Table("limits", "The limits", charts.limits),
        )
    ],
    notice=notice,
    tries=[
        Try(
            "Suppose that the mass is 15 eV",
            "The arrows point to when each neutrino left. Does it still look like one burst?",
            {"mass": 15},
        ),
        Try("Allow offsets of only 1 s", "Which emission model cares more?", {"max_offset": 1.0}),
        Try("Allow 10 s", "Has the limit stopped growing?", {"max_offset": 10.0}),
    ],
    small_print=[Card("What this reconstruction leaves out", Text(md(SIMPLIFICATIONS)))],
    maths=MATHS,
    sources=[
        "The events were measured by the **Kamiokande-II** (Hirata et al., Phys. Rev. Lett. 58, "
        "1490; Phys. Rev. D 38, 448), **IMB** (Bionta et al., Phys. Rev. Lett. 58, 1494; Bratton "
        "et al., Phys. Rev. D 37, 3361) and **Baksan** (Alexeyev et al., Phys. Lett. B 205, 209) "
        "collaborations.",
        "Backgrounds and detector responses follow Vissani, J. Phys. G 42, 013001 (2015). We took "
        "them and the events second-hand, from the material with Dedin Neto et al., "
        "arXiv:2301.11407.",
        "Loredo and Lamb, Phys. Rev. D 65, 063002 (2002), for the analysis that this one "
        "simplifies and for the published limit.",
    ],
)
