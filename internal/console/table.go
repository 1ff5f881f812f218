package console

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// Table aligns columns. After a Flush it keeps its widths, so that later rows line up with earlier ones.
type Table struct {
	stream *Stream
	indent string
	rows   [][]Text
	widths []int
}

// Table starts a table whose rows have an indent. With no headers, it has no header row.
func (s *Stream) Table(indent string, headers ...string) *Table {
	t := &Table{stream: s, indent: indent}
	if len(headers) > 0 {
		t.Row(Cells(Bold, headers...)...)
	}
	return t
}

// Cells returns values in one colour.
func Cells(colour Colour, values ...string) []Text {
	cells := make([]Text, len(values))
	for i, value := range values {
		cells[i] = colour.Of(value)
	}
	return cells
}

// Row adds a row. An empty cell before the last shows a dash, so that a script can count columns.
func (t *Table) Row(cells ...Text) {
	for i := range cells {
		if cells[i].Value = Line(cells[i].Value); cells[i].Value == "" && i < len(cells)-1 {
			cells[i].Value = "-"
		}
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cells[i].Value))
	}
	t.rows = append(t.rows, cells)
}

// Flush prints the rows added since the last Flush.
func (t *Table) Flush() {
	const gap = 3
	var out bytes.Buffer
	for _, row := range t.rows {
		out.WriteString(t.indent)
		padding := 0
		for i, cell := range row {
			if cell.Value != "" {
				out.WriteString(strings.Repeat(" ", padding))
				out.WriteString(t.stream.paint(cell.Colour, cell.Value))
			}
			padding = t.widths[i] - utf8.RuneCountInString(cell.Value) + gap
		}
		out.WriteByte('\n')
	}
	t.rows = nil
	_, _ = t.stream.Write(out.Bytes()) // The stream's Err reports it.
}
