# Serves the two environments, for example as a Hugging Face Space.
FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 \
    PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    HF_HUB_DISABLE_TELEMETRY=1

COPY pyproject.toml README.md LICENSE /tmp/ombud/
COPY src /tmp/ombud/src
RUN pip install "/tmp/ombud[envs]" && rm -r /tmp/ombud

# A Space runs its container as user 1000.
RUN useradd --create-home --uid 1000 ombud
USER ombud
WORKDIR /home/ombud

EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
CMD ["ombud", "env", "serve", "--host", "0.0.0.0", "--port", "8000"]
