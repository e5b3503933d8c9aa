package hystrixhttp

import (
	"fmt"
	"io"
	"weak"

	"github.com/rxhystrix/hystrix/command"
)

// A program that doesn't close short bodies works with a bare client, but would fill the
// pool. So once a transport has manyOpen unfinished bodies, it reads the start of each new
// one itself, and a call whose body has all come is over.
const (
	manyOpen             = 100
	maxPieces, pieceSize = 8, 4 << 10
)

type piece struct {
	data []byte
	err  error
}

// An aheadReader gives the pieces that were read ahead, and then the rest.
type aheadReader struct {
	piece
	pieces chan piece
	rest   io.Reader
}

// readAhead holds the lease weakly, so that a body which stalls can still be collected.
func (a *attempt) readAhead(lease weak.Pointer[command.Lease]) io.Reader {
	r := &aheadReader{pieces: make(chan piece, maxPieces), rest: a.response.Body}
	go func() {
		defer close(r.pieces)
		for range maxPieces {
			p := readPiece(r.rest)
			if r.pieces <- p; p.err != nil {
				a.release(lease.Value(), p.err)
				return
			}
		}
	}()
	return r
}

func readPiece(body io.Reader) (p piece) {
	defer func() {
		if v := recover(); v != nil {
			p.err = fmt.Errorf("hystrixhttp: reading the response's body: panic: %v", v)
		}
	}()
	data := make([]byte, pieceSize)
	n, err := body.Read(data)
	return piece{data[:n], err}
}

func (r *aheadReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 && r.err == nil {
		var more bool
		if r.piece, more = <-r.pieces; !more {
			return r.rest.Read(p)
		}
	}
	n := copy(p, r.data)
	if r.data = r.data[n:]; len(r.data) > 0 {
		return n, nil
	}
	return n, r.err
}
