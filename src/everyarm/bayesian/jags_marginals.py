"""What `borrow` reports, added to its model for JAGS."""

from everyarm.bayesian.borrowing_model import Borrowing
from everyarm.bayesian.jags import Script
from everyarm.bayesian.marginal import logistic_mixture

AVERAGES = {
    "identity": "{mean}",
    "log": "exp({mean} + ({variance}) / 2)",
    "probit": "max(1e-15, min(1 - 1e-15, phi(({mean}) / sqrt(1 + {variance}))))",
    "logit": "max(1e-15, min(1 - 1e-15, inprod(mixture_weight, part[{number}, ])))",
}
SCALES = {"OR": "logit({})", "RR": "log({})", "IRR": "log({})"}


def write_marginals(plan: Borrowing, script: Script) -> None:
    script.lines.append("\n# Population averages, and the effects between them.")
    if plan.link == "logit":
        script.lines.append("# A logistic variable is a mixture of normals, over which the average is a short sum.")
        script.data["mixture_variance"], script.data["mixture_weight"] = logistic_mixture()
    scale, names = SCALES.get(plan.measure.name, "{}"), plan.data.treatments
    for at, (name, variation) in enumerate(zip(names, plan.trial_variations)):
        mean = " + ".join(map(script.coefficient, plan.terms_of_mean(at)))
        if plan.link == "logit":
            part = f"part[{at + 1}, j] <- phi(({mean}) / sqrt(mixture_variance[j] + {script.variance(variation)}))"
            script.lines.append(f"for (j in 1:length(mixture_weight)) {{ {part} }}")
        script.report(
            f"risk[{at + 1}]",
            f"risk[{name}]",
            AVERAGES[plan.link].format(number=at + 1, mean=mean, variance=script.variance(variation)),
        )
        if at != plan.reference:
            difference = " - ".join(scale.format(f"risk[{one + 1}]") for one in (at, plan.reference))
            script.report(f"effect[{at + 1}]", f"effect[{name}]", difference)
