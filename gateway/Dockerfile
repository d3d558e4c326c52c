# Build from the repository's root: docker build -f gateway/Dockerfile .
FROM python:3.13-slim
COPY --from=envoyproxy/envoy:v1.40.2 /usr/local/bin/envoy /usr/bin/envoy
RUN --mount=source=requirements/gateway.txt,target=/requirements.txt \
    pip install --no-cache-dir --requirement /requirements.txt
RUN --mount=target=/source pip install --no-cache-dir --no-deps /source

USER 10001
EXPOSE 8080 9090
CMD ["rankloop", "serve", "gateway"]
