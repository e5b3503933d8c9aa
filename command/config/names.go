package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rxhystrix/hystrix/internal/setting"
)

var (
	errForeign = errors.New("some other software's name")
	errStray   = errors.New(`a name under "hystrix" that is near no setting`)
)

// javaSections are what Hystrix and Spring Cloud keep under "hystrix" for parts that
// only Java has.
var javaSections = []string{"PLUGIN", "STREAM", "CONFIGSTREAM", "DASHBOARD", "METRICS", "SHARESECURITYCONTEXT"}

const javaTimer = "TIMERTHREADPOOL"

// propertyInFile reads a name that has dots, in any case and with any dashes. Its
// key keeps its spelling, less the brackets that Spring puts around one.
func propertyInFile(name string) (setting.Property, error) {
	if err := meantForUs(name, '.'); err != nil {
		return setting.Property{}, err
	}
	p, ok := setting.Split(name, '.')
	bracketed := len(p.Key) > 2 && p.Key[0] == '[' && p.Key[len(p.Key)-1] == ']'
	switch {
	case !ok:
		return p, setting.Unknown(name, setting.Nearest(name, '.').String())
	case strings.ContainsRune(p.Key, utf8.RuneError):
		return p, fmt.Errorf("property %q is not UTF-8; save the file as that", name)
	case bracketed:
		p.Key = p.Key[1 : len(p.Key)-1]
	default:
		if key := likelyKey(p.Key, "."); key != p.Key {
			return p, fmt.Errorf("%w If the key really is %q, write it in brackets",
				setting.Unknown(name, setting.Property{Setting: p.Setting, Key: key}.String()), p.Key)
		}
	}
	return p, p.Check()
}

func propertyInEnvironment(name string) (setting.Property, error) {
	if root, _, dotted := strings.Cut(name, "."); dotted && !strings.Contains(root, "_") {
		return propertyInFile(name)
	}
	if err := meantForUs(name, '_'); err != nil {
		return setting.Property{}, err
	}
	p, ok := setting.Split(name, '_')
	if !ok || setting.Fold(p.Key) == "" {
		return p, setting.Unknown(name, setting.Nearest(name, '_').Variable())
	}
	if key := likelyKey(p.Key, "_"); key != p.Key {
		return p, fmt.Errorf("%w If the key really is %q, write it without underscores, or name the variable with dots and brackets",
			setting.Unknown(name, setting.Property{Setting: p.Setting, Key: key}.Variable()), p.Key)
	}
	return p.Loosely(), p.Loosely().Check()
}

// meantForUs returns nil if name is a property, or a mistake for one. A file's
// "hystrix" section is ours, but in the environment anyone may use that prefix.
func meantForUs(name string, sep byte) error {
	scope, _ := setting.CutScope(name, sep)
	root, rest, _ := strings.Cut(name, string(sep))
	second, _, _ := strings.Cut(rest, string(sep))
	switch root = setting.Fold(root); {
	case scope != "", resembles(root, "HYSTRIX") && resemblesScope(second):
	case sep == '.' && root != "HYSTRIX" && strings.HasPrefix(name, "HYSTRIX_"): // a variable's name, in a file
		return meantForUs(name, '_')
	case root != "HYSTRIX", strings.HasPrefix(setting.Fold(rest), javaTimer):
		return errForeign
	case endsInSetting(name, sep):
	case sep == '_', hasAnyPrefix(setting.Fold(rest), javaSections):
		return errForeign
	case rest != "" && !nearASetting(name):
		return cmp.Or(setting.CheckLength(name), errStray)
	}
	return setting.CheckLength(name)
}

// nearASetting reports whether name has one of a setting's sections, or ends like one.
func nearASetting(name string) bool {
	typed := ending(name)
	return slices.ContainsFunc(strings.Split(name, "."), isSection) ||
		slices.ContainsFunc(setting.All, func(s *setting.Setting) bool { return resembles(typed, ending(s.Name)) })
}

// ending is a name's last word, or its last two if that is just "enabled".
func ending(name string) string {
	return setting.Fold(name[strings.LastIndex(strings.TrimSuffix(name, ".enabled"), ".")+1:])
}

func resembles(typed, word string) bool { return typed == word || setting.Misspells(typed, word) }

var scopes = []setting.Scope{setting.Command, setting.Pool, setting.Collapser}

func resemblesScope(word string) bool {
	word = setting.Fold(word)
	return slices.ContainsFunc(scopes, func(s setting.Scope) bool { return resembles(word, setting.Fold(string(s))) })
}

func endsInSetting(name string, sep byte) bool {
	return slices.ContainsFunc(scopes, func(scope setting.Scope) bool {
		s, _ := setting.CutSetting(scope, name, sep)
		return s != nil
	})
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// sections are the words of settings' names that are unlikely to end a key.
var sections = []string{"EXECUTION", "ISOLATION", "THREAD", "SEMAPHORE", "CIRCUITBREAKER"}

func isSection(word string) bool { return slices.Contains(sections, setting.Fold(word)) }

// likelyKey returns key, unless it looks like a slip. Since a key may hold dots, a
// section that is indented too far makes a valid name, for a command that will never exist.
func likelyKey(key, sep string) string {
	words := strings.Split(key, sep)
	for len(words) > 1 && isSection(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	first, def := setting.Fold(words[0]), setting.Fold(setting.DefaultKey)
	if len(words) > 1 && first == def || setting.Misspells(first, def) {
		return setting.DefaultKey
	}
	return strings.Join(words, sep)
}
