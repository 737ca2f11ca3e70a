# Python with Postern's SDK. docker-compose.yml builds it from the checkout's top folder.
FROM docker.io/library/python:3.13-slim
COPY sdk/python /sdk
RUN pip install --no-cache-dir /sdk
USER 65532:65532
