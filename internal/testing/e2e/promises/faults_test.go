//go:build linux

package promises

import (
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv"
	"github.com/mcpwitness/mcpwitness/internal/testing/testenv/must"
)

// start runs a command with its own stdout. The function that it returns waits for the end.
func start(t *testing.T, command *exec.Cmd, stdout *os.File) func() testenv.Outcome {
	var stderr strings.Builder
	command.Stdout, command.Stderr = stdout, &stderr
	must.Do(t, command.Start())
	return func() testenv.Outcome {
		_ = command.Wait() // the status tells
		return testenv.Outcome{Status: command.ProcessState.ExitCode(), Stderr: stderr.String(), State: command.ProcessState}
	}
}

func pipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	must.Do(t, err)
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return reader, writer
}

func TestLostOutputIsAFailure(t *testing.T) {
	eachScene(t, func(t *testing.T, played scene) {
		if played.Stdout == "" {
			return
		}
		full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		must.Do(t, err)
		defer full.Close()
		s := newStage(t, played.before)
		wantRefusal(t, start(t, s.command(played.line), full)(), "no space left")
		wantNothingLeft(t, s.read())

		reader, closed := pipe(t)
		reader.Close()
		s = newStage(t, played.before)
		// A client that hangs up has only left.
		if outcome := start(t, s.command(played.line), closed)(); !played.speaksMCP() || outcome.Status != 0 {
			wantRefusal(t, outcome, "broken pipe")
		}
		wantNothingLeft(t, s.read())
	})
}

func TestAnchorThatCannotGiveItsKeyStops(t *testing.T) {
	t.Parallel()
	reader, closed := pipe(t)
	reader.Close()
	wantRefusal(t, start(t, newStage(t, nil).command("ledger anchor --listen 0"), closed)(), "broken pipe")
}

func TestOutputToADescriptorKeepsWhatIsThere(t *testing.T) {
	t.Parallel()
	s := newStage(t, disk{"work/log": "earlier\n"})
	log, err := os.OpenFile(s.path("work/log"), os.O_WRONLY|os.O_APPEND, 0)
	must.Do(t, err)
	defer log.Close()
	start(t, s.command("explain desc/steering -o /dev/stdout"), log)()
	if text := s.read()["work/log"]; !strings.HasPrefix(text, "earlier\n") || !strings.Contains(text, "desc/steering") {
		t.Errorf("the log holds %q", text)
	}
}

// onBadDisk runs a command with a copy of its stage on a small disk, which $2
// spoils, and then brings the files back.
const onBadDisk = `root=$1 spoil=$2; shift 2
exec 3<"$root" && mount -t tmpfs -o size=8m tmpfs "$root" && cp -a /proc/self/fd/3/. "$root" && cd "$root/work" || exit 99
eval "$spoil" 2>/dev/null
"$@" 3<&-
status=$?
rm -rf /proc/self/fd/3/* && cp -a "$root/home" "$root/tmp" "$root/work" /proc/self/fd/3/ && exit $status || exit 99`

func TestABadDiskLosesNothing(t *testing.T) {
	unshare := testenv.Program(t, "unshare")
	if out, err := exec.Command(unshare, "--map-root-user", "--mount", "true").CombinedOutput(); err != nil {
		testenv.Missing(t, "cannot make a mount namespace: %s", out)
	}
	eachScene(t, func(t *testing.T, played scene) {
		for cause, spoil := range map[string]string{
			"no space left":         `cat /dev/zero >"$root/filler"`,
			"read-only file system": `mount -o remount,bind,ro "$root"`,
		} {
			s := newStage(t, played.before)
			outcome := s.run(played.line, unshare, "--map-root-user", "--mount", "sh", "-c", onBadDisk, "sh", s.root, spoil)
			left := s.read()
			wantNothingLeft(t, left)
			if outcome.Status == played.Status {
				for path, text := range played.after {
					if text != played.before[path] && left[path] == played.before[path] {
						t.Errorf("%s: status %d, yet %s was not written", cause, outcome.Status, path)
					}
				}
				continue
			}
			if strings.HasPrefix(played.line, "bench") {
				outcome.Stderr += outcome.Stdout // its report gives each case's error
			}
			wantRefusal(t, outcome, cause)
			for path, text := range played.before {
				if !strings.HasPrefix(left[path], text) {
					t.Errorf("%s: %s was damaged", cause, path)
				}
			}
			if again := s.run(played.line); again.Status != played.Status {
				t.Errorf("%s: with the disk fixed, status %d: %s", cause, again.Status, again.Stderr)
			}
		}
	})
}

