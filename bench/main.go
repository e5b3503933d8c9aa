// Bench measures RxHystrix beside its peers, and prints the ratios:
//
//	go run . [-rounds 10] [-time 300ms] [-bench REGEXP]
//
// Each round runs every benchmark once, ours and a peer's in turn, so that a change
// in the machine's load falls on both. Run it with nothing else going on.
//
// Its tests also play the incidents, in virtual time, against us and the peers:
//
//	go test -run Incidents -timeout 0 [-scores] [-tunings] [-chart FILE] [-seed 1] [-seeds 1]
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func main() {
	rounds := flag.Int("rounds", 10, "how many times to run each benchmark")
	each := flag.Duration("time", 300*time.Millisecond, "how long to run each benchmark in a round")
	pattern := flag.String("bench", ".", "which benchmarks to run")
	flag.Parse()
	if err := compare(*rounds, *each, *pattern); err != nil {
		log.Fatal(err)
	}
}

func compare(rounds int, each time.Duration, pattern string) error {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := filepath.Join(dir, "bench.exe")
	if _, err := run(nil, "go", "test", "-c", "-o", program); err != nil {
		return err
	}
	var results []byte
	for round := range rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\n", round+1, rounds)
		out, err := run(nil, program, "-test.run=^$", "-test.benchmem", "-test.bench="+pattern, "-test.benchtime="+each.String())
		if err != nil {
			return err
		}
		results = append(results, out...)
	}
	table, err := run(results, "go", "tool", "benchstat", "-table=.name", "-col=/lib", "-filter=.unit:(sec/op OR allocs/op OR B/command)", "-")
	if err != nil {
		return err
	}
	fmt.Printf("%s\n", table)
	return printRatios(os.Stdout, medians(results))
}

func run(input []byte, program string, arguments ...string) ([]byte, error) {
	cmd := exec.Command(program, arguments...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", cmd, err, out)
	}
	return out, nil
}
