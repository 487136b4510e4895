import os

from hypothesis import settings

os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1",
    GRADIO_ANALYTICS_ENABLED="False",
    RAY_USAGE_STATS_ENABLED="0",
    FASTMCP_CHECK_FOR_UPDATES="off",
)
# A developer's own settings must not send a test to a real endpoint or database.
for name in (
    "API_BASE_URL",
    "MODEL_NAME",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "ENV_URL",
    "OMBUD_DB",
):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
