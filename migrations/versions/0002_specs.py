"""Records gain a `spec`. No table changes, but an older release must refuse records that it would read in part."""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    pass
