FROM python:3.15-slim-trixie AS build
ARG EXTRAS=milvus
WORKDIR /source
COPY . .
RUN python -m venv /opt/shapeseek && /opt/shapeseek/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.15-slim-trixie
# Fonts, for the text in an SVG.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-dejavu-core fonts-liberation \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home shapeseek \
    && install --directory --owner shapeseek /data /var/cache/shapeseek
COPY --from=build /opt/shapeseek /opt/shapeseek
ENV PATH=/opt/shapeseek/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/shapeseek \
    SHAPESEEK_DATA=/data \
    SHAPESEEK_HOST=0.0.0.0
USER 10001
WORKDIR /data
# For this machine's processor. A container on another kind compiles again when it starts.
RUN ["python", "-c", "from app.catalog.warming import warm_up; warm_up()"]
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=300s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["shapeseek"]
CMD ["serve"]
