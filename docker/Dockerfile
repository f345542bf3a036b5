# Build from the repository's root: docker build -f docker/Dockerfile -t nightshift .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
# The lock's torch is a CUDA build. Everything else is installed as locked, and torch's CPU build after it.
RUN uv export --locked --no-dev --no-emit-project --no-hashes --prune torch --output-file /tmp/locked.txt \
    && uv venv /opt/nightshift \
    && uv pip install --python /opt/nightshift --no-cache --compile-bytecode --torch-backend cpu \
        --constraints /tmp/locked.txt .

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 nightshift && install -d -m 700 -o nightshift /var/lib/nightshift
COPY --from=build /opt/nightshift /opt/nightshift
ENV PATH=/opt/nightshift/bin:$PATH IDS_HOME=/var/lib/nightshift NUMBA_CACHE_DIR=/var/lib/nightshift/cache
USER nightshift
VOLUME /var/lib/nightshift
ENTRYPOINT ["ids"]
CMD ["up"]
