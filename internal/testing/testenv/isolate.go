package testenv

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const isolatedVariable = "MCPWITNESS_TEST_ISOLATED"

func isolated() bool { return os.Getenv(isolatedVariable) != "" }

// Isolate runs the calling test again in a network namespace that holds only
// loopback. It returns true there, and false in the first run, which takes over
// the second's result:
//
//	server := testenv.Memory.Command(t) // whatever needs the network
//	if !testenv.Isolate(t) {
//		return
//	}
func Isolate(t *testing.T) bool {
	t.Helper()
	skipIfShort(t)
	if arrived(t) {
		return true
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	var out bytes.Buffer
	again := startAgain(t, &out, "-test.run="+pattern, "-test.v")
	switch err := again.Wait(); {
	case err != nil:
		t.Errorf("%v\n%s", err, &out)
	case strings.Contains(out.String(), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", &out)
	case !strings.Contains(out.String(), "--- PASS: "+t.Name()+" "):
		t.Errorf("the test did not run in the namespace:\n%s", &out)
	default:
		t.Logf("%s", &out)
	}
	return false
}

// IsolateBenchmark is [Isolate] for a top-level benchmark. The
// second run prints the results.
func IsolateBenchmark(b *testing.B) bool {
	b.Helper()
	if arrived(b) {
		return true
	}
	only := "^" + b.Name() + "$"
	if _, parts, found := strings.Cut(flag.Lookup("test.bench").Value.String(), "/"); found {
		only += "/" + parts
	}
	if err := startAgain(b, os.Stdout, append(slices.Clone(os.Args[1:]), "-test.run=^$", "-test.bench="+only)...).Wait(); err != nil {
		b.Fatal(err)
	}
	b.SkipNow()
	return false
}

// arrived reports whether this is the second run, and if so raises its loopback.
func arrived(t testing.TB) bool {
	t.Helper()
	if !isolated() {
		return false
	}
	if err := raiseLoopback(); err != nil {
		Missing(t, "cannot bring up loopback in a new network namespace: %v", err)
	}
	return true
}

func startAgain(t testing.TB, out io.Writer, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	again := exec.CommandContext(t.Context(), self, args...)
	again.Dir, again.Env = startDir, append(slices.Clip(startEnv), isolatedVariable+"=1")
	again.Stdout, again.Stderr, again.WaitDelay = out, out, 5*time.Second
	if err := startInNamespace(again); err != nil {
		Missing(t, "cannot make a network namespace: %v", err)
	}
	return again
}

// FreePort returns a loopback TCP port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// Serve starts a server with a new home and only the given variables, waits
// until it listens on the port, and ends it with the test.
func Serve(t testing.TB, port int, command []string, env ...string) {
	t.Helper()
	server := exec.Command(command[0], command[1:]...)
	server.Dir = t.TempDir()
	server.Env = append([]string{"HOME=" + server.Dir}, env...)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- server.Wait(); close(exited) }()
	t.Cleanup(func() {
		_ = server.Process.Kill() // it may have exited already
		<-exited
	})
	for giveUp := time.After(2 * time.Minute); ; {
		if conn, err := net.Dial("tcp", fmt.Sprintf("localhost:%d", port)); err == nil {
			conn.Close()
			return
		}
		select {
		case err := <-exited:
			t.Fatalf("%v exited before it listened: %v", command, err)
		case <-giveUp:
			t.Fatalf("%v never listened on port %d", command, port)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
