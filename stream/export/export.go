// Package export writes a graph, with its nodes' communities and labels, as CSV, Parquet or GraphML.
package export

import (
	"bufio"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/stream"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV     Format = "csv"
	Parquet Format = "parquet"
	GraphML Format = "graphml"
)

// row is one pair, with what is known of its ends.
type row struct {
	Src          string    `parquet:"src"`
	Dst          string    `parquet:"dst"`
	Count        int64     `parquet:"count"`
	First        time.Time `parquet:"first"`
	Last         time.Time `parquet:"last"`
	Origin       string    `parquet:"origin"`
	SrcCommunity *int      `parquet:"src_community,optional"`
	DstCommunity *int      `parquet:"dst_community,optional"`
	SrcLabel     string    `parquet:"src_label,optional"`
	DstLabel     string    `parquet:"dst_label,optional"`
}

// source is an engine's nodes as they stood at the start, and its pairs among them.
type source struct {
	engine   *stream.Engine
	view     denoise.View
	nodes    []string
	profiles map[string]stream.Profile
}

// Write writes the clean or the raw view. On a running server, pairs are read a page at a time as events go on arriving.
func Write(w io.Writer, e *stream.Engine, view denoise.View, format Format) error {
	s := source{e, view, e.Nodes(), map[string]stream.Profile{}}
	for _, node := range s.nodes {
		profile, err := e.Profile(node)
		if err != nil {
			return err
		}
		profile.Vector = nil
		s.profiles[node] = profile
	}
	out := bufio.NewWriter(w)
	write := map[Format]func(io.Writer) error{CSV: s.writeCSV, Parquet: s.writeParquet, GraphML: s.writeGraphML}[format]
	return errors.Join(write(out), out.Flush())
}

func (s *source) each(visit func(row) error) error {
	const pageSize = 4096
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := s.engine.Edges(s.view, "", cursor, pageSize)
		for i := 0; i < len(page.Edges) && err == nil; i++ {
			edge := page.Edges[i]
			if src, dst := s.profiles[edge.Src], s.profiles[edge.Dst]; src.Node != "" && dst.Node != "" {
				first, firstErr := time.Parse(time.RFC3339Nano, edge.First)
				last, lastErr := time.Parse(time.RFC3339Nano, edge.Last)
				err = errors.Join(firstErr, lastErr, visit(row{edge.Src, edge.Dst, int64(edge.Count), first, last, edge.Origin, src.Community, dst.Community, src.Label, dst.Label}))
			}
		}
		if cursor = page.Next; err != nil {
			return err
		}
	}
	return nil
}

func date(t time.Time) string { return t.Format(time.RFC3339Nano) }

func (s *source) writeCSV(w io.Writer) error {
	number := func(community *int) string {
		if community == nil {
			return ""
		}
		return strconv.Itoa(*community)
	}
	out, text := csv.NewWriter(w), ingest.EscapeCell
	err := out.Write([]string{"src", "dst", "count", "first", "last", "origin", "src_community", "dst_community", "src_label", "dst_label"})
	err = errors.Join(err, s.each(func(r row) error {
		return out.Write([]string{
			text(r.Src), text(r.Dst), fmt.Sprint(r.Count), date(r.First), date(r.Last), r.Origin,
			number(r.SrcCommunity), number(r.DstCommunity), text(r.SrcLabel), text(r.DstLabel),
		})
	}))
	out.Flush()
	return errors.Join(err, out.Error())
}

func (s *source) writeParquet(w io.Writer) error {
	out := parquet.NewGenericWriter[row](w, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<20))
	if err := s.each(func(r row) error { _, err := out.Write([]row{r}); return err }); err != nil {
		return err
	}
	return out.Close()
}

const graphMLStart = xml.Header + `<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="community" for="node" attr.name="community" attr.type="int"/>
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="count" for="edge" attr.name="count" attr.type="long"/>
<key id="first" for="edge" attr.name="first" attr.type="string"/>
<key id="last" for="edge" attr.name="last" attr.type="string"/>
<key id="origin" for="edge" attr.name="origin" attr.type="string"/>
<graph edgedefault="%s">
`

// xmlText escapes a user's text. XML cannot hold control characters at all, so
// text that has one is written as a quoted Go string, which keeps it distinct.
func xmlText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff }) {
		text = strconv.Quote(text)
	}
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder cannot fail
	return escaped.String()
}

// writeGraphML checks only the writes that end the work, since w keeps its first error.
func (s *source) writeGraphML(w io.Writer) error {
	fmt.Fprintf(w, graphMLStart, map[bool]string{false: "directed", true: "undirected"}[s.engine.Status().Graph.Undirected])
	for _, node := range s.nodes {
		fmt.Fprintf(w, `<node id="%s">`, xmlText(node))
		if community := s.profiles[node].Community; community != nil {
			fmt.Fprintf(w, `<data key="community">%d</data>`, *community)
		}
		if label := s.profiles[node].Label; label != "" {
			fmt.Fprintf(w, `<data key="label">%s</data>`, xmlText(label))
		}
		fmt.Fprintln(w, "</node>")
	}
	err := s.each(func(r row) error {
		_, err := fmt.Fprintf(w, `<edge source="%s" target="%s"><data key="count">%d</data><data key="first">%s</data><data key="last">%s</data><data key="origin">%s</data></edge>`+"\n",
			xmlText(r.Src), xmlText(r.Dst), r.Count, date(r.First), date(r.Last), r.Origin)
		return err
	})
	if err == nil {
		_, err = fmt.Fprintln(w, "</graph>\n</graphml>")
	}
	return err
}
