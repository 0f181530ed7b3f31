FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /corvid ./cmd/corvid

FROM alpine:3.22
RUN adduser -D -u 10001 corvid && install -d -o corvid -g corvid -m 700 /data
COPY --from=build /corvid /usr/local/bin/corvid
USER 10001
ENV CORVID_DATA=/data CORVID_LISTEN=0.0.0.0:7420
VOLUME /data
EXPOSE 7420
HEALTHCHECK --interval=5s --start-period=5m CMD ["wget", "-qO", "/dev/null", "http://127.0.0.1:7420/readyz"]
ENTRYPOINT ["corvid"]
CMD ["serve"]
