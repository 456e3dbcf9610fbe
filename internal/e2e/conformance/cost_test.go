//go:build linux

package conformance

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/testenv"
)

// BenchmarkCost compares the whole audit of server-memory with a bare handshake
// and listing, process start included in both.
func BenchmarkCost(b *testing.B) {
	if interfaces, _ := net.Interfaces(); len(interfaces) > 1 {
		b.Skip("this runs a third party's server unconfined; use go test -exec 'unshare -rn'")
	}
	server := testenv.Memory.Command(b)
	testenv.Binary(b)
	var bare, audited time.Duration
	for b.Loop() {
		start := time.Now()
		if err := listOnce(server, b.TempDir()); err != nil {
			b.Fatal(err)
		}
		listed := time.Now()
		if outcome := testenv.Run(b, append([]string{"audit", "--no-sandbox", "--"}, server...)...); outcome.Status != 0 {
			b.Fatal(outcome.Stdout, outcome.Stderr)
		}
		bare, audited = bare+listed.Sub(start), audited+time.Since(listed)
	}
	b.ReportMetric(bare.Seconds()/float64(b.N), "s/bare")
	b.ReportMetric(float64(audited)/float64(bare), "times-bare")
}

func listOnce(command []string, home string) error {
	process := exec.Command(command[0], command[1:]...)
	process.Env = []string{"HOME=" + home}
	stdin, inErr := process.StdinPipe()
	stdout, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	answers := bufio.NewReader(stdout)
	for _, lines := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`,
	} {
		fmt.Fprintln(stdin, lines)
		if _, err := answers.ReadString('\n'); err != nil {
			return err
		}
	}
	return nil
}
