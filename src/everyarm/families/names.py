"""Names in `Data.kind`, for the helpers that lie below the families and so cannot import them."""

BINARY_KIND = "binary"
COUNT_KIND = "count"
ORDERED_KIND = "ordered"
SURVIVAL_KIND = "time-to-event"
LOG_HAZARD_KIND = "log hazard"  # these two are made from it, for an analysis
RESTRICTED_MEAN_KIND = "restricted mean"
SUMMARISED_KINDS = LOG_HAZARD_KIND, RESTRICTED_MEAN_KIND
