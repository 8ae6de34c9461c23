FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 \
    PASSERBY_DATA_DIR=/data/gallery PASSERBY_DATASETS_DIR=/datasets \
    PASSERBY_CACHE_DIR=/data/cache/passerby HF_HOME=/data/cache/huggingface
RUN useradd --create-home --uid 1000 passerby && install -d -o passerby /data /datasets
VOLUME /data
EXPOSE 8000
# The first start downloads and compiles the model.
HEALTHCHECK --start-period=15m --interval=10s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health', timeout=10)"]
ENTRYPOINT ["passerby"]
CMD ["serve", "--host", "0.0.0.0"]

FROM base AS gpu
ARG EXTRAS=
RUN --mount=target=/source pip install "/source${EXTRAS:+[$EXTRAS]}" && pip uninstall --yes faiss-cpu && pip install faiss-gpu
USER passerby

FROM base AS cpu
ARG EXTRAS=
# PyTorch's CPU build is gigabytes smaller than the default one.
RUN --mount=target=/source pip install --extra-index-url https://download.pytorch.org/whl/cpu "/source${EXTRAS:+[$EXTRAS]}"
USER passerby
