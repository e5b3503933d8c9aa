package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"
)

type flags struct {
	redis, serviceName string
	cluster            bool

	lifetime        time.Duration
	author, replace string

	listen, password string
	hosts            []string
	controls         bool
}

// parse returns the command and its arguments. Flags may come before, among or after them.
func (f *flags) parse(arguments []string, getenv func(string) string) (words []string, err error) {
	set := f.define()
	for len(arguments) > 0 {
		if _, err := strconv.ParseFloat(arguments[0], 64); err == nil { // -1 is a value, and no flag
			words, arguments = append(words, arguments[0]), arguments[1:]
			continue
		}
		n := flagLength(set, arguments)
		if err := set.Parse(arguments[:n]); err != nil {
			return nil, err
		}
		words, arguments = append(words, set.Args()...), arguments[n:]
	}
	f.redis = cmp.Or(f.redis, getenv("HYSTRIXFLEET_REDIS"))
	f.serviceName = cmp.Or(f.serviceName, getenv("HYSTRIXFLEET_SERVICE"))
	f.author = cmp.Or(f.author, getenv("HYSTRIXFLEET_AUTHOR"), userAtHost())
	f.listen = cmp.Or(f.listen, "127.0.0.1:7979") // an empty address would mean every interface
	f.password = getenv("HYSTRIXFLEET_PASSWORD")
	return words, f.check(set, words)
}

func (f *flags) define() *flag.FlagSet {
	set := flag.NewFlagSet("hystrixfleet", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringVar(&f.redis, "redis", "", "")
	set.StringVar(&f.serviceName, "service", "", "")
	set.BoolVar(&f.cluster, "cluster", false, "")
	set.Func("for", "", func(text string) (err error) {
		if f.lifetime, err = time.ParseDuration(text); err != nil || f.lifetime <= 0 {
			return errors.New("it must be a positive time, such as 30m")
		}
		return nil
	})
	set.StringVar(&f.author, "author", "", "")
	set.StringVar(&f.replace, "replace", "", "")
	set.StringVar(&f.listen, "listen", "", "")
	set.Func("host", "", func(name string) error { f.hosts = append(f.hosts, name); return nil })
	set.BoolVar(&f.controls, "controls", false, "")
	return set
}

// flagLength returns 2 if arguments begin with a flag and its value, and otherwise 1.
func flagLength(set *flag.FlagSet, arguments []string) int {
	name := strings.TrimLeft(arguments[0], "-")
	if name != arguments[0] && set.Lookup(name) != nil && name != "cluster" && name != "controls" {
		return min(2, len(arguments))
	}
	return 1
}

func (f *flags) check(set *flag.FlagSet, words []string) (err error) {
	if len(words) == 0 {
		return errors.New("it needs a command")
	}
	sub, known := subcommands[words[0]]
	switch n := len(words) - 1; {
	case !known:
		return fmt.Errorf("there is no command %q", words[0])
	case n < sub.least || n > sub.most:
		return fmt.Errorf("%s was given the wrong number of arguments, %d", words[0], n)
	case f.redis == "":
		return errors.New("it needs -redis or $HYSTRIXFLEET_REDIS")
	case f.serviceName == "":
		return errors.New("it needs -service or $HYSTRIXFLEET_SERVICE")
	}
	set.Visit(func(given *flag.Flag) {
		if !slices.Contains(append([]string{"redis", "service", "cluster"}, sub.flags...), given.Name) {
			err = fmt.Errorf("%s takes no -%s", words[0], given.Name)
		}
	})
	return err
}

func userAtHost() string {
	name := strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname() // the user alone will do
	return name + "@" + host
}
