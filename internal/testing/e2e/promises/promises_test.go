//go:build linux

package promises

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
	"github.com/mcpwitness/mcpwitness/report"
)

// attempts lists the kernel's counts of the packets that were sent in this network
// namespace, and of those that had no route.
func attempts(t *testing.T) string {
	four, err := os.ReadFile("/proc/net/snmp")
	must.Do(t, err)
	six, _ := os.ReadFile("/proc/net/snmp6") // a kernel may lack IPv6
	lines := strings.Split(string(four), "\n")
	names, counts := strings.Fields(lines[0]), strings.Fields(lines[1])
	return fmt.Sprint(counts[slices.Index(names, "OutRequests")], " ", counts[slices.Index(names, "OutNoRoutes")],
		regexp.MustCompile(`Ip6Out(Requests|NoRoutes)\s+\d+`).FindAllString(string(six), -1))
}

// The server's catalog and results hold a $ref, an icon and a link, so this also
// shows that none is followed.
func TestNoCommandConnectsUnasked(t *testing.T) {
	t.Parallel()
	testenv.Binary(t)
	testenv.Build(t, "./internal/testing/e2e/promises/leakyserver")
	if !testenv.Isolate(t) {
		return
	}
	before := attempts(t)
	perform(t, func(played scene) {
		after := attempts(t)
		switch asked := strings.Contains(played.line, "$ORIGIN") || strings.HasPrefix(played.line, "eval") && !strings.Contains(played.line, "--validate"); {
		case !asked && after != before:
			t.Errorf("%s used the network: the counts went from %s to %s", played.line, before, after)
		case strings.HasPrefix(played.line, "login") && after == before:
			t.Errorf("%s was not seen to use the network, so the counts show nothing", played.line)
		}
		before = attempts(t)
	})
}

// starters are the commands that can start a server, up to their flags. Each is
// followed by flags and then its target.
var starters = []struct{ command, target string }{
	{"audit", "--env DIARY -- $SERVER"},
	{"audit", "--config client.json --server notes"},
	{"lock", "--env DIARY -- $SERVER"},
	{"tokens", "--env DIARY -- $SERVER"},
	{"scan --connect", "client.json"},
	{"finding reproduce evidence F1", "--env DIARY -- $SERVER"},
	{"proxy", "-- $SERVER"},
	{"probe", "races.yaml"},
	{"eval", "suite.yaml"},
	{"probe --init", "--env DIARY -- $SERVER"},
}

func runsForReal(command string) bool {
	return slices.Contains([]string{"proxy", "probe", "eval"}, strings.Fields(command)[0])
}

// diaryOf runs a line with no program on PATH, and returns what a server that ran
// on this machine noted.
func diaryOf(t *testing.T, line string) (testenv.Outcome, []string) {
	s := newStage(t, sceneOf(t, "finding reproduce").before)
	s.write("work/client.json", s.expand(`{"mcpServers":{"notes":{"command":"$SERVER","env":{"DIARY":"`+s.path("diary")+`"}}}}`))
	for _, name := range []string{"races.yaml", "suite.yaml"} {
		s.write("work/"+name, strings.Replace(s.expand(props[name]), "${TMP}", s.root, 1))
	}
	command := s.command(line)
	command.Env = append(command.Env, "PATH="+s.path("tmp"), "DIARY="+s.path("diary"))
	outcome := testenv.Finish(t, command)
	return outcome, strings.Fields(s.read()["diary"])
}

func TestNoCommandRunsAServerUnconfinedUnasked(t *testing.T) {
	t.Parallel()
	for _, starter := range starters {
		line := func(flags string) string { return starter.command + " " + flags + " " + starter.target }
		confine := ""
		if runsForReal(starter.command) {
			confine = "--sandbox"
		}
		outcome, diary := diaryOf(t, line(confine+" --sandbox-launcher bubblewrap"))
		if wantRefusal(t, outcome, "not installed"); len(diary) > 0 {
			t.Errorf("%s: the server ran", line(confine))
		}
		outcome, diary = diaryOf(t, line("--sandbox=auto --sandbox-launcher bubblewrap"))
		if len(diary) == 0 || !strings.Contains(outcome.Stdout+outcome.Stderr, "not installed") {
			t.Errorf("%s: want the server run and the reason told; got %v\n%s%s", line("--sandbox=auto"), diary, outcome.Stdout, outcome.Stderr)
		}
	}
}

func TestNoCommandShowsOrStoresASecret(t *testing.T) {
	forms := []string{secret[:20], url.QueryEscape(secret), hex.EncodeToString([]byte(secret[:10])), base64.StdEncoding.EncodeToString([]byte(secret[:15]))}
	eachScene(t, func(t *testing.T, played scene) {
		places := disk{"stderr": played.Stderr}
		if !played.speaksMCP() {
			places["stdout"] = played.Stdout
		}
		for path, text := range played.after {
			if text != played.before[path] && !strings.Contains(path, "/logins/") {
				places[path] = text
			}
		}
		for place, text := range places {
			if slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) }) {
				t.Errorf("%s holds the secret", place)
			}
		}
	})
	for _, name := range []string{"record.json", "notes.lock", "capture.jsonl"} {
		if !strings.Contains(sceneOf(t, "ledger init").after["work/"+name], "[redacted:forwarded:SERVICE_TOKEN") {
			t.Errorf("%s does not show where the secret went", name)
		}
	}
}

func TestNoCommandRepeatsASecretInAnAddress(t *testing.T) {
	t.Parallel()
	token := strings.ToLower(secret[:20]) + "7Q"
	s := newStage(t, sceneOf(t, "finding search").before)
	for _, address := range []string{"$ORIGIN/mcp?access_token=" + token, "http://user:" + token + "@127.0.0.1:" + fmt.Sprint(testenv.FreePort(t))} {
		s.write("work/client.json", s.expand(`{"mcpServers":{"notes":{"url":"`+address+`"}}}`))
		for _, line := range []string{
			"audit --record r.json --ledger evidence --url URL", "lock --url URL", "tokens --url URL", "proxy --log c.jsonl --url URL", "scan --connect --real-secrets client.json",
			"login --no-browser URL", "logout URL", "ledger checkpoint evidence --tsa URL", "ledger checkpoint evidence --anchor URL",
			"finding search evidence F1 --repo a/b --api URL", "audit URL", "audit --file URL",
		} {
			outcome := s.run(strings.Replace(line, "URL", address, 1))
			if shown := outcome.Stdout + outcome.Stderr; strings.Contains(shown, token) {
				t.Errorf("%s: %s", line, shown)
			}
		}
	}
	for path, text := range s.read() {
		if path != "work/client.json" && strings.Contains(text, token) {
			t.Errorf("%s holds the secret", path)
		}
	}
}

func TestNoCommandRepeatsASecretInAnArgument(t *testing.T) {
	t.Parallel()
	token := strings.ToLower(secret[:20]) + "7Q"
	for _, starter := range starters {
		t.Run(starter.command, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, sceneOf(t, "finding reproduce").before)
			inputs := disk{"work/client.json": s.expand(`{"mcpServers":{"notes":{"command":"$SERVER","args":["--api-key","` + token + `"]}}}`)}
			for _, name := range []string{"races.yaml", "suite.yaml"} {
				inputs["work/"+name] = s.expand(strings.Replace(props[name], "'$SERVER'", "'$SERVER', --api-key, "+token, 1))
			}
			for path, text := range inputs {
				s.write(path, text)
			}
			keeps := map[string]string{"audit": "--record r.json --ledger evidence", "probe": "--record r.json --ledger evidence", "eval": "--ledger evidence", "proxy": "--log c.jsonl"}
			keeps["finding reproduce evidence F1"] = "--env SERVICE_TOKEN" // the server's name repeats it, and must be as before
			command := s.command(starter.command + " " + keeps[starter.command] + " " + strings.Replace(starter.target, "$SERVER", "$SERVER --api-key "+token, 1))
			command.Env = append(command.Env, "DIARY=diary")
			outcome, places := testenv.Finish(t, command), s.read()
			if places["stdout"], places["stderr"] = outcome.Stdout, outcome.Stderr; outcome.Status == 1 {
				t.Errorf("it did not run: %s", outcome.Stderr)
			}
			for place, text := range places {
				if inputs[place] == "" && strings.Contains(text, token) {
					t.Errorf("%s holds the secret", place)
				}
			}
		})
	}
}

func TestNoCommandWritesThroughAServerUnasked(t *testing.T) {
	t.Parallel()
	for _, starter := range starters {
		if runsForReal(starter.command) {
			continue // the calls are the user's own
		}
		for flags, want := range map[string][]string{
			"":                    {"read_note"},
			"--env SERVICE_TOKEN": nil,
			"--probe all":         {"add_note", "delete_note", "read_note"},
		} {
			switch {
			case starter.command == "tokens" && flags == "":
				want = nil
			case starter.command == "tokens", starter.command == "scan --connect" && want == nil:
				continue // the one has no --probe, and the other gives an entry only what it names
			}
			line := starter.command + " --no-sandbox " + flags + " " + starter.target
			_, diary := diaryOf(t, line)
			called := slices.Compact(slices.Sorted(slices.Values(diary)))
			called = slices.DeleteFunc(called, func(word string) bool { return !strings.HasSuffix(word, "_note") })
			if len(diary) == 0 || !slices.Equal(called, want) {
				t.Errorf("%s: the server noted %v; want calls to %v", line, diary, want)
			}
		}
	}
}

func TestEscapesAreProbedOnlyInTheSandbox(t *testing.T) {
	t.Parallel()
	s := newStage(t, nil)
	for flag, want := range map[string]bool{"--sandbox": true, "--no-sandbox": false} {
		if probed := s.run("audit --json --probe all " + flag + " -- $SERVER").Report(t).Calls.Probed; probed > 0 != want {
			t.Errorf("%s: %d arguments were probed", flag, probed)
		}
	}
}

func TestNoCommandLetsAServersTextAct(t *testing.T) {
	acts := regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x{9b}\x{202e}]|(?m)^\s*::error|##\[error`)
	evidence := regexp.MustCompile(`evidence|record|capture|clean|mcpwitness-runs/.*\.json|/osv/`)
	eachScene(t, func(t *testing.T, played scene) {
		places := disk{"stderr": played.Stderr}
		if !played.speaksMCP() {
			places["stdout"] = played.Stdout
		}
		for path, text := range played.after {
			// Evidence holds a server's JSON as it was sent, and the copy of OSV is binary.
			if text != played.before[path] && !evidence.MatchString(path) {
				places[path] = text
			}
		}
		for place, text := range places {
			markup := filepath.Ext(place) == ".html" || filepath.Ext(place) == ".xml"
			if found := acts.FindString(text); found != "" || markup && strings.Contains(text, "<script>forged") {
				t.Errorf("%s holds live text: %q", place, found)
			}
		}
	})
}

func TestEveryFormatSaysWhatDidNotRun(t *testing.T) {
	t.Parallel()
	s := newStage(t, disk{"work/tools.json": catalog})
	coverage := s.run("audit --file tools.json --json").Report(t).Coverage
	index := slices.IndexFunc(coverage, func(entry report.Coverage) bool { return entry.Family == "behavior" })
	if index < 0 || coverage[index].Status != report.Skipped || coverage[index].Reason == "" {
		t.Fatalf("a saved catalog has the coverage %+v", coverage)
	}
	letters := func(text string) string { return regexp.MustCompile(`[^a-z]`).ReplaceAllString(text, "") }
	for _, format := range []string{"text", "sarif", "junit", "markdown", "html"} {
		for _, line := range []string{"audit --file tools.json", "scan tools.json"} {
			if text := s.run(line + " --format " + format).Stdout; !strings.Contains(text, "behavior") || line[0] == 'a' && !strings.Contains(letters(text), letters(coverage[index].Reason)) {
				t.Errorf("%s --format %s does not say that behavior was skipped, and why", line, format)
			}
		}
	}
}

func TestNoCommandPassesOnNothing(t *testing.T) {
	eachInput(t, func(t *testing.T, played scene, s stage, path string) {
		if strings.HasPrefix(played.line, "ledger add") || strings.HasPrefix(played.line, "ledger report") || strings.HasSuffix(path, "answers.yaml") {
			return // an empty file is as good as any
		}
		must.Do(t, os.WriteFile(path, nil, 0o600))
		wantRefusal(t, s.run(played.line), "mcpwitness: ")
	})
}

func TestNoCommandLeavesAnythingBehind(t *testing.T) {
	eachScene(t, func(t *testing.T, played scene) { wantNothingLeft(t, played.after) })
}

func TestSecurityPolicyNamesRealTests(t *testing.T) {
	t.Parallel()
	root := testenv.Root(t)
	var sources strings.Builder
	must.Do(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		sources.Write(text)
		return err
	}))
	policy, err := os.ReadFile(filepath.Join(root, "SECURITY.md"))
	must.Do(t, err)
	for promise := 1; promise <= 8; promise++ {
		row := regexp.MustCompile(fmt.Sprintf(`(?m)^\| %d\. .*`, promise)).Find(policy)
		names := regexp.MustCompile(`Test\w+`).FindAllString(string(row), -1)
		if len(names) == 0 {
			t.Errorf("promise %d has no test", promise)
		}
		for _, name := range names {
			if !strings.Contains(sources.String(), "\nfunc "+name+"(") {
				t.Errorf("promise %d: there is no %s", promise, name)
			}
		}
	}
}
