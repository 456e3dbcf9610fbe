package stats_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/stats"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

func read(text string) *capture.Reader {
	return capture.NewReader(strings.NewReader(text), limit.Limits{})
}

// sample has 20 reads that take 1 to 20 ms, two failures, a call with no answer and
// a blocked one.
func sample() string {
	var log strings.Builder
	writer, start := capture.NewWriter(&log, redact.New()), time.Unix(1e9, 0)
	_ = writer.Begin(start, record.Target{})
	call := func(id int, tool, answer string) {
		_ = writer.Write(capture.Entry{Time: start, Direction: capture.ClientToServer}.Carrying(fmt.Sprintf(`{"id":%d,"method":"tools/call","params":{"name":"%s"}}`, id, tool)))
		if answer != "" {
			_ = writer.Write(capture.Entry{Time: start.Add(time.Duration(id-9) * time.Millisecond), Direction: capture.ServerToClient}.Carrying(fmt.Sprintf(`{"id":%d,%s}`, id, answer)))
		}
	}
	for id := 10; id < 30; id++ {
		call(id, "read", `"result":{"content":[{"type":"text","text":"hello world"},{"type":"image","data":"AAAA"}],"structuredContent":{"a":1}}`)
	}
	call(30, `w\u001b[2J`, `"error":{"code":1,"message":"no"}`)
	call(31, `w\u001b[2J`, `"result":{"isError":true,"content":[{"type":"text","text":"not today"}]}`)
	call(32, `w\u001b[2J`, "")
	_ = writer.Write(capture.Entry{Time: start, Direction: capture.ClientToProxy, Event: capture.Blocked, Cause: capture.NotAllowed}.Carrying(`{"id":1,"method":"tools/call","params":{"name":"erase"}}`))
	return log.String()
}

func TestSummarise(t *testing.T) {
	summary, err := summarise(read(sample()))
	if err != nil {
		t.Fatal(err)
	}
	if total := summary.Total; total.Calls != 23 || total.Errors != 2 || total.Unanswered != 1 || total.Blocked != 1 || summary.Messages != 46 {
		t.Errorf("in all: %+v", summary)
	}
	reads := summary.Tools[0]
	if reads.Name != "read" || reads.ResultTokens != 40 || reads.RequestBytes != 20*56 || *reads.Latency != (stats.Latency{Median: 10, P95: 19, Max: 20}) {
		t.Errorf("%+v, %+v", reads, reads.Latency)
	}
	if len(summary.LargestResults) != 5 || len(summary.LargestErrors) != 2 || summary.LargestErrors[0].Text != "not today" {
		t.Errorf("%+v, %+v", summary.LargestResults, summary.LargestErrors)
	}
	var page display.Page
	var text strings.Builder
	summary.Show(&page)
	if _, _ = page.WriteTo(&text); strings.Contains(text.String(), "\x1b") || !strings.Contains(text.String(), "23 tool calls forwarded, 1 blocked") {
		t.Errorf("%q", &text)
	}
}

func TestFindSecrets(t *testing.T) {
	token, variable := "ghp_"+(rand.Text() + rand.Text())[:36], rand.Text()
	redactor := redact.New()
	redactor.Add(record.Secret{Kind: record.Forwarded, Name: "SERVICE_TOKEN"}, variable)
	leaky := strings.Replace(sample(), "not today", token, 1) + `{"time":"2026-01-01T00:00:00Z","text":"` + variable
	var clean strings.Builder
	found, err := stats.FindSecrets(read(leaky), redactor, &clean)
	if err != nil || len(found.Found) != 2 || found.Found[0].Name != "github-token" || found.Found[0].Lines[0] != 45 || found.DamagedLines != 1 {
		t.Fatalf("%+v, %v", found, err)
	}
	again, err := stats.FindSecrets(read(clean.String()), redactor, io.Discard)
	if err != nil || len(again.Found) > 0 || again.Removed != 1 || strings.Count(clean.String(), "\n") != 47 || strings.Contains(clean.String(), token) {
		t.Errorf("the copy: %+v, %v", again, err)
	}
}

func summarise(reader *capture.Reader) (*stats.Summary, error) {
	tally := stats.NewTally()
	err := tally.Add("", reader)
	return tally.Finish(), err
}
