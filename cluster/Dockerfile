# From the repository's root: docker build -f cluster/Dockerfile -t trex-rl .
FROM python:3.11-slim-bookworm

# OSMesa draws the videos; KubeRay's probes use wget; a head on AWS sets up its workers by SSH and
# rsync.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libosmesa6 openssh-client procps rsync wget \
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
