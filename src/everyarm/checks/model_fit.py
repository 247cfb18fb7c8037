"""How well the Bayesian models fit, under a common effect and under random effects."""

from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.bayes.fitting import with_effects
from everyarm.checks.check import Check
from everyarm.checks.unrelated_means import MODEL_FIT_TYPES, fit_of_model, too_many_effects
from everyarm.core.notes import Note, failures, reworded
from everyarm.core.tables import Table, columns_of
from everyarm.data.selection import has_loop
from everyarm.results.full_fit import about_tau


def models(fit: BayesianFit) -> Table:
    """The fit of a common effect beside that of random effects and, if there is a loop, of unrelated effects.

    Returns:
        Each model's residual deviance, pD, DIC and τ. Over 250 unrelated effects are left to `inconsistency`.

    Example:
        >>> ea.bayes("example:antiplatelet").models()["model"].tolist()[:2]
        ['Common effects', 'Random effects']
    """
    rows, failed = [], list[Note]()
    for effects in "common", "random":
        one = with_effects(fit, effects)
        name = f"{effects.capitalize()} effects"
        rows.append(
            fit_of_model(name if one.converged else f"{name}, not converged", one.statistics, one.posterior, fit.level)
        )
        if one is not fit:
            failed += [reworded(note, f"{name}: {note}") for note in failures(one.notes)]
    left_out = too_many_effects(fit) if has_loop(fit.data) else None
    if has_loop(fit.data) and not left_out:
        unrelated = fit.table("inconsistency")
        row = unrelated.without("not_converged").rows()[-1]
        if own := [note for note in unrelated.notes if note.code == "not_converged"]:
            failed += [reworded(note, f"{row['model']}: {note}") for note in own]
            row["model"] += ", not converged"
        rows.append(row)
    text = (
        "A model fits if its residual deviance is near the number of data points. A DIC lower by 3 or more is "
        f"preferred. {about_tau(fit)}"
    )
    notes = [*failed, Note("about_dic", text), *([left_out] if left_out else [])]
    table = fit.relative.table(MODELS.title, columns_of(rows), MODEL_FIT_TYPES, notes=notes)
    return table.marked_unless(not failed)


MODELS: Check = Check(
    name="models",
    analysis="bayes",
    title="Fit of the Bayesian models",
    run=models,
    section="consistency",
    guide=(
        "Each row is a Bayesian model of the same trials, with how closely it fits them and how much it spends to "
        "do so."
    ),
    method=lambda fit, table: (
        "The models' fit was judged by residual deviance and DIC (Spiegelhalter et al. 2002)"
        + (", beside a model of unrelated mean effects (Dias et al. 2013b)." if len(table) > 2 else ".")
    ),
)
