// Package synthetic generates a social network's messages, with planted noise.
//
// People belong to circles. They answer messages, write to their contacts, and
// meet new people through introductions. Noise joins two people at random.
package synthetic

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"corvid/storage/graph"
)

// Network describes a stream.
type Network struct {
	Events, People int
	// Noise is the share of events that are planted noise.
	Noise float64
	Seed  uint64
	// Active, if it is set, is how many of the people take part at a time. They join and leave at an even pace.
	Active int
	// Hubs is the share of messages that go to a person drawn by Zipf's law, which skews the degrees.
	Hubs float64
	// Gap is about the mean time between events, in seconds. 0 means 30.
	Gap float64
}

// Event is a generated event, with the truth about it.
type Event struct {
	graph.Event
	Planted bool
}

const (
	circleSize = 25
	// start is the first instant of 2020.
	start = graph.Time(1577836800e9)
)

var firstNames = [...]string{
	"ada", "bo", "cy", "di", "eli", "fay", "gus", "hal", "ida", "jo", "kit", "lou", "max",
	"ned", "oz", "pia", "quin", "rex", "sam", "tia", "uma", "vic", "wes", "yan", "zoe",
}

// Name returns a person's id: a first name, and the number of their circle.
func Name(person int) string {
	return firstNames[person%circleSize] + strconv.Itoa(person/circleSize)
}

type generator struct {
	Network
	rng      *rand.Rand
	contacts [][]int
	// recent holds the latest real messages, as sender and recipient.
	recent [][2]int
	// left counts the people who have left.
	left int
}

// Generate returns the events in order of time. One network gives one stream.
func (n Network) Generate() []Event { return slices.AppendSeq(make([]Event, 0, n.Events), n.All) }

// All yields what Generate returns, without holding it.
func (n Network) All(yield func(Event) bool) {
	n.Active, n.Gap = cmp.Or(n.Active, n.People), cmp.Or(n.Gap, 30)
	g := &generator{Network: n, rng: rand.New(rand.NewPCG(n.Seed, 3)), contacts: make([][]int, n.People)}
	for now, made := start, 0; made < n.Events; {
		now += graph.Time(1+int(g.rng.ExpFloat64()*n.Gap)) * 1e9
		g.left = made * (n.People - n.Active) / n.Events
		src, dst, planted := g.rng.IntN(g.left+n.Active), g.rng.IntN(g.left+n.Active), g.rng.Float64() < n.Noise
		if !planted {
			src, dst = g.message()
		}
		if src == dst || planted && g.areContacts(src, dst) {
			continue
		}
		if !planted {
			g.record(src, dst)
		}
		made++
		event := graph.Event{Src: graph.Node{Name: Name(src)}, Dst: graph.Node{Name: Name(dst)}, Time: now}
		if !yield(Event{Event: event, Planted: planted}) {
			return
		}
	}
}

func (g *generator) message() (src, dst int) {
	// Some people write much more than others.
	src = int(math.Pow(g.rng.Float64(), 1.5)*float64(g.Active)) * 7919 % g.Active
	src = g.left + (src+g.Active-g.left%g.Active)%g.Active
	if g.Hubs > 0 && g.rng.Float64() < g.Hubs {
		return src, g.left + int(math.Pow(float64(g.Active), g.rng.Float64())) - 1
	}
	if len(g.recent) > 0 {
		last := g.recent[len(g.recent)-1-int(math.Pow(g.rng.Float64(), 2)*float64(len(g.recent)))]
		switch choice := g.rng.Float64(); {
		case choice < 0.35:
			return last[1], last[0]
		case choice < 0.50:
			return last[1], g.contactOf(last[0], last[1])
		case choice < 0.65:
			src = last[1]
		}
	}
	if len(g.contacts[src]) > 0 && g.rng.Float64() < 0.85 {
		return src, g.contacts[src][int(math.Pow(g.rng.Float64(), 2)*float64(len(g.contacts[src])))]
	}
	if g.rng.Float64() < 0.1 {
		return src, (src + g.rng.IntN(4*circleSize)) % g.People
	}
	return src, min(g.People-1, src/circleSize*circleSize+g.rng.IntN(circleSize))
}

// contactOf returns whom a person introduces to another: their latest other contact.
func (g *generator) contactOf(person, other int) int {
	for _, contact := range slices.Backward(g.contacts[person]) {
		if contact != other {
			return contact
		}
	}
	return person
}

// areContacts searches the shorter of two people's lists.
func (g *generator) areContacts(a, b int) bool {
	if len(g.contacts[a]) > len(g.contacts[b]) {
		a, b = b, a
	}
	return slices.Contains(g.contacts[a], b)
}

func (g *generator) record(src, dst int) {
	const conversations = 40
	g.recent = append(g.recent[max(0, len(g.recent)-conversations):], [2]int{src, dst})
	if !g.areContacts(src, dst) {
		g.contacts[src], g.contacts[dst] = append(g.contacts[src], dst), append(g.contacts[dst], src)
	}
}
