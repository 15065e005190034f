# From the root of a clone: docker build -f deploy/Dockerfile -t flashsale .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# With .git, from which Go takes the version.
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /flashsale .

# Alpine has CA certificates, and wget for the health check.
FROM alpine:3.22
RUN adduser -D -H -u 10001 flashsale && mkdir /data && chown flashsale /data
COPY --from=build /flashsale /usr/local/bin/flashsale
USER 10001
WORKDIR /data
ENV FLASHSALE_ADDR=0.0.0.0:8080 FLASHSALE_OPS_ADDR=0.0.0.0:9464 FLASHSALE_DATA_DIR=/data
EXPOSE 8080
HEALTHCHECK --interval=5s --start-period=60s CMD ["wget", "-q", "-Y", "off", "-O", "/dev/null", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["flashsale"]
