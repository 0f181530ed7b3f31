package api

import (
	"net/http"

	"golang.org/x/sync/semaphore"
)

// Requests under way may weigh this much together. One weighs its body's size, and at least enough
// to bound their number. Beyond that they would only queue for the cores while they filled the memory.
const (
	mostInFlight = 2 * MaxBodyBytes
	leastWeight  = mostInFlight / 512
)

const retryAfterSeconds = "1"

// shedLoad refuses what there is no room for. The probes and the metrics always answer.
func shedLoad(next http.Handler) http.Handler {
	room := semaphore.NewWeighted(mostInFlight)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		weight := min(max(r.ContentLength, leastWeight), MaxBodyBytes)
		if r.ContentLength < 0 {
			weight = MaxBodyBytes / 4
		}
		if !isAboutServer(r) {
			if !room.TryAcquire(weight) {
				w.Header().Set("Retry-After", retryAfterSeconds)
				writeProblem(w, http.StatusTooManyRequests, "too many requests are under way; send again shortly")
				return
			}
			defer room.Release(weight)
		}
		next.ServeHTTP(w, r)
	})
}
