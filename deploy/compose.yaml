# Replicas behind nginx, at http://HOST:8080/countlab/ . From this folder:
#     docker compose up --build --detach
# Settings and secrets go in countlab.env beside this file; see docs/deployment.md.
# It needs Compose 2.30 or later.
name: countlab

services:
  countlab:
    build: ..
    env_file:
      # Raw: a value is taken as it is written, with any $, # or quotes.
      - {path: .env, required: false, format: raw}
      - {path: countlab.env, required: false, format: raw}
    environment:
      COUNTLAB_PREFIX: /countlab
      COUNTLAB_BEHIND_PROXY: "true"
      COUNTLAB_STORE: redis://valkey:6379
    depends_on: [valkey]
    deploy:
      replicas: ${REPLICAS:-2}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  # Rooms and logins. Only the replicas can reach it, and it writes nothing to disk.
  valkey:
    image: valkey/valkey:8-alpine
    command: [valkey-server, --save, "", --maxmemory, 128mb]
    user: valkey
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  nginx:
    image: nginx:1.28-alpine
    ports: ["${PORT:-8080}:8080"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      countlab:
        condition: service_healthy
        restart: true  # nginx looks the replicas' addresses up when it starts
    restart: unless-stopped
