# Jaeger on this machine. It keeps the last 100,000 traces, in memory.
#
#   docker compose -f deploy/jaeger/compose.yaml up -d
#   retrospan export logs/ --endpoint http://localhost:4317 --ui http://localhost:16686
name: retrospan-jaeger

services:
  jaeger:
    image: jaegertracing/jaeger:2.23.0
    ports:
      - 127.0.0.1:4317:4317 # OTLP over gRPC
      - 127.0.0.1:4318:4318 # OTLP over HTTP
      - 127.0.0.1:16686:16686 # UI and query API
