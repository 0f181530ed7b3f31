package stream

import (
	"cmp"
	"slices"
	"strings"

	"corvid/storage"
	"corvid/storage/graph"
)

// Case is an event with the verdict that stands on it.
type Case struct {
	Src     string  `json:"src"`
	Dst     string  `json:"dst"`
	Time    string  `json:"time" format:"date-time"`
	Verdict string  `json:"verdict" enum:"hold,drop"`
	Noise   float32 `json:"noise" doc:"The probability of noise, to within 0.002"`
	Reason  string  `json:"reason"`
}

// Cases is a page of events, the latest to arrive first.
type Cases struct {
	Events []Case `json:"events" nullable:"false"`
	Next   uint64 `json:"next,omitempty" doc:"The cursor of the next page; absent on the last. A page may be short and still have one."`
}

// Cases lists the events that have a verdict, going back from a cursor or, if that is 0, from the latest.
func (e *Engine) Cases(verdict graph.Verdict, cursor uint64, limit int) (Cases, error) {
	const stride, mostScanned = 1 << 14, 1 << 23
	e.clearing.RLock()
	defer e.clearing.RUnlock()
	at, page := e.position(), Cases{Events: []Case{}}
	next := at.applied.Through
	if cursor > 0 {
		next = min(next, graph.Seq(cursor))
	}
	log := blockCache{store: e.store}
	var err error
	for scanned := 0; next > at.expired.Records && len(page.Events) < limit && scanned < mostScanned && err == nil; {
		e.mu.RLock()
		for stop := scanned + stride; next > at.expired.Records && len(page.Events) < limit && scanned < stop; next, scanned = next-1, scanned+1 {
			ruling := e.denoiser.Ledger.Ruling(next)
			if ruling.Verdict() != verdict {
				continue
			}
			var block *storage.Block
			if block, err = log.blockOf(next); err != nil {
				break
			}
			r, names := &block.From(next)[0], &e.index.Names
			page.Events = append(page.Events, Case{names.Name(r.Src), names.Name(r.Dst), r.Time.String(), verdict.String(), ruling.Noise(), ruling.Reason().String()})
		}
		e.mu.RUnlock()
	}
	if next > at.expired.Records {
		page.Next = uint64(next)
	}
	return page, cmp.Or(err, e.Err())
}

// Reject is a record that could not be read.
type Reject struct {
	Origin string `json:"origin" doc:"topic/partition/offset, or the line of a request"`
	Reason string `json:"reason"`
	Record string `json:"record" doc:"The start of its value, with any bytes that are not UTF-8 replaced"`
}

// Rejects is a page of rejects, the latest first.
type Rejects struct {
	Rejected []Reject `json:"rejected" nullable:"false"`
	Next     uint64   `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// Rejects lists them going back from a cursor or, if that is 0, from the latest.
func (e *Engine) Rejects(cursor uint64, limit int) (Rejects, error) {
	const shownBytes = 1000
	e.clearing.RLock()
	defer e.clearing.RUnlock()
	at, page := e.position(), Rejects{Rejected: []Reject{}}
	end := min(cmp.Or(cursor, at.head.Rejected), at.head.Rejected)
	from := max(at.expired.Rejects, end-min(end, uint64(limit)))
	for next := from; next < end; {
		rejects, err := e.store.Rejects(next)
		if err != nil {
			return page, err
		}
		for _, r := range rejects[:min(uint64(len(rejects)), end-next)] {
			page.Rejected = append(page.Rejected, Reject{r.Origin, r.Reason, strings.ToValidUTF8(string(r.Value[:min(len(r.Value), shownBytes)]), "\ufffd")})
		}
		next += uint64(len(rejects))
	}
	if slices.Reverse(page.Rejected); from > at.expired.Rejects {
		page.Next = from
	}
	return page, nil
}

// Search returns up to limit nodes whose names hold some text, in any letter case, or with no text the last to act.
func (e *Engine) Search(text string, limit int) []string {
	const stride = 1 << 14
	found := []string{}
	add := func(name string) {
		if name != "" && len(found) < limit && !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	e.mu.RLock()
	if past := e.index.Live().Stream().Before(graph.Never); text == "" {
		for _, edge := range past.AppendRecent(nil, 16*limit) {
			add(e.index.Names.Name(edge.Src))
		}
	} else if e.index.Names.ID(text) != graph.NoNode {
		add(text)
	}
	nodes := e.index.Names.Len()
	e.mu.RUnlock()
	for from, lower := 0, strings.ToLower(text); text != "" && from < nodes && len(found) < limit; from += stride {
		e.mu.RLock()
		for v := from; v < min(nodes, from+stride); v++ {
			if name := e.index.Names.Name(graph.NodeID(v)); strings.Contains(strings.ToLower(name), lower) {
				add(name)
			}
		}
		e.mu.RUnlock()
	}
	return found
}
