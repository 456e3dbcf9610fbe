package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/testenv"
	"github.com/mcpwitness/mcpwitness/record"
)

// caller is the thinnest possible client, so that none of its cost hides the proxy's.
type caller struct {
	command *exec.Cmd
	stdin   io.WriteCloser
	lines   *bufio.Reader
	id      int
}

// dial starts the Go SDK's test server or server-everything, behind the proxy if
// there is a log. Both only compute, and get no variable and a new home.
func dial(b *testing.B, server testenv.Server, tool, log string) *caller {
	argv := server.Command(b)
	if log != "" {
		argv = append([]string{testenv.Binary(b), "proxy", "--allow", tool, "--log", log, "--"}, argv...)
	}
	c := &caller{command: exec.Command(argv[0], argv[1:]...)}
	c.command.Dir, c.command.Env = b.TempDir(), []string{"HOME=" + b.TempDir()}
	c.stdin, _ = c.command.StdinPipe()
	stdout, _ := c.command.StdoutPipe()
	c.lines = bufio.NewReader(stdout)
	if err := c.command.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		c.stdin.Close()
		_ = c.command.Wait()
	})
	c.ask(b, "initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	_, _ = io.WriteString(c.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	return c
}

func (c *caller) ask(b *testing.B, method, params string) time.Duration {
	c.id++
	line, start := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.id, method, params), time.Now()
	_, _ = io.WriteString(c.stdin, line)
	for {
		reply, err := c.lines.ReadString('\n')
		if err != nil || strings.Contains(reply, `"error"`) || strings.Contains(reply, `"isError":true`) {
			b.Fatal(reply, err)
		}
		if strings.Contains(reply, `"result"`) {
			return time.Since(start)
		}
	}
}

// BenchmarkOverhead compares the median call through the guard and the log with the
// median direct one. The two take turns, so that they meet the same load.
func BenchmarkOverhead(b *testing.B) {
	for _, against := range []struct {
		name   string
		server testenv.Server
		tool   string
		values string
	}{
		{"go", testenv.GoConformance, "test_simple_text", `{}`},
		{"node", testenv.Everything, "echo", `{"message":"hello"}`},
	} {
		b.Run(against.name, func(b *testing.B) {
			const turn = 50
			params := fmt.Sprintf(`{"name":%q,"arguments":%s}`, against.tool, against.values)
			callers := [2]*caller{dial(b, against.server, against.tool, ""), dial(b, against.server, against.tool, filepath.Join(b.TempDir(), "log"))}
			var times [2][]time.Duration
			for b.Loop() {
				for index, c := range callers {
					for range turn {
						times[index] = append(times[index], c.ask(b, record.CallTool, params))
					}
				}
			}
			median := func(times []time.Duration) float64 {
				slices.Sort(times)
				return float64(times[len(times)/2]) / float64(time.Microsecond)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(times[0]), "direct-µs")
			b.ReportMetric(median(times[1]), "proxied-µs")
			b.ReportMetric(median(times[1])/median(times[0]), "ratio")
		})
	}
}

// BenchmarkLongRun makes 100,000 calls, and fails if the proxy's memory grows after
// the first 10,000 or the log lacks one.
func BenchmarkLongRun(b *testing.B) {
	const calls, tool = 100_000, "test_simple_text"
	for b.Loop() {
		log := filepath.Join(b.TempDir(), "log")
		c := dial(b, testenv.GoConformance, tool, log)
		var early float64
		for made := range calls {
			if c.ask(b, record.CallTool, `{"name":"`+tool+`"}`); made == calls/10 {
				early = peakMiB(b, c.command.Process.Pid)
			}
		}
		late := peakMiB(b, c.command.Process.Pid)
		total := record.JSON(testenv.Run(b, "stats", "--json", log).Stdout).Get("total")
		if late > early+4 || total.Get("calls") != "100000" || total.Get("unanswered") != "0" {
			b.Fatalf("%.1f MiB, then %.1f MiB; the log has %s", early, late, total)
		}
		b.ReportMetric(early, "MiB-at-10k")
		b.ReportMetric(late, "MiB-at-100k")
	}
}

func peakMiB(b *testing.B, pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, found := strings.Cut(string(status), "VmHWM:")
	if !found {
		b.Skip("memory is read from Linux's /proc")
	}
	kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return kib / 1024
}
