# From the repository's root: docker build -f deploy/Dockerfile -t tieline .
FROM python:3.11-slim AS build
COPY LICENSE README.md pyproject.toml /source/
COPY src /source/src
RUN python -m venv /opt/tieline && /opt/tieline/bin/pip install --no-cache-dir "/source[postgres,s3,notify]"

FROM python:3.11-slim
COPY --from=build /opt/tieline /opt/tieline
RUN useradd --uid 8435 --create-home tieline && install -d -o tieline -g tieline -m 700 /data /files
USER 8435
WORKDIR /home/tieline
ENV PATH=/opt/tieline/bin:$PATH \
    TIELINE_HOME=/data \
    TIELINE_HOST=0.0.0.0 \
    TIELINE_OWNER=admin \
    TIELINE_LOG_FORMAT=json
VOLUME /data
EXPOSE 8435
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ.get('TIELINE_PORT', 8435))); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["tieline"]
CMD ["serve"]
