package hystrixsql

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A class is what a driver's error shows.
type class uint8

const (
	answer  class = iota // the database or the driver has refused this statement, and is well
	failure              // the database says that it is in trouble
	lost                 // the connection broke, and nobody knows what became of the statement
	unsent               // driver.ErrBadConn: the connection was broken before the statement
)

// A finding has a summary that is safe to show: codes, addresses and fixed words.
type finding struct {
	class   class
	summary string
}

// classify takes an error that it doesn't know for an answer, so that a caller's mistakes can't open a circuit.
func classify(err error) finding {
	if errors.Is(err, driver.ErrBadConn) {
		return finding{unsent, driver.ErrBadConn.Error()}
	}
	if e, ok := errors.AsType[stateError](err); ok && sqlState.MatchString(e.SQLState()) {
		return finding{classOfState(e), "SQLSTATE " + e.SQLState()}
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return finding{lost, e.Error()}
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return finding{lost, e.Error()}
	}
	for e := err; e != nil; e = errors.Unwrap(e) {
		if found, ok := classifyText(e.Error()); ok {
			return found
		}
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return finding{lost, "the connection was lost or timed out"}
	}
	return finding{answer, fmt.Sprintf("an error of type %T", err)}
}

// A stateError comes from PostgreSQL, by way of pgx or lib/pq.
type stateError interface {
	error
	SQLState() string
}

var (
	sqlState = regexp.MustCompile(`^[0-9A-Z]{5}$`)
	// PgBouncer reports its troubles as protocol violations. So does PostgreSQL a statement
	// with the wrong number of arguments, or with a NUL in its text, which it survives.
	badMessage = regexp.MustCompile(`bind message|invalid message format|in message`)
)

func classOfState(e stateError) class {
	state := e.SQLState()
	switch group := state[:2]; {
	case state == "08P01" && badMessage.MatchString(e.Error()):
		return answer
	case state == "57014", state == "57P03": // statement_timeout; starting up or shutting down
		return failure
	case group == "08", group == "57", state == "40003": // the connection; a shutdown; completion unknown
		return lost
	case group == "53", group == "58": // out of connections, memory or disk; the operating system
		return failure
	case state == "XX001", state == "XX002": // corruption. Extensions use XX000 for bad input.
		return failure
	}
	return answer
}

// classifyText is for drivers whose errors have no methods to ask. It reads only how the text
// begins, since the rest may quote a value.
func classifyText(text string) (finding, bool) {
	if match := mysqlError.FindStringSubmatch(text); match != nil {
		number, _ := strconv.Atoi(match[1])
		return finding{classOfNumber(number, match[2]), "error " + match[1]}, true
	}
	text = strings.TrimPrefix(text, "sqlite3: ")
	for _, known := range knownTexts {
		if strings.HasPrefix(text, known.summary) {
			return known, true
		}
	}
	return finding{}, false
}

var mysqlError = regexp.MustCompile(`^Error (\d{1,5})(?: \((\w{5})\))?: `)

func classOfNumber(number int, state string) class {
	switch {
	case slices.Contains(mysqlFailures, number):
		return failure
	case number == 1153: // the statement is too large
		return answer
	case slices.Contains(mysqlLosses, number), strings.HasPrefix(state, "08"):
		return lost
	}
	return answer
}

var (
	mysqlFailures = []int{
		1040, 1203, 1226, 1135, 1461, // out of connections, threads or prepared statements
		5, 1037, 1041, // out of memory
		3, 1021, 1026, 1030, 1114, // out of disk, or the storage engine failed
		1317, 1969, 3024, // interrupted, or out of time in MariaDB and in MySQL
	}
	mysqlLosses = []int{
		1053, 1927, // shutting down, or the connection was killed
		1180,                   // an error during the commit
		2002, 2003, 2006, 2013, // a proxy can't reach the server
	}
)

var knownTexts = []finding{
	// go-sql-driver/mysql
	{lost, "invalid connection"}, {lost, "malformed packet"}, {lost, "commands out of sync"},
	// pgx
	{lost, "conn closed"},
	// SQLite. "database is locked" is contention, like a deadlock, and so an answer.
	{failure, "database or disk is full"}, {failure, "disk I/O error"}, {failure, "out of memory"},
	{failure, "database disk image is malformed"}, {failure, "unable to open database file"},
	{failure, "file is not a database"},
}
