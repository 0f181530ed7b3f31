package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/storage/graph"
)

// nodeFlags name files that describe nodes.
type nodeFlags struct {
	Features string `group:"Input" placeholder:"FILE" help:"${features}"`
	Labels   string `group:"Input" placeholder:"FILE" help:"Node labels: node,label."`
	Attrs    string `group:"Input" placeholder:"FILE" help:"Node attributes: node, and a column for each."`
}

// descriptions reads those files. The events come first, since they show how ids are written.
func (n *nodeFlags) descriptions(in *invocation, f *fileFlags) ([]ingest.Item, error) {
	features, err := f.rows(in, n.Features, f.parser.Features)
	if err != nil {
		return nil, err
	}
	labels, err := f.rows(in, n.Labels, f.parser.Labels)
	if err != nil {
		return nil, err
	}
	attrs, err := f.rows(in, n.Attrs, f.parser.Attributes)
	if err != nil {
		return nil, err
	}
	labels = slices.DeleteFunc(labels, isUnreadable)
	readable := len(labels)
	labels = slices.DeleteFunc(labels, func(item ingest.Item) bool { return item.Attrs.Label == "" })
	f.leftOut.add(in, nameOf([]string{n.Labels}), "having no label", readable-len(labels))
	return slices.DeleteFunc(slices.Concat(features, labels, attrs), isUnreadable), nil
}

// input is some files of edges, and all that is said of nodes in them and beside them.
type input struct {
	name  string
	edges *spool.List
	nodes []ingest.Item
	// blocks are no links, so only lists of predictions heed them.
	blocks []ingest.Item
	static bool
}

// add takes in a readable row of a file of edges.
func (data *input) add(item *ingest.Item) {
	switch {
	case item.Op == ingest.SetAttrs:
		data.nodes = append(data.nodes, *item)
	case item.IsBlock():
		data.blocks = append(data.blocks, *item)
	default:
		data.edges.Add(item)
	}
}

func (data *input) rows() int { return data.edges.Len() + len(data.nodes) + len(data.blocks) }

// includeBlocks puts the blocks among the edges.
func (data *input) includeBlocks() {
	for i := range data.blocks {
		data.edges.Add(&data.blocks[i])
	}
	data.blocks = nil
}

// edgeReader is one of the ways to read edges.
type edgeReader func(in *invocation, paths []string) (input, error)

func (n *nodeFlags) load(in *invocation, f *fileFlags, read edgeReader, paths []string) (input, error) {
	data, err := read(in, paths)
	if err != nil {
		return input{}, err
	}
	described, err := n.descriptions(in, f)
	if err != nil {
		return input{}, err
	}
	data.nodes = append(described, data.nodes...)
	return data, data.checkNodesMatch(in)
}

// checkNodesMatch catches files that write their ids in different ways, and rows that are no node's, such as a total.
func (data *input) checkNodesMatch(in *invocation) error {
	if len(data.nodes) == 0 || data.edges.Len() == 0 {
		return nil
	}
	unlinked := map[string]bool{}
	for i := range data.nodes {
		unlinked[data.nodes[i].Attrs.Node] = true
	}
	described := len(unlinked)
	for _, item := range data.edges.All() {
		delete(unlinked, item.Event.Src.Name)
		delete(unlinked, item.Event.Dst.Name)
	}
	if len(unlinked) == 0 {
		return nil
	}
	at := slices.IndexFunc(data.nodes, func(item ingest.Item) bool { return unlinked[item.Attrs.Node] })
	example := data.nodes[at].Attrs.Node
	if len(unlinked) == described {
		return fmt.Errorf("no node with a label, features or attributes has an edge: "+
			"ids look like %q there, and like %q in the edges; write them alike, with a typed node as type:id",
			example, data.edges.At(0).Event.Src.Name)
	}
	fmt.Fprintf(in.stderr, "note: %d of the %d nodes that are described have no edge, such as %+q\n",
		len(unlinked), described, example)
	return nil
}

// checkAsked catches questions that leave out the type that their nodes have, or give one that they lack. It fails
// if no node asked about is known, and otherwise warns.
func (data *input) checkAsked(in *invocation, asked []graph.Node) error {
	known := map[string]bool{}
	// typed holds, for each end, the whole names of the typed nodes by their ids.
	typed := [2]map[string]string{{}, {}}
	for _, item := range data.edges.All() {
		for end, node := range [2]graph.Node{item.Event.Src, item.Event.Dst} {
			known[node.Name] = true
			if node.Type != "" {
				typed[end][ingest.BareID(node)] = node.Name
			}
		}
	}
	var hints []string
	anyKnown := false
	for _, node := range asked {
		meant := slices.Compact([]string{typed[0][node.Name], typed[1][node.Name]})
		meant = slices.DeleteFunc(meant, func(name string) bool { return name == "" })
		if known[ingest.BareID(node)] {
			meant = append(meant, ingest.BareID(node))
		}
		if known[node.Name] {
			anyKnown = true
		} else if len(meant) > 0 {
			hints = append(hints, fmt.Sprintf("no node is named %q; did you mean %s?", node.Name, orList(meant)))
		}
	}
	if len(hints) == 0 {
		return nil
	}
	text := strings.Join(hints[:min(2, len(hints))], " And ") + " Write ids as the events do, a typed node as type:id"
	if !anyKnown {
		return errors.New(text)
	}
	fmt.Fprintf(in.stderr, "warning: for %d of %d ids, %s\n", len(hints), len(asked), text)
	return nil
}

func orList(names []string) string { return printable(strings.Join(names, " or ")) }

// checkEventType refuses a type that none of the events has, unless it is empty.
func (data *input) checkEventType(eventType string) error {
	if eventType == "" {
		return nil
	}
	types := map[string]bool{}
	for _, item := range data.edges.All() {
		types[item.Event.Type] = true
	}
	if types[eventType] {
		return nil
	}
	delete(types, "")
	if len(types) == 0 {
		return fmt.Errorf("--of-type is %q, but the events have no types; say where they are with --type", eventType)
	}
	return fmt.Errorf("--of-type is %q, which no event has; give %s", eventType, someOf(types))
}

// checkAttributes refuses a condition on a key that none of the nodes has.
func (data *input) checkAttributes(conditions []graph.Condition) error {
	keys := map[string]bool{}
	for i := range data.nodes {
		for _, attribute := range data.nodes[i].Attrs.Attributes {
			keys[attribute.Key] = true
		}
	}
	for _, condition := range conditions {
		if len(keys) == 0 {
			return fmt.Errorf("--where names %q, but no node has attributes; give them with --attrs", condition.Key)
		}
		isMeant := func(key string) bool { return graph.IsSameKey(key, condition.Key) }
		if !slices.ContainsFunc(slices.Collect(maps.Keys(keys)), isMeant) {
			return fmt.Errorf("--where names %q, which no node has; give %s", condition.Key, someOf(keys))
		}
	}
	return nil
}

// someOf lists the first few of some names.
func someOf(names map[string]bool) string {
	const most = 20
	return orList(slices.Sorted(maps.Keys(names))[:min(most, len(names))])
}
