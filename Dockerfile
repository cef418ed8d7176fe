FROM python:3.11-slim-bookworm AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY pyproject.toml setup.py MANIFEST.in README.md constraints.txt ./
COPY solvers solvers
COPY casemill_core casemill_core
COPY db db
COPY worker worker
COPY casemill casemill
RUN python -m venv /opt/casemill \
    && /opt/casemill/bin/pip install --no-cache-dir --constraint constraints.txt .

# The compiler stays behind. For packs that build, see docs/deployment.md.
FROM python:3.11-slim-bookworm AS service
RUN useradd --create-home --uid 10001 casemill && install -d -o casemill /data
COPY --from=build /opt/casemill /opt/casemill
ENV PATH=/opt/casemill/bin:$PATH CASEMILL_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/casemill
EXPOSE 8640
CMD ["casemill", "serve", "--host", "0.0.0.0"]

# A worker for uploaded code, with the sandbox and the compilers. See docker-compose.code.yml.
FROM service AS code
USER root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap g++ make default-jdk-headless golang-go nodejs pypy3 rustc \
    && rm -rf /var/lib/apt/lists/*
USER 10001
CMD ["casemill", "worker", "--allow-code"]

# The last stage is the one that is built by default.
FROM service
