"""The works that a report may cite, by how its sentences give them. A check may bring its own."""

from everyarm.checks.catalogue import CHECKS
from everyarm.render.blocks import Bullets

CITATIONS = {
    "Bucher et al. 1997": (
        "Bucher HC, Guyatt GH, Griffith LE, Walter SD. The results of direct and indirect treatment comparisons in "
        "meta-analysis of randomized controlled trials. Journal of Clinical Epidemiology 1997;50:683."
    ),
    "Chaimani and Salanti 2012": (
        "Chaimani A, Salanti G. Using network meta-analysis to evaluate the existence of small-study effects in a "
        "network of interventions. Research Synthesis Methods 2012;3:161."
    ),
    "Chootrakool and Shi 2008": (
        "Chootrakool H, Shi JQ. Meta-analysis of multi-arm trials using empirical logistic transform. Open Medical "
        "Informatics Journal 2008."
    ),
    "DerSimonian and Laird 1986": (
        "DerSimonian R, Laird N. Meta-analysis in clinical trials. Controlled Clinical Trials 1986;7:177."
    ),
    "Dias et al. 2013a": (
        "Dias S, Sutton AJ, Ades AE, Welton NJ. Evidence synthesis for decision making 2. Medical Decision Making "
        "2013;33:607."
    ),
    "Dias et al. 2013b": (
        "Dias S, Welton NJ, Sutton AJ, Caldwell DM, Lu G, Ades AE. Evidence synthesis for decision making 4. "
        "Medical Decision Making 2013;33:641."
    ),
    "Dias et al. 2013c": (
        "Dias S, Welton NJ, Sutton AJ, Ades AE. Evidence synthesis for decision making 5: the baseline natural "
        "history model. Medical Decision Making 2013;33:657."
    ),
    "Egger et al. 1997": (
        "Egger M, Davey Smith G, Schneider M, Minder C. Bias in meta-analysis detected by a simple, graphical test."
        " BMJ 1997;315:629."
    ),
    "Grambsch and Therneau 1994": (
        "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based on weighted residuals. "
        "Biometrika 1994;81:515."
    ),
    "Hartung and Knapp 2001": (
        "Hartung J, Knapp G. A refined method for the meta-analysis of controlled clinical trials with binary "
        "outcome. Statistics in Medicine 2001;20:3875."
    ),
    "Higgins and Thompson 2002": (
        "Higgins JPT, Thompson SG. Quantifying heterogeneity in a meta-analysis. Statistics in Medicine 2002;21:1539."
    ),
    "Jansen 2011": (
        "Jansen JP. Network meta-analysis of survival data with fractional polynomials. BMC Medical Research "
        "Methodology 2011;11:61."
    ),
    "Luo et al. 2018": (
        "Luo D, Wan X, Liu J, Tong T. Optimally estimating the sample mean from the sample size, median, mid-range,"
        " and/or mid-quartile range. Statistical Methods in Medical Research 2018;27:1785."
    ),
    "Mantel and Haenszel 1959": (
        "Mantel N, Haenszel W. Statistical aspects of the analysis of data from retrospective studies of disease. "
        "Journal of the National Cancer Institute 1959;22:719."
    ),
    "Phillippo et al. 2016": (
        "Phillippo DM, Ades AE, Dias S, Palmer S, Abrams KR, Welton NJ. NICE DSU Technical Support Document 18: "
        "methods for population-adjusted indirect comparisons in submissions to NICE. 2016."
    ),
    "Phillippo et al. 2020": (
        "Phillippo DM, Dias S, Ades AE, et al. Multilevel network meta-regression for population-adjusted treatment "
        "comparisons. Journal of the Royal Statistical Society A 2020;183:1189."
    ),
    "Remiro-Azócar et al. 2022": (
        "Remiro-Azócar A, Heath A, Baio G. Parametric G-computation for compatible indirect treatment comparisons "
        "with limited individual patient data. Research Synthesis Methods 2022;13:716."
    ),
    "Rhodes et al. 2015": (
        "Rhodes KM, Turner RM, Higgins JPT. Predictive distributions were developed for the extent of heterogeneity"
        " in meta-analyses of continuous outcome data. Journal of Clinical Epidemiology 2015;68:52."
    ),
    "Rücker and Schwarzer 2015": (
        "Rücker G, Schwarzer G. Ranking treatments in frequentist network meta-analysis works without resampling "
        "methods. BMC Medical Research Methodology 2015;15:58."
    ),
    "Salanti et al. 2011": (
        "Salanti G, Ades AE, Ioannidis JPA. Graphical methods and numerical summaries for presenting results from "
        "multiple-treatment meta-analysis. Journal of Clinical Epidemiology 2011;64:163."
    ),
    "Schmidli et al. 2014": (
        "Schmidli H, Gsteiger S, Roychoudhury S, O'Hagan A, Spiegelhalter D, Neuenschwander B. Robust meta-"
        "analytic-predictive priors in clinical trials with historical control information. Biometrics "
        "2014;70:1023."
    ),
    "Shi et al. 2023": (
        "Shi J, Luo D, Wan X, Liu Y, Liu J, Bian Z, Tong T. Detecting the skewness of data from the five-number "
        "summary and its application in meta-analysis. Statistical Methods in Medical Research 2023;32:1338."
    ),
    "Signorovitch et al. 2010": (
        "Signorovitch JE, Wu EQ, Yu AP, et al. Comparative effectiveness without head-to-head trials: a method for "
        "matching-adjusted indirect comparisons applied to psoriasis treatment with adalimumab or etanercept. "
        "PharmacoEconomics 2010;28:935."
    ),
    "Singh et al. 2021": (
        "Singh J, Abrams KR, Bujkiewicz S. Incorporating single-arm studies in meta-analysis of randomised "
        "controlled trials: a simulation study. BMC Medical Research Methodology 2021."
    ),
    "Spiegelhalter et al. 2002": (
        "Spiegelhalter DJ, Best NG, Carlin BP, van der Linde A. Bayesian measures of model complexity and fit. "
        "Journal of the Royal Statistical Society B 2002;64:583."
    ),
    "Stijnen et al. 2010": (
        "Stijnen T, Hamza TH, Özdemir P. Random effects meta-analysis of event outcome in the framework of the "
        "generalized linear mixed model with applications in sparse data. Statistics in Medicine 2010;29:3046."
    ),
    "Thom et al. 2022": (
        "Thom H, Leahy J, Jansen JP. Network meta-analysis on disconnected evidence networks when only aggregate "
        "data are available. Medical Decision Making 2022;42:906."
    ),
    "Turner et al. 2015": (
        "Turner RM, Jackson D, Wei Y, Thompson SG, Higgins JPT. Predictive distributions for between-study "
        "heterogeneity and simple methods for their application in Bayesian meta-analysis. Statistics in Medicine "
        "2015;34:984."
    ),
    "van Valkenhoef et al. 2016": (
        "van Valkenhoef G, Dias S, Ades AE, Welton NJ. Automated generation of node-splitting models for assessment"
        " of inconsistency in network meta-analysis. Research Synthesis Methods 2016;7:80."
    ),
    "VanderWeele and Ding 2017": (
        "VanderWeele TJ, Ding P. Sensitivity analysis in observational research: introducing the E-value. Annals of "
        "Internal Medicine 2017;167:268."
    ),
    "Vehtari et al. 2021": (
        "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner PC. Rank-normalization, folding, and localization: an"
        " improved R-hat for assessing convergence of MCMC. Bayesian Analysis 2021;16:667."
    ),
    "Viechtbauer and Cheung 2010": (
        "Viechtbauer W, Cheung MWL. Outlier and influence diagnostics for meta-analysis. Research Synthesis Methods"
        " 2010;1:112."
    ),
    "Wan et al. 2014": (
        "Wan X, Wang W, Liu J, Tong T. Estimating the sample mean and standard deviation from the sample size, "
        "median, range and/or interquartile range. BMC Medical Research Methodology 2014;14:135."
    ),
}


def references(text: str) -> Bullets:
    """Of the works that this text cites."""
    known = CITATIONS | {short: full for check in CHECKS for short, full in check.citations.items()}
    return Bullets("", tuple(known[short] for short in sorted(known, key=str.casefold) if short in text))
