//go:build linux

// Realservers measures how far a default audit gets into real servers. It
// downloads them, so it is no part of CI.
//
//	go run ./internal/testing/realservers [flags] [SET or SERVER]...
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "realservers:", err)
		os.Exit(1)
	}
}

func run() error {
	userCache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	binary := flag.String("binary", "", "the mcpwitness `program` to measure (the default is built from this tree)")
	cache := flag.String("cache", filepath.Join(userCache, "mcpwitness-realservers"), "the `folder` that servers are installed in")
	out := flag.String("out", "", "the `folder` for each server's reports and record (the default is a new one)")
	installOnly := flag.Bool("install", false, "install the servers and print their commands, but run none")
	listOnly := flag.Bool("list", false, "save each server's definitions as a record, and call no tool")
	flag.Parse()
	sets, err := choose(flag.Args())
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	b := benchmark{binary: *binary, cache: *cache, out: *out, listOnly: *listOnly}
	if b.cache, err = filepath.Abs(b.cache); err != nil {
		return err
	}
	for _, set := range sets {
		for _, s := range set.servers {
			if err := s.install(ctx, b.cache); err != nil {
				return err
			}
			if *installOnly {
				fmt.Println(s.Name, s.command(b.cache, "{work}"))
			}
		}
	}
	if *installOnly {
		return nil
	}
	if err := b.prepare(ctx); err != nil {
		return err
	}
	for _, set := range sets {
		var results []result
		printHeading(os.Stdout, set.name)
		for _, s := range set.servers {
			measured, err := b.measure(ctx, s)
			if err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
			printRow(os.Stdout, measured)
			results = append(results, measured)
		}
		printSum(os.Stdout, results)
	}
	fmt.Println("Reports and records are in", b.out)
	return nil
}

// prepare makes the output folder and, if none was given, the binary.
func (b *benchmark) prepare(ctx context.Context) (err error) {
	if b.out == "" {
		if b.out, err = os.MkdirTemp("", "realservers"); err != nil {
			return err
		}
	}
	if b.out, err = filepath.Abs(b.out); err != nil {
		return err
	}
	if err := os.MkdirAll(b.out, 0o755); err != nil {
		return err
	}
	if b.binary != "" {
		b.binary, err = filepath.Abs(b.binary)
		return err
	}
	b.binary = filepath.Join(b.out, "mcpwitness")
	return runQuietly(exec.CommandContext(ctx, "go", "build", "-o", b.binary, "github.com/mcpwitness/mcpwitness/cmd/mcpwitness"))
}

// runQuietly shows a command's output only if it fails.
func runQuietly(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
