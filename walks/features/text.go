package features

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"corvid/storage/graph"
)

// Subject is what an explanation is about.
type Subject struct {
	Target graph.NodeID
	// Incoming is set if the source is the node on offer, and the target is the one that was asked about.
	Incoming bool
	// Facts are those that Describe returned for the target.
	Facts Facts
	// Hide reports whether a node must go unmentioned.
	Hide func(graph.NodeID) bool
}

// Statement is a group of inputs in words, with the events that those words name. It is empty if there is nothing
// to say.
type Statement struct {
	Text   string
	Events []graph.Edge
}

func (c *SourceContext) meetingsText(about Subject) Statement {
	facts := about.Facts
	if facts.Meetings == 0 {
		return Statement{}
	}
	text := fmt.Sprintf("the two have had %s, the last %s", eventsText(facts.Meetings), Ago(c.Time-facts.LastMet))
	return Statement{Text: text, Events: c.appendLastMeeting(nil, about.Target)}
}

// appendLastMeeting appends the source's latest event with v that has not been dropped, if there is one.
func (c *SourceContext) appendLastMeeting(events []graph.Edge, v graph.NodeID) []graph.Edge {
	meetings := c.MeetingsWith(v)
	for _, e := range meetings.AppendRecent(nil, 1) {
		events = append(events, *e)
	}
	return events
}

func (c *SourceContext) sourceText(Subject) Statement { return c.activityText(c.Node) }

func (c *SourceContext) targetText(about Subject) Statement { return c.activityText(about.Target) }

func (c *SourceContext) activityText(v graph.NodeID) Statement {
	name := c.View.Names().Name(v)
	past := c.View.Node(v).Before(c.Time)
	latest := past.AppendRecent(nil, 1)
	if len(latest) == 0 {
		return Statement{Text: name + " has no events, or only dropped ones"}
	}
	last := latest[0].Time
	window := min(PopularityWindow, c.Stream.Len())
	return Statement{Text: fmt.Sprintf("%s was last active %s, with %s among the stream's last %d",
		name, Ago(c.Time-last), eventsText(c.countInSpan(Span1024, &past, last)), window)}
}

func (c *SourceContext) sharedText(about Subject) Statement {
	const shown = 3
	target := about.Target
	var shared []string
	var events []graph.Edge
	past := c.View.Node(target).Before(c.Time)
	for _, e := range past.AppendRecent(nil, targetDepth) {
		other := e.Other(target)
		if other == target || other == c.Node || c.Partners.Find(other) < 0 || about.Hide(other) {
			continue
		}
		name := c.View.Names().Name(other)
		if name == "" || slices.Contains(shared, name) {
			continue
		}
		shared = append(shared, name)
		if len(shared) <= shown {
			events = append(c.appendLastMeeting(events, other), *e)
		}
	}
	switch {
	case len(shared) > 0:
		text := "both have lately met " + strings.Join(shared[:min(shown, len(shared))], ", ")
		if len(shared) > shown {
			text += fmt.Sprintf(" (and %d more)", len(shared)-shown)
		}
		return Statement{Text: text, Events: events}
	case c.Nearby.Find(target) >= 0:
		return c.chainText(about)
	}
	return Statement{Text: "the two share no recent partners"}
}

// chainText tells of one path of three links from the source to the target.
func (c *SourceContext) chainText(about Subject) Statement {
	names := c.View.Names()
	isUsable := func(v graph.NodeID) bool {
		return v != c.Node && v != about.Target && names.Name(v) != "" && !about.Hide(v)
	}
	past := c.View.Node(about.Target).Before(c.Time)
	for _, third := range past.AppendRecent(nil, targetDepth) {
		far := third.Other(about.Target)
		if c.Nearby.Find(far) < 0 || !isUsable(far) {
			continue
		}
		for _, near := range c.Partners.Nodes[:min(partnersFan, c.Partners.Len())] {
			meetings := c.View.Pair(graph.Pair{Src: near, Dst: far}).Before(c.Time)
			second := meetings.AppendRecent(nil, 1)
			if len(second) == 0 || !isUsable(near) {
				continue
			}
			text := fmt.Sprintf("a chain of links joins the two, through %s and %s", names.Name(near), names.Name(far))
			return Statement{Text: text, Events: append(c.appendLastMeeting(nil, near), *second[0], *third)}
		}
	}
	return Statement{}
}

