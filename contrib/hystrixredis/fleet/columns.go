package fleet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"time"
)

// A report is stored as named columns, so that a reader skips those that it doesn't know and
// takes those that it misses for zero. After the version come pairs of a name and its cells,
// each with its length in front. A column's last cell stands for all the rows after it too.
// All is made of unsigned varints, and the zero of every type is the one byte 0.

// A coder either writes values or reads them, so that one function describes both ways.
type coder struct {
	reading bool
	stored  map[string][]byte // when reading
	size    int               // of all that is stored
	texts   int               // the bytes of those read so far, with each repeat
	out     []byte            // when writing
	err     error

	table   string
	columns []column // the table's, in the order in which each row visits them
	next    int
}

type column struct {
	name string // when writing
	text string // the last that was read, which a repeat shares
	data []byte
	last int // where the last cell begins
	end  int // where the next cell to read begins, or where the last one written that is no repeat ends
}

var errMalformed = errors.New("it is malformed")

func newWriter() *coder { return &coder{out: []byte{formatVersion}} }

func newReader(data []byte) (*coder, error) {
	switch {
	case len(data) == 0 || data[0] == 0:
		return nil, errMalformed
	case data[0] > formatVersion:
		return nil, fmt.Errorf("it is in format %d, and this release reads %d", data[0], formatVersion)
	}
	const usual = 112 // columns
	c := &coder{reading: true, size: len(data), stored: make(map[string][]byte, usual), columns: make([]column, 0, usual)}
	all := column{data: data[1:]}
	for all.end < len(all.data) && c.err == nil {
		name := c.readBytes(&all)
		c.stored[string(name)] = c.readBytes(&all)
	}
	return c, c.err
}

func (c *coder) need(ok bool) {
	if !ok && c.err == nil {
		c.err = errMalformed
	}
}

// table codes rows, whose columns are those that fields visits.
func table[Row any](c *coder, name string, rows *[]Row, limit int, fields func(*Row)) {
	n := len(*rows)
	c.rows(name, 1, func(int) { count(c, "rows", "", &n) })
	if c.reading {
		// No two rows are the same, so each takes a byte at least.
		if c.need(n <= min(limit, c.size)); c.err != nil || n == 0 {
			return
		}
		*rows = make([]Row, n)
	}
	c.rows(name, n, func(i int) { fields(&(*rows)[i]) })
}

func (c *coder) rows(table string, n int, visit func(row int)) {
	c.table, c.columns = table, c.columns[:0]
	for i := 0; i < n && c.err == nil; i++ {
		c.next = 0
		visit(i)
	}
	for _, col := range c.columns {
		if !c.reading && col.end > 0 {
			c.out = appendBytes(appendBytes(c.out, []byte(col.name)), col.data[:col.end])
		}
	}
}

// begin returns the column of the next cell, or nil if it is read and has none. The name
// comes in two parts so that it is put together only for the first row.
func (c *coder) begin(prefix, name string) *column {
	if c.next == len(c.columns) {
		c.addColumn(prefix, name)
	}
	col := &c.columns[c.next]
	c.next++
	switch {
	case !c.reading:
	case len(col.data) == 0:
		return nil
	case col.end == len(col.data):
		col.end = col.last
	default:
		col.last = col.end
	}
	return col
}

func (c *coder) addColumn(prefix, name string) {
	if c.reading {
		c.columns = append(c.columns, column{data: c.stored[c.table+"."+prefix+name]})
	} else {
		c.columns = append(c.columns, column{name: c.table + "." + prefix + name})
	}
}

// write adds a cell. One that repeats the last doesn't move end, and a zero comes before the first.
func (col *column) write(cell []byte) {
	previous := col.data[col.last:]
	if len(previous) == 0 {
		previous = []byte{0}
	}
	col.last, col.data = len(col.data), append(col.data, cell...)
	if !bytes.Equal(cell, previous) {
		col.end = len(col.data)
	}
}

func (c *coder) read(col *column) uint64 {
	n, size := binary.Uvarint(col.data[col.end:])
	c.need(size > 0)
	col.end += max(size, 0)
	return n
}

// readSmall reads a number if it takes one byte, as most do. Unlike read, it is inlined.
func (col *column) readSmall() (n uint8, ok bool) {
	if col.end == len(col.data) || col.data[col.end] >= 0x80 {
		return 0, false
	}
	col.end++
	return col.data[col.end-1], true
}

// readCount reads a number that an int64 holds.
func (c *coder) readCount(col *column) int64 {
	n := int64(c.read(col))
	c.need(n >= 0)
	return max(n, 0)
}

func (c *coder) readBytes(col *column) []byte {
	n := c.read(col)
	if c.need(n <= uint64(len(col.data)-col.end)); c.err != nil {
		return nil
	}
	col.end += int(n)
	return col.data[col.end-int(n) : col.end]
}

func (c *coder) readText(col *column) string {
	data := c.readBytes(col)
	c.texts += len(data)
	if c.need(c.texts <= maxReportLength); c.err == nil && string(data) != col.text {
		col.text = string(data)
	}
	return col.text
}

func appendBytes(to, data []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(data))), data...)
}

// unsigned writes n and returns it, or returns what it reads.
func (c *coder) unsigned(prefix, name string, n uint64) uint64 {
	switch col := c.begin(prefix, name); {
	case col == nil:
		return 0
	case c.reading:
		return c.read(col)
	default:
		var cell [binary.MaxVarintLen64]byte
		col.write(binary.AppendUvarint(cell[:0], n))
		return n
	}
}

// count codes a number that is never negative. Durations are nanoseconds.
func count[N ~uint8 | ~int | ~int64 | ~uint64](c *coder, prefix, name string, n *N) {
	if u := c.unsigned(prefix, name, uint64(max(*n, 0))); c.reading {
		*n = N(u)
		c.need(*n >= 0 && uint64(*n) == u)
	}
}

// signed codes a number in zigzag form.
func (c *coder) signed(prefix, name string, n *int) {
	if u := c.unsigned(prefix, name, uint64(*n)<<1^uint64(int64(*n)>>63)); c.reading {
		*n = int(int64(u>>1) ^ -int64(u&1))
	}
}

func (c *coder) flag(prefix, name string, on *bool) {
	var n uint64
	if *on {
		n = 1
	}
	if n = c.unsigned(prefix, name, n); c.reading {
		*on = n != 0
	}
}

// float codes the bytes of a float64 in reverse, which makes round numbers short.
func (c *coder) float(prefix, name string, f *float64) {
	if u := c.unsigned(prefix, name, bits.ReverseBytes64(math.Float64bits(max(*f, 0)))); c.reading {
		*f = math.Float64frombits(bits.ReverseBytes64(u))
		c.need(*f >= 0 && *f <= math.MaxInt64) // NaN fails too, which the page's JSON has no room for
	}
}

// time codes Unix milliseconds, with 0 for the zero time.
func (c *coder) time(prefix, name string, t *time.Time) {
	millis := t.UnixMilli()
	if count(c, prefix, name, &millis); c.reading && millis > 0 {
		*t = time.UnixMilli(millis)
	}
}

func text[S ~string](c *coder, prefix, name string, s *S) {
	switch col := c.begin(prefix, name); {
	case col == nil:
	case c.reading:
		*s = S(c.readText(col))
	default:
		var cell [64]byte
		col.write(appendBytes(cell[:0], []byte(*s)))
	}
}