func TestAFolderThatIsNotTheUsersIsNamed(t *testing.T) {
	// The files are this user's own, less the right to write that root would keep.
	asUser := []string{testenv.Program(t, "unshare"), "--map-user=1000", "--map-group=1000"}
	if out, err := exec.Command(asUser[0], append(asUser[1:], "true")...).CombinedOutput(); err != nil {
		testenv.Missing(t, "cannot make a user namespace: %s", out)
	}
	eachScene(t, func(t *testing.T, played scene) {
		if maps.Equal(played.before, played.after) {
			return
		}
		s := newStage(t, played.before)
		chmod := func(mode string) { must.Do(t, exec.Command("chmod", "-R", mode, s.path("home"), s.path("work")).Run()) }
		chmod("a-w")
		defer chmod("u+w")
		wantRefusal(t, s.run(played.line, asUser...), "permission denied")
		wantNothingLeft(t, s.read())
	})
}

func wantNothingLeft(t *testing.T, left disk) {
	t.Helper()
	for path := range left {
		if strings.Contains(path, "/.mcpwitness-") || strings.HasPrefix(path, "tmp/") && path != "tmp/" {
			t.Errorf("%s was left behind", path)
		}
	}
}

// eachInput runs a check once for each file that a scene reads, on a stage that lacks that file.
func eachInput(t *testing.T, check func(t *testing.T, played scene, s stage, path string)) {
	eachScene(t, func(t *testing.T, played scene) {
		for _, name := range played.inputs() {
			s := newStage(t, played.before)
			must.Do(t, os.Remove(s.path("work/"+name)))
			t.Run(name, func(t *testing.T) { check(t, played, s, s.path("work/"+name)) })
		}
	})
}

// interruptWhen sends Ctrl-C once the command is stuck, and requires that it is enough.
func interruptWhen(t *testing.T, command *exec.Cmd, stdout *os.File, stuck func() bool) {
	wait, ended := start(t, command, stdout), make(chan testenv.Outcome)
	go func() { ended <- wait() }()
	for !stuck() {
		select {
		case outcome := <-ended: // it wants an ordinary file
			wantRefusal(t, outcome, "mcpwitness: ")
			return
		case <-time.After(5 * time.Millisecond):
		}
	}
	_ = command.Process.Signal(os.Interrupt) // it may have ended since
	wantRefusal(t, <-ended, "mcpwitness: ")
}

func TestCtrlCEndsAWaitForInput(t *testing.T) {
	eachInput(t, func(t *testing.T, played scene, s stage, path string) {
		must.Do(t, syscall.Mkfifo(path, 0o600))
		_, stdout := pipe(t)
		interruptWhen(t, s.command(played.line), stdout, func() bool {
			writer, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0) // this fails until there is a reader
			if err == nil {
				t.Cleanup(func() { writer.Close() })
			}
			return err == nil
		})
		wantNothingLeft(t, s.read())
	})
}

func TestCtrlCEndsAWaitForAReader(t *testing.T) {
	t.Parallel()
	reader, stdout := pipe(t)
	_, err := unix.FcntlInt(stdout.Fd(), unix.F_SETPIPE_SZ, 1)
	must.Do(t, err)
	interruptWhen(t, newStage(t, nil).command("rules --json"), stdout, func() bool {
		waiting, _ := unix.IoctlGetInt(int(reader.Fd()), unix.TIOCINQ)
		return waiting > 0
	})
}

func TestCtrlCEndsAWaitForAServer(t *testing.T) {
	eachScene(t, func(t *testing.T, played scene) {
		if !regexp.MustCompile(`\$SERVER|--connect|--config|^probe|^eval`).MatchString(played.line) {
			return
		}
		s := newStage(t, played.before)
		_, stdout := pipe(t)
		// The length of its sleep tells this server from any other process.
		length := strconv.Itoa(1e8 + rand.IntN(1e8))
		must.Do(t, os.WriteFile(s.path("work/mute"), []byte("#!/bin/sh\nexec sleep "+length+"\n"), 0o755))
		for _, name := range played.inputs() {
			s.write("work/"+name, strings.ReplaceAll(played.before["work/"+name], s.expand("$SERVER"), s.path("work/mute")))
		}
		if pinned, err := lock.Read(s.path("work/notes.lock"), limit.Limits{}); err == nil {
			pinned.Server.Code = nil // or the proxy would not start this server
			must.Do(t, pinned.Save(s.path("work/notes.lock")))
		}
		command := s.command(strings.Replace(played.line, "$SERVER", "./mute", 1))
		command.Stdin, _ = pipe(t)
		wait := start(t, command, stdout)
		for giveUp := time.Now().Add(time.Minute); !isRunning("sleep\x00"+length) && time.Now().Before(giveUp); {
			time.Sleep(10 * time.Millisecond)
		}
		must.Do(t, command.Process.Signal(os.Interrupt))
		if outcome := wait(); !played.speaksMCP() || outcome.Status != 0 {
			wantRefusal(t, outcome, "interrupted")
		}
		if isRunning("sleep\x00" + length) {
			t.Error("the server was left running")
		}
		wantNothingLeft(t, s.read())
	})
}

// isRunning looks for a process with this command line, whatever its program's folder.
func isRunning(words string) bool {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		line, _ := os.ReadFile("/proc/" + process.Name() + "/cmdline")
		if strings.Count(string(line), "\x00") == 2 && strings.HasSuffix(string(line), words+"\x00") {
			return true
		}
	}
	return false
}

// capped runs a command in 512 MiB.
var capped = []string{"sh", "-c", `ulimit -d 524288 && exec "$@"`, "sh"}

// wantLimit requires a refusal. If that names a flag, the command must have it.
func wantLimit(t *testing.T, s stage, line string, causes ...string) {
	t.Helper()
	outcome := s.run(line, capped...)
	wantRefusal(t, outcome, causes...)
	if flag := regexp.MustCompile(`(--[a-z-]+) raises it`).FindStringSubmatch(outcome.Stderr); flag != nil {
		own, _, _ := strings.Cut(line, " -- ")
		if !strings.Contains(s.run(own+" --help").Stdout, flag[1]+" ") {
			t.Errorf("the command has no %s: %s", flag[1], outcome.Stderr)
		}
	}
}

func TestAFileJustPastTheLimitIsRefused(t *testing.T) {
	eachInput(t, func(t *testing.T, played scene, s stage, path string) {
		must.Do(t, os.WriteFile(path, []byte("{"+strings.Repeat(" ", 9000)), 0o600))
		largest := int64(256 << 20)
		if strings.HasPrefix(played.line, "db ") {
			largest = 1 << 30
		}
		must.Do(t, os.Truncate(path, largest+1))
		wantLimit(t, s, played.line, "limit", "not a ledger", "not a capture")
	})
}

func TestAnEndlessInputIsRefused(t *testing.T) {
	t.Parallel()
	s := newStage(t, sceneOf(t, "stats").before)
	must.Do(t, os.Truncate(s.path("work/capture.jsonl"), 1<<30))
	wantLimit(t, s, "stats capture.jsonl", "--max-message")
	wantLimit(t, s, "audit --file /dev/zero", "--max-file")
	s.write("work/values.json", strings.Repeat("0\n", 8<<20))
	wantLimit(t, s, "audit --file values.json", "--max-tools")
}

func TestEndlessNestingIsRefused(t *testing.T) {
	eachInput(t, func(t *testing.T, played scene, s stage, path string) {
		if strings.HasPrefix(played.line, "ledger add") || strings.HasPrefix(played.line, "ledger report") {
			return // they store any file
		}
		must.Do(t, os.WriteFile(path, []byte(`{"tools":`+strings.Repeat("[", 1<<20)+strings.Repeat("]", 1<<20)+"}\n"), 0o600))
		wantLimit(t, s, played.line, "mcpwitness: ")
	})
}

func TestLongYAMLIsRefused(t *testing.T) {
	eachInput(t, func(t *testing.T, played scene, s stage, path string) {
		if strings.HasSuffix(path, ".yaml") {
			must.Do(t, os.WriteFile(path, []byte("tools: ["+strings.Repeat("a,", 1<<20)+"]"), 0o600))
			wantLimit(t, s, played.line, "limit")
		}
	})
}

func TestScanIsNotStoppedByBulkyFiles(t *testing.T) {
	t.Parallel()
	zeros := "[" + strings.Repeat("0,", 4<<20) + "0]"
	s := newStage(t, disk{
		"work/project/mcp.json":  `{"mcpServers":{"notes":{"command":"notes"}}}`,
		"work/project/data.json": zeros,
		"work/bulky.json":        `{"mcpServers":{},"data":` + zeros + "}",
		"work/bulky.toml":        "[mcp_servers]\ndata = " + zeros,
		"work/bulky.yaml":        "mcpServers: " + zeros,
	})
	if outcome := s.run("scan project", capped...); outcome.Status != 0 {
		t.Errorf("status %d:\n%.700s%.700s", outcome.Status, outcome.Stdout, outcome.Stderr)
	}
	outcome := s.run("scan bulky.json bulky.toml bulky.yaml", capped...)
	if outcome.Status != 1 || strings.Count(outcome.Stdout, "the limit of") != 3 {
		t.Errorf("status %d:\n%.700s%.700s", outcome.Status, outcome.Stdout, outcome.Stderr)
	}
}

func TestALongCorpusStillNamesItsBadLine(t *testing.T) {
	t.Parallel()
	var cases strings.Builder
	for id := range 10_000 {
		cases.WriteString(`{"id":"` + strconv.Itoa(id) + `","label":"benign","catalog":` + catalog + "},\n")
	}
	s := newStage(t, disk{"work/cases.json": "[" + cases.String() + `{"id":"last","label":"harmless"}]`})
	wantLimit(t, s, "bench cases.json", "cases.json:10001:")
}

func TestACatalogJustPastALimitIsRefused(t *testing.T) {
	eachInput(t, func(t *testing.T, played scene, s stage, path string) {
		if !strings.HasSuffix(path, "/tools.json") || strings.HasPrefix(played.line, "ledger") {
			return
		}
		for flag, tools := range map[string]string{
			"--max-depth": `{"name":"a","inputSchema":` + strings.Repeat("[", 254) + strings.Repeat("]", 254) + "}",
			"--max-tools": strings.Repeat(`{"name":"a"},`, 20_000) + `{"name":"a"}`,
		} {
			must.Do(t, os.WriteFile(path, []byte(`{"tools":[`+tools+"]}"), 0o600))
			wantLimit(t, s, played.line, flag)
		}
	})
}

func TestAStoredCatalogJustPastTheLimitIsRefused(t *testing.T) {
	eachInput(t, func(t *testing.T, played scene, s stage, path string) {
		format := map[string]string{"notes.lock": "lock", "record.json": "record"}[filepath.Base(path)]
		if format != "" {
			must.Do(t, os.WriteFile(path, []byte(`{"format":"mcpwitness.`+format+`/1","tools":[`+strings.Repeat("{},", 20_000)+"{}]}"), 0o600))
			wantLimit(t, s, played.line, "--max-tools")
		}
	})
}

func TestAFileOfEmptyEntriesIsRefused(t *testing.T) {
	empties := "[" + strings.Repeat("{},", 8<<20) + "{}]"
	eachInput(t, func(t *testing.T, played scene, s stage, path string) {
		members, known := map[string]string{
			"notes.lock":   `"format":"mcpwitness.lock/1","waivers":@`,
			"record.json":  `"format":"mcpwitness.record/1","calls":@`,
			"shard.json":   `"format":"mcpwitness.scan/1","servers":@`,
			"report.json":  `"format":"mcpwitness.report/1","findings":@`,
			"session.json": `"format":"mcpwitness.session/1","exchanges":@`,
			"eval.json":    `"format":"mcpwitness.eval/1","results":@`,
			"tools.json":   `"tools":[{"name":"a","inputSchema":{"anyOf":@}}]`,
		}[filepath.Base(path)]
		if known && !strings.HasPrefix(played.line, "ledger") {
			must.Do(t, os.WriteFile(path, []byte("{"+strings.Replace(members, "@", empties, 1)+"}"), 0o600))
			wantLimit(t, s, played.line, "values")
		}
	})
}

func TestAServerJustPastALimitIsRefused(t *testing.T) {
	t.Parallel()
	for _, starter := range starters {
		flags := " --no-sandbox "
		if runsForReal(starter.command) {
			flags = " "
		}
		// The server lists 4 tools, 7 levels deep, in more than 700 bytes.
		for flag, value := range map[string]string{"--max-tools": "3", "--max-depth": "6", "--max-message": "700"} {
			if starter.command == "proxy" && flag != "--max-message" {
				continue // with no guard it reads no listing
			}
			t.Run(starter.command+" "+flag, func(t *testing.T) {
				t.Parallel()
				outcome, _ := diaryOf(t, starter.command+flags+flag+" "+value+" "+starter.target)
				// The proxy tells its client, and goes on.
				if !strings.Contains(outcome.Stderr+outcome.Stdout, flag) || outcome.Status != 1 && starter.command != "proxy" {
					t.Errorf("status %d:\n%.700s%.700s", outcome.Status, outcome.Stderr, outcome.Stdout)
				}
			})
		}
	}
}
