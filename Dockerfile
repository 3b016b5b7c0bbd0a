# Any Debian-like base with Python 3.11 or newer will do. Add @sha256:… to pin it byte for byte.
ARG BASE=python:3.11.13-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY requirements/run.txt /src/requirements/run.txt
RUN python3 -m venv /opt/stillwatch \
    && /opt/stillwatch/bin/pip install --require-hashes -r /src/requirements/run.txt
COPY pyproject.toml README.md /src/
COPY daemon /src/daemon
COPY engine /src/engine
RUN /opt/stillwatch/bin/pip install --no-deps /src

FROM ${BASE}
RUN groupadd --gid 10001 stillwatch \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /var/lib/stillwatch stillwatch \
    && install -d -o 10001 -g 10001 -m 0750 /var/lib/stillwatch
COPY --from=build /opt/stillwatch /opt/stillwatch
# The compiled loops are kept on the volume: they suit one kind of CPU, so the build cannot make them.
ENV PATH=/opt/stillwatch/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/lib/stillwatch/compiled \
    STILLWATCH_CONFIG=/etc/stillwatch/stillwatch.yaml \
    STILLWATCH_STATE_DIR=/var/lib/stillwatch \
    STILLWATCH_LISTEN=0.0.0.0:19883
USER 10001:10001
WORKDIR /var/lib/stillwatch
VOLUME /var/lib/stillwatch
EXPOSE 19883
HEALTHCHECK --interval=30s --timeout=10s --start-period=3m CMD ["python3", "-I", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 19883); c.request('GET', '/-/healthy'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["stillwatch"]
CMD ["run"]
