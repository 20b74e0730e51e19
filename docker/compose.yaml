# docs/containers.md explains these services.
name: keyshare

x-confined: &confined
  build:
    context: ..
    dockerfile: docker/Dockerfile
    # With no value here, each comes from the environment or is the Dockerfile's default.
    args: [BUILD_IMAGE, RUNTIME_IMAGE]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *confined
    entrypoint: [sh, -ec]
    command:
      - |
        test -f key.pem || keyshare cert --out . --algorithm ecdsa-p256 --name server --name localhost
        exec keyshare serve --listen 0.0.0.0:4433 --cert chain.pem --key key.pem
    volumes: ["certificates:/work"]
    ports: ["127.0.0.1:4433:4433"]
    healthcheck:
      test: [CMD, keyshare, get, "https://localhost:4433/healthz", --ca, ca.pem]
      interval: 5s

  client:
    <<: *confined
    command: [get, "https://server:4433/bytes/50000", --ca, ca.pem]
    volumes: ["certificates:/work:ro"]
    depends_on:
      server: { condition: service_healthy }

  lab:
    <<: *confined
    profiles: [lab]
    command: [demo]
    user: ${KEYSHARE_USER:-1000:1000}
    network_mode: none
    # Docker's seccomp filter allows namespaces only where this capability is listed. The process is
    # not root and cannot gain privileges, so it never holds it outside its own user namespace.
    cap_add: [SYS_ADMIN]
    volumes:
      - type: bind
        source: ../results
        target: /work
        # Docker would make it as root, and the lab could not write there.
        bind: { create_host_path: false }

volumes:
  certificates:
