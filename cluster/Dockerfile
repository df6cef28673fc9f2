# From the repository's root: docker build -f cluster/Dockerfile -t trex-rl .
FROM python:3.11-slim-bookworm

# OSMesa draws the videos; KubeRay's probes use wget; Ray's launcher uses rsync.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libosmesa6 procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY conf /src/conf
COPY sweeps /src/sweeps
COPY trex_rl /src/trex_rl
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

ENV RAY_USAGE_STATS_ENABLED=0
WORKDIR /work
CMD ["trex-rl", "--help"]
