# Build from the project's root:  docker build -f deploy/Dockerfile -t tollkeeper:0.1.0 .

FROM mambaorg/micromamba:2.3.2 AS build
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends make
WORKDIR /src
# The toolchain has a layer of its own, which outlives changes to the code.
COPY environment.yml ./
COPY tools/environment tools/
RUN tools/environment environment.yml
COPY . .
RUN make install PREFIX=/opt/tollkeeper

FROM debian:13-slim
# curl is for health checks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 tollkeeper \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/tollkeeper tollkeeper \
    && install -d -o 10001 -g 10001 /var/lib/tollkeeper /srv/tollkeeper
COPY --from=build /opt/tollkeeper/bin /usr/local/bin
COPY --from=build /opt/tollkeeper/lib/tollkeeper /usr/local/lib/tollkeeper
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV TOLLKEEPER_HOME=/var/lib/tollkeeper
EXPOSE 7433 7434
# It listens on loopback alone until /etc/tollkeeper/settings.toml, or a flag, says otherwise.
ENTRYPOINT ["tollkeeperd"]
