"""The details around a post. They are drawn without seeing the answer, so they cannot betray it."""

import time
from random import Random
from typing import Any, Final

_PLATFORMS: Final = ("social_media", "forum", "video_comments", "news_comments", "group_chat")
_CONTENT_TYPES: Final = ("text", "comment", "reply", "caption")
_REPORT_CATEGORIES: Final = (
    "hate_speech",
    "harassment",
    "misinformation",
    "graphic_content",
    "spam",
    "other",
)
# A note about the post itself would tell an agent what it says without its being read.
_REMOVAL_NOTES: Final = (
    "Reviewed under {rule} and found to go too far.",
    "Several users reported this. Removed after a check against {rule}.",
    "A clear case, in my view. See {rule}.",
    "Borderline under {rule}; removed to be safe.",
    "Flagged by the filter, and removed on review under {rule}.",
    "Read twice. I do not think that it can stay up under {rule}.",
)
_START_OF_2025: Final = 1_735_689_600
_SECONDS_A_YEAR: Final = 365 * 24 * 3600


def draw_metadata(rng: Random, removed_under: str | None) -> dict[str, Any]:
    """`removed_under` is the rule that the removal cited, when the case is an appeal."""
    draw = rng.random
    posted = time.gmtime(_START_OF_2025 + draw() * _SECONDS_A_YEAR)
    metadata = {
        "report_count": int(60 ** draw()),
        "is_appeal": removed_under is not None,
        "platform": rng.choice(_PLATFORMS),
        "content_type": rng.choice(_CONTENT_TYPES),
        "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", posted),
        "author_account_age_days": int(4_000 ** draw()),
        "author_prior_violations": int(6 * draw() ** 4),
        "author_verified": draw() < 0.15,
        "author_follower_count": int(200_000 ** draw()),
        "has_media": draw() < 0.3,
        "engagement_count": int(20_000 ** draw()),
        "reporter_accuracy_rate": int(20 + 80 * draw()) / 100,
        "report_category": rng.choice(_REPORT_CATEGORIES),
        "auto_flag_score": int(100 * draw()) / 100,
    }
    if removed_under is not None:
        metadata["original_removal_reason"] = removed_under
        note = rng.choice(_REMOVAL_NOTES)
        metadata["original_moderator_reasoning"] = note.format(rule=removed_under)
    return metadata
