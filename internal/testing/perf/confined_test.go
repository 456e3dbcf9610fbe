//go:build linux

package perf

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/record"
)

// confined compares a bare server with the entry that lock prints for it: the guard, the check of
// its code and the sandbox. The server's package and its dependencies hold 10,000 files.
func (r *rig) confined(b *testing.B) {
	const packages, filesInEach, fileBytes = 100, 100, 6 << 10
	dir := b.TempDir()
	put := func(name, text string) {
		path := filepath.Join(dir, "node_modules", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	needs := record.JSON("{}")
	for index := range packages {
		name := fmt.Sprint("part", index)
		needs = needs.With(name, `"*"`)
		put(name+"/package.json", `{"name":"`+name+`","version":"1.0.0"}`)
		for file := range filesInEach - 1 {
			put(fmt.Sprintf("%s/lib%d/%d.js", name, file/10, file), strings.Repeat("/", fileBytes))
		}
	}
	put("big/package.json", `{"name":"big","version":"1.0.0","dependencies":`+string(needs)+`}`)
	serve, err := os.ReadFile("../e2e/testdata/serve.cjs")
	if err != nil {
		b.Fatal(err)
	}
	put("big/serve.cjs", string(serve))
	put("big/index.js", `require('./serve.cjs')('big', {echo: ['Repeats a message.', ['message'], (given) => given.message]})`)
	for _, test := range []struct {
		name   string
		server []string
	}{
		{"10000-files", []string{r.node, filepath.Join(dir, "node_modules/big/index.js")}},
		{"everything", r.everything},
	} {
		entry := r.entry(b, test.server)
		b.Run(test.name+"-start", func(b *testing.B) { compare(b, floor(test.server), floor(entry)) })
		b.Run(test.name+"-call", func(b *testing.B) {
			compare(b, calling(dial(b, prepare(b, test.server)), "echo", `{"message":"hello"}`), calling(dial(b, prepare(b, entry)), "echo", `{"message":"hello"}`))
		})
	}
}

// entry locks a server, and returns the command that a client would start.
func (r *rig) entry(b *testing.B, server []string) []string {
	printed, err := prepare(b, append(r.ours("lock", "--approve-all", "--probe", "none", "--grant-write", b.TempDir(), "--"), server...)).Output()
	var pasted struct {
		MCPServers map[string]struct{ Args []string }
	}
	if err != nil || json.Unmarshal(printed, &pasted) != nil {
		b.Fatalf("lock: %v\n%s", err, printed)
	}
	for _, entry := range pasted.MCPServers {
		return r.ours(entry.Args...)
	}
	return nil
}

// calling gives the median time of many calls to a tool.
func calling(c *client, tool, values string) work {
	return func(b *testing.B) time.Duration {
		times := make([]time.Duration, 3000) // with fewer, Node is still warming up
		for index := range times {
			times[index] = c.ask(b, record.CallTool, fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, values))
		}
		return median(times)
	}
}
