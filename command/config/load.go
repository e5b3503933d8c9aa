package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rxhystrix/hystrix/command"
)

const maxFileSize = 4 << 20

// LoadFile loads a file whose name ends in .properties, .yml or .yaml, and which
// holds at most 4 MB. On an error nothing changes.
func LoadFile(reg *command.Registry, path string, options ...Option) error {
	text, err := readFile(path)
	if err != nil {
		return err
	}
	return collect(options).load(reg, path, text)
}

// Load is [LoadFile] for a file that is embedded or fetched. Its name gives its
// format, and stands for it in errors and origins.
func Load(reg *command.Registry, name string, r io.Reader, options ...Option) error {
	text, err := read(r)
	if err != nil {
		return inSource(name, err)
	}
	return collect(options).load(reg, name, text)
}

func inSource(name string, err error) error { return fmt.Errorf("hystrix: %s: %w", name, err) }

func readFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("hystrix: %w", err)
	}
	defer func() { _ = f.Close() }()
	text, err := read(f)
	if err != nil {
		return "", inSource(path, err)
	}
	return text, nil
}

// A no-break space comes with text that is copied from a web page.
var plainSpaces = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

func read(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", errors.New("it is larger than the limit of 4 MB")
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if slices.Contains(data, 0) {
		return "", errors.New("it holds NUL bytes; save it as UTF-8 text")
	}
	return plainSpaces.Replace(string(data)), err
}

// An entry is a name and a value as their source spells them.
type entry struct {
	name, value string
	line        int // or 0, in the environment
	shape       shape
	claim       claim
}

type shape uint8

const (
	scalar  shape = iota
	nothing       // YAML's null, which may be a section with all its lines commented out
	list          // the value is its items, parted by commas
	octal         // YAML 1.1 reads 0500 as 320
)

// A claim is how an entry stands to another for the same property in its document.
type claim uint8

const (
	exclusive  claim = iota // they must agree
	overriding              // the later wins, as in Java's properties
	inherited               // it came by YAML's <<, and gives way
)

func (e entry) at(err error) error {
	if e.line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", e.line, err)
}

// A document is a part of a file that a profile can turn on or off.
type document []entry

var parsers = map[string]func(string) ([]document, error){".properties": parseProperties, ".yml": parseYAML, ".yaml": parseYAML}

func (o *options) load(reg *command.Registry, name, text string) error {
	format := strings.ToLower(filepath.Ext(name))
	if parsers[format] == nil {
		return inSource(name, errors.New("its format is unknown; the name must end in .properties, .yml or .yaml"))
	}
	documents, err := parsers[format](text)
	if err == nil {
		documents, err = o.active(documents, format != ".properties")
	}
	if err != nil {
		return inSource(name, err)
	}
	return translator{o.ignored, propertyInFile, o.placeholders(documents).expand}.load(reg, name, documents)
}
