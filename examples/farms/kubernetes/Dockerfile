# From the repository's root: docker build -f examples/farms/kubernetes/Dockerfile -t synthgen .
FROM python:3.15-slim-bookworm

# What the bpy wheel links to, Mesa for drawing without a card, and an init that reaps orphans.
RUN apt-get update && apt-get install -y --no-install-recommends \
        libx11-6 libxrender1 libxfixes3 libxi6 libxext6 libxkbcommon0 libsm6 libice6 libgl1 \
        libegl1 libegl-mesa0 libgl1-mesa-dri tini \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /source/
COPY synthgen /source/synthgen
# `doctor` installs Blender.
RUN pip install --no-cache-dir /source && PIP_NO_CACHE_DIR=1 synthgen doctor

# NVIDIA's container toolkit brings in its EGL driver only when `graphics` is asked for.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics SYNTHGEN_CACHE=/tmp/synthgen
USER 1000:1000
ENTRYPOINT ["tini", "--", "synthgen"]
