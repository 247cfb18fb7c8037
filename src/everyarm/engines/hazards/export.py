"""A network of hazards written out for JAGS, as Poisson rows with every baseline sampled."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.engines.hazards.model import BASELINE_SD, HazardModel
from everyarm.engines.jags import Draft, label, write_prior
from everyarm.engines.sampler.model import Unknown
from everyarm.engines.sampler.posterior import Sampling


@dataclass(frozen=True, eq=False)
class HazardExport:
    model: HazardModel
    sampling: Sampling
    names: Mapping[int, str]  # under which to report each treatment's average log hazard ratio
    reference: int
    average: Floats  # of the basis

    def draft(self) -> Draft:
        draft = Draft(self.model.unknowns)
        self._write_priors(draft)
        self._write_curves(draft)
        self._write_published(draft)
        draft.data["average"] = self.average
        draft.lines.append("\n# Log hazard ratios, averaged over the events up to the horizon.")
        for at, name in self.names.items():
            draft.report(f"effect_{at + 1}", name, f"inprod(average, g[{at + 1}, ] - g[{self.reference + 1}, ])")
        return draft

    def _write_priors(self, draft: Draft) -> None:
        model = self.model
        draft.lines.append("# g has each treatment's coefficients on the basis. JAGS's normal takes a precision.")
        for (treatment, term), at in np.ndenumerate(model.column_of_each(np.arange(model.shape[0]))):
            node = f"g[{treatment + 1}, {term + 1}]"
            if at < 0:
                draft.lines.append(f"{node} <- 0")
                continue
            one, scale = model.coefficients[at], float(model.scales[at])
            sd = f"{draft.node(one.sd)} * {scale!r}" if isinstance(one.sd, Unknown) else repr(one.sd * scale)
            draft.lines.append(f"{node} <- {float(one.mean)!r} + {sd} * b[{at + 1}]  # {label(one.name)}")
        draft.lines.append(f"for (k in 1:{len(model.coefficients)}) {{ b[k] ~ dnorm(0, 1) }}")
        draft.starts["b"] = lambda spread: np.full(len(model.coefficients), spread / 1000)
        for unknown in model.unknowns:
            write_prior(draft, unknown)

    def _write_curves(self, draft: Draft) -> None:
        model, studies = self.model, self.model.curves
        first_arm = np.cumsum([0, *(len(one.treatments) for one in studies)])
        first_interval = np.cumsum([0, *(len(one.events) for one in studies)])
        rows = [np.nonzero(one.exposure) for one in studies]
        rates = [one.events.sum() / one.exposure.sum() for one in studies]  # so that every baseline starts near 0
        draft.data |= {
            "r": np.concatenate([one.events[own] for one, own in zip(studies, rows)]),
            "offset": np.log(
                np.concatenate([one.exposure[own] * rate for one, own, rate in zip(studies, rows, rates)])
            ),
            "basis": np.concatenate([one.basis[interval] for one, (interval, _) in zip(studies, rows)]),
            "arm": 1 + np.concatenate([first + arm for first, (_, arm) in zip(first_arm, rows)]),
            "interval": 1 + np.concatenate([first + interval for first, (interval, _) in zip(first_interval, rows)]),
            "treatment": 1 + np.concatenate([one.treatments for one in studies]),
            "study": 1 + np.repeat(np.arange(len(studies)), np.diff(first_arm)),
        }
        vague = f"dnorm(0, {BASELINE_SD**-2!r})"
        draft.lines.append("\n# Each study's baseline, and each arm's own effect.")
        if model.has_free_baselines:
            draft.lines.append(f"for (j in 1:{first_interval[-1]}) {{ base[j] ~ {vague} }}")
            terms = ["base[interval[i]]"]
        else:
            draft.lines.append(
                f"for (s in 1:{len(studies)}) {{ for (k in 1:{model.shape[1]}) {{ base[s, k] ~ {vague} }} }}"
            )
            terms = ["inprod(basis[i, ], base[study[arm[i]], ])"]
        if model.tau:
            draft.lines.append(f"for (a in 1:{first_arm[-1]}) {{ z[a] ~ dnorm(0, 2) }}")
            terms.append(f"{draft.node(model.tau)} * z[arm[i]]")
        draft.lines.append(
            "\n# An arm's events in an interval. The offset is its log exposure, at its study's crude rate."
        )
        draft.loop(
            "rows",
            np.arange(len(draft.data["r"])),
            f"log(mu[i]) <- offset[i] + inprod(basis[i, ], g[treatment[arm[i]], ]) + {' + '.join(terms)}",
            "r[i] ~ dpois(mu[i])",
            index="i",
        )

    def _write_published(self, draft: Draft) -> None:
        tau = draft.node(self.model.tau or 0.0)
        for at, one in enumerate(self.model.published, 1):
            draft.data |= {f"y_{at}": np.array([one.estimate]), f"over_{at}": one.basis}
            mean = " + ".join(
                f"{weight!r} * inprod(over_{at}, g[{treatment + 1}, ])"
                for weight, treatment in zip(one.weights.tolist(), one.treatments.tolist())
            )
            draft.lines.append(
                f"y_{at} ~ dnorm({mean}, 1 / ({float(one.variance)!r} + {tau}^2))  # a published contrast"
            )
