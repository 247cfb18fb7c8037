"""Names in `Data.kind`, for the helpers that lie below the families and so cannot import them."""

BINARY_KIND = "binary"
COUNT_KIND = "count"
ORDERED_KIND = "ordered"
SURVIVAL_KIND = "time-to-event"
