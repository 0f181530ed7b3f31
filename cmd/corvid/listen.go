package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"corvid/api"
	"corvid/stream"
)

// listenFlags say where the API listens, and for whom.
type listenFlags struct {
	Listen    string   `group:"HTTP" default:"127.0.0.1:7420" placeholder:"ADDR" help:"The API's address (default: ${default})."`
	Token     string   `group:"HTTP" help:"Require this bearer token on all routes but the probes."`
	NoToken   bool     `group:"HTTP" help:"Listen beyond loopback without a token."`
	AllowHost []string `group:"HTTP" placeholder:"LIST" help:"Domain names under which a server with no token may be reached."`
}

func (f *listenFlags) listen(ctx context.Context) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; give another address with --listen", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && f.Token == "" && !f.NoToken {
		return nil, errors.Join(fmt.Errorf("--listen %s would open the graph to other machines; set --token, or pass --no-token if the network is trusted", f.Listen), listener.Close())
	}
	return listener, nil
}

// answer serves the API until ctx ends, and returns once no request is using the service.
func (f *listenFlags) answer(ctx context.Context, listener net.Listener, service *stream.Service, log *slog.Logger) error {
	handler := api.New(service, api.Access{Token: f.Token, Hosts: f.AllowHost}, version())
	var inUse sync.RWMutex
	web := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !inUse.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer inUse.RUnlock()
			handler.ServeHTTP(w, r)
		}),
	}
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
