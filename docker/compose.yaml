# Nightshift on one Linux machine: LOGS=/path/to/logs docker compose -f docker/compose.yaml up
name: nightshift
services:
  nightshift:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    # `ids up` listens on loopback only; on the host's network that is the host's loopback.
    network_mode: host
    init: true
    restart: unless-stopped
    stop_grace_period: 90s
    volumes:
      - home:/var/lib/nightshift
      - ${LOGS:?set LOGS to the folder in which logs land}:/var/lib/nightshift/landing:ro
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"]
      interval: 1m
      start_period: 2m
volumes:
  home:
