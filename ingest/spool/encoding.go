package spool

import (
	"corvid/ingest"
	"corvid/internal/codec"
	"corvid/storage/graph"
)

// textsOf lists the fields of an item from a file that are text.
func textsOf(item *ingest.Item) [10]*string {
	e := &item.Event
	return [...]*string{
		&e.Src.Name, &e.Src.Type, &e.Dst.Name, &e.Dst.Type, &e.ID, &e.Type,
		&item.Table, &item.IDTopic, &item.TimeText, &item.File,
	}
}

func encodeItem(e *codec.Encoder, item *ingest.Item) {
	e.Uint(uint64(item.Op))
	e.Int(int64(item.Event.Time))
	e.Count(item.Line)
	for _, text := range textsOf(item) {
		e.Text(*text)
	}
	if e.Flag(item.Event.Weight != nil) {
		e.Float64(*item.Event.Weight)
	}
	e.Count(len(item.Event.Features))
	for _, value := range item.Event.Features {
		e.Float32(value)
	}
	e.Count(len(item.Others))
	for _, cell := range item.Others {
		e.Text(cell.Column)
		e.Text(cell.Text)
	}
}

// decodeItem fills in a blank item.
func decodeItem(d *codec.Decoder, item *ingest.Item) {
	item.Op = ingest.Op(d.Uint())
	item.Event.Time = graph.Time(d.Int())
	item.Line = int(d.Uint())
	for _, text := range textsOf(item) {
		*text = d.Text()
	}
	if d.Flag() {
		item.Event.Weight = new(d.Float64())
	}
	for range d.Count() {
		item.Event.Features = append(item.Event.Features, d.Float32())
	}
	for range d.Count() {
		item.Others = append(item.Others, ingest.Cell{Column: d.Text(), Text: d.Text()})
	}
}
