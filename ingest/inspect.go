package ingest

import (
	"cmp"
	"regexp"
	"slices"

	"corvid/storage/graph"
)

// Report is what a dry run found.
type Report struct {
	Reading
	Times    string    `json:"times"`
	Examples []Example `json:"examples"`

	Records   int       `json:"records"`
	Events    int       `json:"events"`
	Deletes   int       `json:"deletes"`
	Described int       `json:"described"`
	Skipped   int       `json:"skipped"`
	Rejected  int       `json:"rejected"`
	Rejects   []Rejects `json:"rejects"`
	Shape     Shape     `json:"shape"`
}

// Example is a record beside what it became.
type Example struct {
	Record   string   `json:"record"`
	Event    *Encoded `json:"event,omitempty"`
	Rejected string   `json:"rejected,omitempty"`
}

// Rejects counts the records rejected for one kind of reason.
type Rejects struct {
	Reason    string `json:"reason"`
	Count     int    `json:"count"`
	FirstLine int    `json:"first_line"`
}

// Shape describes a stream's events.
type Shape struct {
	Nodes         int    `json:"nodes"`
	Pairs         int    `json:"pairs"`
	TwoSided      bool   `json:"two_sided"`
	SelfLoops     int    `json:"self_loops"`
	Tied          int    `json:"tied"`
	Late          int    `json:"late"`
	RepeatedIDs   int    `json:"repeated_ids"`
	Busiest       string `json:"busiest"`
	BusiestEvents int    `json:"busiest_events"`
	First         string `json:"first,omitempty"`
	Last          string `json:"last,omitempty"`
}

// Shown returns an item as Corvid shows it, with a typed node as type:id.
func (p *Parser) Shown(item *Item) Encoded {
	shown := item.Encode()
	shown.Src = item.Event.Src.Name
	shown.Dst = item.Event.Dst.Name
	shown.SrcType = ""
	shown.DstType = ""
	if p.Reading.Static {
		shown.Time = ""
	}
	return shown
}

// Inspect reports on the items that a parser has read.
func Inspect(items []Item, p *Parser) Report {
	const mostExamples = 3
	r := Report{
		Reading: p.Reading,
		Times:   p.describeTimes(),
		Records: len(items),
		Rejects: groupRejects(items),
		Shape:   shapeOf(items),
	}
	if r.Static {
		r.Shape.First = ""
		r.Shape.Last = ""
	}
	for i := range items {
		item := &items[i]
		if len(r.Examples) < mostExamples && item.Value != nil {
			r.Examples = append(r.Examples, p.example(item))
		}
		r.count(item)
	}
	return r
}

func (p *Parser) describeTimes() string {
	switch {
	case p.Reading.Static:
		return "none: a static graph"
	case p.Unit != "":
		return "epoch numbers, in " + units[p.Unit.index()].name
	case p.Reading.Places["time"] == "":
		return "each record's own"
	case p.order.relied && p.order.dayFirst:
		return "dates with the day first, as some of them show, in UTC unless they have an offset"
	case p.order.relied:
		return "dates with the month first, as some of them show, in UTC unless they have an offset"
	}
	return "dates, in UTC unless they have an offset"
}

func (r *Report) count(item *Item) {
	switch {
	case item.Err != nil:
		r.Rejected++
	case item.IsEvent():
		r.Events++
	case item.Op == Delete:
		r.Deletes++
	case item.Op == SetAttrs || item.IsBlock():
		r.Described++
	default:
		r.Skipped++
	}
}

// particulars matches the parts of a reason that differ from record to record.
var particulars = regexp.MustCompile(`(time|holds|is|id|list|with|\() ?"(\\.|[^"\\])*"|'.'|\d[\d.:TZ-]*`)

// groupRejects counts the rejects by their kind of reason, the commonest first.
func groupRejects(items []Item) (groups []Rejects) {
	places := map[string]int{}
	for i := range items {
		if items[i].Err == nil {
			continue
		}
		reason := items[i].Err.Error()
		kind := particulars.ReplaceAllString(reason, "")
		if _, seen := places[kind]; !seen {
			places[kind] = len(groups)
			groups = append(groups, Rejects{Reason: reason, FirstLine: items[i].Line})
		}
		groups[places[kind]].Count++
	}
	slices.SortStableFunc(groups, func(a, b Rejects) int { return cmp.Compare(b.Count, a.Count) })
	return groups
}

func (p *Parser) example(item *Item) Example {
	const shownBytes = 300
	e := Example{Record: string(item.Value[:min(len(item.Value), shownBytes)])}
	if item.Err != nil {
		e.Rejected = item.Err.Error()
	} else {
		e.Event = new(p.Shown(item))
	}
	return e
}

func shapeOf(items []Item) (s Shape) {
	sent := map[string]int{}
	received := map[string]int{}
	pairs := map[[2]string]bool{}
	first, last, previous := graph.Never, graph.MinTime, graph.Never
	for i := range items {
		if !items[i].IsEvent() {
			continue
		}
		e := &items[i].Event
		sent[e.Src.Name]++
		received[e.Dst.Name]++
		pairs[[2]string{e.Src.Name, e.Dst.Name}] = true
		if e.Src == e.Dst {
			s.SelfLoops++
		}
		if e.Time == previous {
			s.Tied++
		}
		if e.Time < last {
			s.Late++
		}
		first = min(first, e.Time)
		last = max(last, e.Time)
		previous = e.Time
	}
	if len(pairs) == 0 {
		return s
	}
	s.Pairs = len(pairs)
	var ids DuplicateCounter
	for i := range items {
		ids.Add(&items[i])
	}
	s.RepeatedIDs = ids.Count()
	s.First = first.String()
	s.Last = last.String()
	s.countNodes(sent, received)
	return s
}

// countNodes takes how many events each node has sent and received.
func (s *Shape) countNodes(sent, received map[string]int) {
	senders, receivers := len(sent), len(received)
	all := sent
	for name, events := range received {
		all[name] += events
	}
	s.Nodes = len(all)
	s.TwoSided = s.Nodes == senders+receivers
	for name, events := range all {
		if events > s.BusiestEvents || events == s.BusiestEvents && name < s.Busiest {
			s.Busiest = name
			s.BusiestEvents = events
		}
	}
}
