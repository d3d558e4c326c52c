# Build from the repository's root: docker build -f services/ranking/Dockerfile .
FROM python:3.13-slim
RUN --mount=source=requirements/ranking.txt,target=/requirements.txt \
    pip install --no-cache-dir --requirement /requirements.txt
RUN --mount=target=/source pip install --no-cache-dir --no-deps /source

# Models are downloaded here on first use.
RUN install -d -o 10001 /models
ENV HF_HOME=/models

USER 10001
EXPOSE 50051 9090
CMD ["rankloop", "serve", "ranking"]