func (c *SourceContext) signalsText(about Subject) Statement {
	if about.Facts.Meetings > 0 {
		return Statement{}
	}
	signals := c.signalsOf(about.Target)
	if rank := c.latestPartnerIn(signals.afterPartners, about.Hide); rank >= 0 {
		return c.turnText(about, rank, true)
	}
	if rank := c.latestPartnerIn(signals.nearPartners, about.Hide); rank >= 0 {
		return c.turnText(about, rank, false)
	}
	source, target := c.endNames(about)
	switch {
	case signals.Weights[SignalAlike] > 0:
		return Statement{Text: fmt.Sprintf("others with the same partners as %s have lately met %s", source, target)}
	case signals.Weights[SignalAlikeNewcomers] > 0:
		return Statement{Text: fmt.Sprintf("newcomers with features like those of %s chose %s", source, target)}
	case signals.Weights[SignalNewcomers] > 0 && c.Node == graph.NoNode:
		return Statement{Text: "other newcomers chose " + target}
	case signals.Weights[SignalNewcomers] > 0:
		return Statement{Text: fmt.Sprintf("%s is a newcomer, and other newcomers chose %s", source, target)}
	}
	return Statement{}
}

// endNames returns what to call the two ends. The one on offer is "this".
func (c *SourceContext) endNames(about Subject) (source, target string) {
	switch {
	case about.Incoming:
		return "this", c.View.Names().Name(about.Target)
	case c.Node == graph.NoNode:
		return "the visitor", "this"
	}
	return c.View.Names().Name(c.Node), "this"
}

// latestPartnerIn returns the rank of the latest of some partners that need not be hidden, or -1. Ranks has a bit
// for each.
func (c *SourceContext) latestPartnerIn(ranks uint32, hide func(graph.NodeID) bool) int {
	for ; ranks != 0; ranks &= ranks - 1 {
		if rank := bits.TrailingZeros32(ranks); !hide(c.Partners.Nodes[rank]) {
			return rank
		}
	}
	return -1
}

// turnText tells of the walks that go through one of the source's partners, and turn to the target.
func (c *SourceContext) turnText(about Subject, rank int, isAfter bool) Statement {
	partner := c.Partners.Nodes[rank]
	name := c.View.Names().Name(partner)
	_, target := c.endNames(about)
	when := "around then"
	if isAfter {
		when = "next"
	}
	example, turned, peers := c.countTurns(about, rank, isAfter)
	if turned == 0 {
		return Statement{}
	}
	text := fmt.Sprintf("%d of %s who met %s met %s %s", turned, english.Plural(peers, "other", ""), name, target, when)
	if about.Incoming {
		text = fmt.Sprintf("this met %s, and %s", name, text)
	}
	events := c.appendLastMeeting(nil, partner)
	return Statement{Text: text, Events: append(events, example...)}
}

// countTurns reads the latest peers of the partner of some rank, and counts those that turned to the target. The
// example is the two events of one that did.
func (c *SourceContext) countTurns(about Subject, rank int, isAfter bool) (example []graph.Edge, turned, peers int) {
	for _, meeting := range c.peerMeetings {
		node := c.peerSet.Nodes[meeting.peer]
		if int(meeting.rank) != rank || about.Hide(node) {
			continue
		}
		peers++
		events, _ := c.pastOfPeer(meeting.peer).Around(meeting.event, turnReach, c.window[:])
		at := slices.IndexFunc(events, func(e graph.Edge) bool {
			isInTime := !isAfter || e.Time > meeting.event.Time
			return e.Other(node) == about.Target && isInTime && !c.View.Hides(e.Seq, c.Time)
		})
		if at < 0 {
			continue
		}
		turned++
		if example == nil {
			example = []graph.Edge{*meeting.event, events[at]}
		}
	}
	return example, turned, peers
}

func (c *SourceContext) tasteText(about Subject) Statement {
	const alike = 0.5
	if about.Facts.Meetings > 0 || c.taste.meanFeatures.Cosine(c.View.GivenFeatures(about.Target)) <= alike {
		return Statement{}
	}
	if about.Incoming {
		name := c.View.Names().Name(about.Target)
		return Statement{Text: "its recent partners have features or attributes like those of " + name}
	}
	return Statement{Text: "its features or attributes are like those of recent partners"}
}

func eventsText(n int) string { return english.Plural(n, "event", "") }

// Ago puts a gap into words, such as "3 hours ago".
func Ago(gap graph.Time) string {
	if gap < graph.Time(time.Second) {
		return "under a second ago"
	}
	return humanize.RelTime(time.Unix(0, 0), time.Unix(0, int64(gap)), "ago", "")
}
