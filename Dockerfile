# Any image with a shell and a python3, 3.15 or later, that has venv.
ARG BASE=python:3.15-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source

# The dependencies come first, so that a change of code reuses their layer.
COPY requirements.txt ./
RUN python3 -m venv /opt/thresholdtrace \
    && /opt/thresholdtrace/bin/pip install --no-compile --requirement requirements.txt

COPY pyproject.toml README.md ./
COPY schemas schemas
COPY service service
# Unchecked bytecode stays valid when a builder rewrites file times.
RUN /opt/thresholdtrace/bin/pip install --no-compile --no-deps . \
    && /opt/thresholdtrace/bin/pip check \
    && /opt/thresholdtrace/bin/pip uninstall --yes pip \
    && python3 -m compileall -q -f -j 0 --invalidation-mode unchecked-hash /opt/thresholdtrace/lib

FROM ${BASE}
# The official images ship the standard library without bytecode, and our user cannot cache any.
RUN python3 -m compileall -q -f -j 0 --invalidation-mode unchecked-hash -x '/(site-packages|tests?)/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=build /opt/thresholdtrace /opt/thresholdtrace

ENV PATH=/opt/thresholdtrace/bin:$PATH THRESHOLDTRACE_HOST=0.0.0.0
WORKDIR /data
# Kubernetes can enforce runAsNonRoot only on a number.
USER 10001:10001
EXPOSE 8000

# http.client, unlike urllib, ignores HTTP_PROXY.
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s CMD ["python3", "-I", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.getenv('THRESHOLDTRACE_PORT', 8000)), timeout=4); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]

# No shell stands in between, so SIGTERM reaches gunicorn.
ENTRYPOINT ["thresholdtrace"]
CMD ["serve"]
