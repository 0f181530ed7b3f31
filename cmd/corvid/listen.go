package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"corvid/api"
)

// listenFlags say where the API listens, and for whom.
type listenFlags struct {
	Listen string `group:"HTTP" default:"127.0.0.1:7420" placeholder:"ADDR" help:"${listen} (default: ${default})."`

	Token        string   `group:"HTTP" help:"Require this bearer token on all routes but the probes."`
	ReadToken    string   `group:"HTTP" help:"${read_token}"`
	PredictToken string   `group:"HTTP" help:"A third token, for predictions and scores only."`
	TLSCert      string   `group:"HTTP" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate."`
	TLSKey       string   `group:"HTTP" placeholder:"FILE" help:"Its PEM key."`
	NoToken      bool     `group:"HTTP" help:"Listen beyond loopback without a token."`
	AllowHost    []string `group:"HTTP" placeholder:"LIST" help:"${allow_host}"`
}

func (f *listenFlags) listen(ctx context.Context) (listener net.Listener, url string, err error) {
	if f.ReadToken != "" && (f.Token == "" || f.Token == f.ReadToken) {
		return nil, "", errors.New("--read-token needs a different --token beside it")
	}
	if f.PredictToken != "" && (f.Token == "" || f.PredictToken == f.Token || f.PredictToken == f.ReadToken) {
		return nil, "", errors.New("--predict-token needs a --token beside it, and must differ from the other tokens")
	}
	var certificate tls.Certificate
	secure := f.TLSCert != "" || f.TLSKey != ""
	if secure {
		certificate, err = tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf(
				"--tls-cert and --tls-key must name a PEM certificate and its unencrypted key: %w", err)
		}
	}
	listener, err = new(net.ListenConfig).Listen(ctx, "tcp", f.Listen)
	if err != nil {
		return nil, "", fmt.Errorf("%w; give another address with --listen", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && f.Token == "" && !f.NoToken {
		err := fmt.Errorf("--listen %s would open the graph to other machines; "+
			"set --token, or pass --no-token if the network is trusted", f.Listen)
		return nil, "", errors.Join(err, listener.Close())
	}
	if secure {
		config := &tls.Config{Certificates: []tls.Certificate{certificate}}
		return tls.NewListener(listener, config), "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}

func (f *listenFlags) access() api.Access {
	return api.Access{Token: f.Token, ReadToken: f.ReadToken, PredictToken: f.PredictToken, Hosts: f.AllowHost}
}

// serveHTTP serves whichever handler is current until ctx ends, and returns once no request is using one.
func serveHTTP(
	ctx context.Context, listener net.Listener, handler *atomic.Pointer[http.Handler], log *slog.Logger,
) error {
	var inUse sync.RWMutex
	web := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		WriteTimeout:      5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !inUse.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer inUse.RUnlock()
			(*handler.Load()).ServeHTTP(w, r)
		}),
	}
	// Taking the lock waits for the requests under way. It is never released, so later ones are aborted.
	defer inUse.Lock()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, web.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
}
