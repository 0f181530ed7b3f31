package stream

import (
	"context"
	"sync"
)

// bell wakes every goroutine that waits for a change. The zero value is ready to use.
type bell struct {
	mu   sync.Mutex
	rung chan struct{}
}

// next returns a channel that the next ring closes.
func (b *bell) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}

// await returns the engine's position once it passes the test.
func (e *Engine) await(ctx context.Context, reached func(position) bool) (position, error) {
	for {
		changed := e.changed.next()
		if err := e.Err(); err != nil {
			return position{}, err
		}
		if at := e.position(); reached(at) {
			return at, ctx.Err()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return position{}, ctx.Err()
		}
	}
}
