# Any image with Python 3.11 or later, and its venv module, will do.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# For a build with no network: mount a folder of wheels and name it here.
ARG PIP_NO_INDEX=0
ARG PIP_FIND_LINKS=
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY . .
RUN python3 -m venv /tools \
    && python3 -m venv --without-pip /opt/countlab \
    && /tools/bin/pip wheel --no-deps --wheel-dir /dist . \
    && /tools/bin/pip --python /opt/countlab/bin/python install -c constraints.txt /dist/*.whl \
    # The libraries' test suites, source maps, TypeScript and optional widgets are never used.
    && cd /opt/countlab/lib/python3*/site-packages \
    && find . -type d -name tests -prune -exec rm -r {} + \
    && find . -name '*.js.map' -delete \
    && find panel/dist/bundled -mindepth 1 -maxdepth 1 \
        ! -name reactiveesm ! -name theme ! -name css -exec rm -r {} + \
    && rm -r bokeh/server/static/lib bokeh/server/static/js/lib bokeh/server/static/js/compiler*

FROM ${BASE}
COPY --from=build /opt/countlab /opt/countlab
# /dev/shm stays writable under --read-only, and takes the few scratch files.
ENV PATH=/opt/countlab/bin:$PATH \
    TMPDIR=/dev/shm \
    MPLCONFIGDIR=/dev/shm/matplotlib \
    XDG_CACHE_HOME=/dev/shm/cache \
    OPENBLAS_NUM_THREADS=1 \
    COUNTLAB_ADDRESS=0.0.0.0 \
    COUNTLAB_PORT=5006 \
    COUNTLAB_PROCS=2 \
    COUNTLAB_NO_BROWSER=true
USER 10001:10001
EXPOSE 5006
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s \
    CMD ["python", "-c", "import http.client, os; p = os.environ['COUNTLAB_PORT']; c = http.client.HTTPConnection('127.0.0.1', int(p) if p.isdigit() else 5006); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["countlab"]
CMD ["serve"]
