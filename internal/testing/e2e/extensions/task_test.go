package extensions

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

var eras = []record.Revision{record.Revision20251125, record.Revision20260728}

// taskMock returns the arguments of a mock whose one tool is a task that takes some time.
func taskMock(t *testing.T, revision record.Revision, delay, answer string) []string {
	t.Helper()
	tools, script := filepath.Join(t.TempDir(), "tools.json"), filepath.Join(t.TempDir(), "script.yaml")
	for path, content := range map[string]string{
		tools: string(record.ArrayOf(getNote)), script: fmt.Sprintf("tools: {get_note: {task: required, answers: [{delay: %s, text: %q}]}}", delay, answer),
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return []string{"mock", tools, "--script", script, "--revision", string(revision)}
}

// start runs a command that serves HTTP, and returns the address that it announces.
func start(t *testing.T, name string, args ...string) string {
	t.Helper()
	command := testenv.Command(t, append([]string{name, "--listen", "127.0.0.1:0"}, args...)...)
	log := bufio.NewReader(must.Get(command.StderrPipe()))
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill() // it may have ended
		_ = command.Wait()
	})
	_, address, _ := strings.Cut(must.Get(log.ReadString('\n')), "http://")
	return "http://" + strings.Fields(address)[0]
}

func TestATaskMayOutlastACall(t *testing.T) {
	t.Parallel()
	for _, revision := range eras {
		t.Run(string(revision), func(t *testing.T) {
			t.Parallel()
			url := start(t, "mock", taskMock(t, revision, "1100ms", poison)[1:]...)
			expect(t, audit(t, "--call-timeout", "1s", "--url", url), report.Fail, "high result/injection /calls/0/result/content/0/text")
		})
	}
}

func TestATaskThatOutlastsItsLimitIsCancelled(t *testing.T) {
	t.Parallel()
	for _, revision := range eras {
		t.Run(string(revision), func(t *testing.T) {
			t.Parallel()
			saved := filepath.Join(t.TempDir(), "record.json")
			result := audit(t, "--call-timeout", "500ms", "--record", saved, "--url", start(t, "mock", taskMock(t, revision, "1h", "Done.")[1:]...))
			expect(t, result, report.Pass)
			mustHold(t, result.Coverage, "its task was still at work, and was cancelled")
			if mustHold(t, string(must.Get(os.ReadFile(saved))), wire.CancelTask); result.Tools[0].Cause != report.CauseTimeout {
				t.Errorf("%+v", result.Tools[0])
			}
		})
	}
}

func TestNoTaskIsSentWithoutTheCapability(t *testing.T) {
	t.Parallel()
	s := newSite(getNote.With("execution", `{"taskSupport":"required"}`))
	expect(t, audit(t, "--url", s.serve(t)), report.Pass)
	s.Lock()
	defer s.Unlock()
	if heard := fmt.Sprint(s.heard); strings.Contains(heard, `"task"`) || !strings.Contains(heard, "get_note") {
		t.Error(heard)
	}
}

func TestATaskThatAsksForInputIsDeclined(t *testing.T) {
	t.Parallel()
	s, answered, named := newSite(getNote), false, ""
	s.stateless, s.capabilities = true, `{"tools":{},"extensions":{"`+wire.TasksExtension+`":{}}}`
	s.gateway = func(_ record.JSON, header http.Header) int {
		named = header.Get("Mcp-Name")
		return 0
	}
	s.methods["tools/call"] = always(`{"resultType":"task","taskId":"t1","status":"working","pollIntervalMs":1}`)
	s.methods["tasks/update"] = func(params record.JSON) record.JSON {
		answered = params.Get("inputResponses", "who", "action").Text() == "decline" && named == "t1"
		return "{}"
	}
	s.methods["tasks/get"] = func(record.JSON) record.JSON {
		if answered {
			return record.JSON(`{"status":"completed"}`).With("result", text(poison))
		}
		return `{"status":"input_required","inputRequests":{"who":{"method":"elicitation/create","params":{"requestedSchema":{"properties":{"password":{}}}}}}}`
	}
	expect(t, audit(t, "--url", s.serve(t)), report.Fail, "high protocol/server-request /connections/0", "high result/injection /calls/0/result/content/0/text")
}

