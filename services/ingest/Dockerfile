# Build from the repository's root: docker build -f services/ingest/Dockerfile .
FROM python:3.13-slim
RUN --mount=source=requirements/ingest.txt,target=/requirements.txt \
    pip install --no-cache-dir --requirement /requirements.txt
RUN --mount=target=/source pip install --no-cache-dir --no-deps /source

USER 10001
EXPOSE 50051 9090
CMD ["rankloop", "serve", "ingest"]
