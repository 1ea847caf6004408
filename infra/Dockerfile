# From the repository's root: docker build -f infra/Dockerfile -t ppcv .
FROM python:3.11-slim AS build
# "[local]" adds torch, for running a model without a server.
ARG EXTRAS=""
COPY . /source
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/ppcv && /opt/ppcv/bin/pip install "/source${EXTRAS}"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home ppcv && install -d -o ppcv -g ppcv /data
COPY --from=build /opt/ppcv /opt/ppcv
ENV PATH=/opt/ppcv/bin:$PATH \
    PPCV_DB=/data/ppcv.duckdb \
    HF_HOME=/data/huggingface \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
ENTRYPOINT ["ppcv"]
CMD ["--help"]