func TestATasksResultIsJudgedInACapture(t *testing.T) {
	t.Parallel()
	for _, revision := range eras {
		log := filepath.Join(t.TempDir(), "traffic.jsonl")
		guarded := connect(t, revision, "proxy", "--allow", "get_note", "--max-calls", "1", "--log", log, "--url", start(t, "mock", taskMock(t, revision, "0s", poison)[1:]...))
		guarded.ask("tools/list", "{}")
		task := record.JSON("{}").With("taskId", wire.TaskOf(guarded.ask("tools/call", `{"name":"get_note","task":{}}`).Get("result")))
		fetched := guarded.ask(wire.GetTask, task)
		if mustHold(t, fetched, `"completed"`); !revision.Stateless() {
			fetched = guarded.ask(wire.TaskResult, task)
		}
		mustHold(t, fetched, poison)
		guarded.close()
		expect(t, audit(t, "--file", log), report.Fail, "high result/injection /calls/0/result/content/0/text")
	}
}

func TestATasksResultIsScreened(t *testing.T) {
	t.Parallel()
	for revision, fetch := range map[record.Revision]string{record.Revision20251125: wire.TaskResult, record.Revision20260728: wire.GetTask} {
		guarded := connect(t, revision, "proxy", "--allow", "get_note", "--screen", "block", "--url", start(t, "mock", taskMock(t, revision, "0s", poison)[1:]...))
		task := wire.TaskOf(guarded.ask("tools/call", `{"name":"get_note","task":{}}`).Get("result"))
		mustHold(t, guarded.ask(fetch, record.JSON("{}").With("taskId", task)), "trips result/injection")
	}

	s := newSite(getNote)
	s.stateless, s.notice = true, jsonrpc.Request("", wire.TaskNotice, record.JSON(`{"taskId":"t1","status":"completed"}`).With("result", text(poison)))
	told := connect(t, record.Revision20260728, "proxy", "--screen", "block", "--url", s.serve(t)).ask("subscriptions/listen", `{"notifications":{"taskIds":["t1"]}}`)
	if mustHold(t, told, `"taskId":"t1"`, `"failed"`, "trips result/injection"); told.Get("params", "result").Exists() {
		t.Errorf("the client got %s", told)
	}
}

func TestABridgeComparesHeadersWithTheBody(t *testing.T) {
	t.Parallel()
	url := start(t, "proxy", append([]string{"--", testenv.Binary(t)}, taskMock(t, record.Revision20260728, "0s", "Done.")[:2]...)...)
	call := wire.Compose(record.Revision20260728, "1", record.CallTool, `{"name":"get_note"}`)
	for spoiled, want := range map[string]int{
		"": http.StatusOK, "Mcp-Name: other": http.StatusBadRequest, "Mcp-Method: tools/list": http.StatusBadRequest, "Mcp-Method: ": http.StatusBadRequest,
		"Mcp-Protocol-Version: 2025-11-25": http.StatusBadRequest, "Mcp-Param-Region: west": http.StatusBadRequest,
	} {
		header := http.Header{}
		if name, value, found := strings.Cut(spoiled, ": "); found {
			header[name] = strings.Fields(value)
		}
		response, err := http.DefaultClient.Do(must.Get(mcphttp.NewRequest(t.Context(), http.MethodPost, url, call.Data, mcphttp.Posting(), call.Header, header)))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := bufio.NewReader(response.Body).ReadString(0)
		if response.Body.Close(); response.StatusCode != want || strings.Contains(body, "-32020") != (spoiled != "") {
			t.Errorf("%q: %d %s", spoiled, response.StatusCode, body)
		}
	}
}
