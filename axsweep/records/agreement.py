"""The names under which a run keeps its agreement with a reference."""

AGREEMENT = "agreement_pct"
GOOD_AGREEMENT_PCT = 95.0  # below this, a point's answers are said to differ
REFERENCE = "reference."  # starts the roles of its files, and its facts in provenance
REFERENCE_NAME, REFERENCE_ANSWERS = "reference.name", "reference.answers"
REDUCED_PRECISIONS = ("f16", "bf16", "f8", "int8", "int4")
