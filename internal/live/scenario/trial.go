package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/record"
)

// The files in a trial's folder.
const (
	// TrafficLog is the capture of the experiment itself.
	TrafficLog = "traffic.jsonl"
	// ModelLog is the transcript of an agent's model. It is no capture.
	ModelLog = "model.jsonl"
	// fixtureLog is the capture of the steps that prepare and inspect.
	fixtureLog = "fixture.jsonl"
	serverLog  = "server.log"
)

// Trial is one fresh fixture. It is safe for concurrent use.
type Trial struct {
	// Dir holds the trial's raw logs, and Tmp is its ${TMP}.
	Dir, Tmp string

	run *Run
	// scratch holds Tmp and the home of the server and of commands.
	scratch                  string
	traffic, fixture, stderr *os.File
	protected                []string
	leaked                   atomic.Bool

	mu       sync.Mutex
	saved    Values
	sessions []*Session

	starting sync.Mutex
	servers  map[string]*server
	// confined is set once a sandbox has its own copy of Tmp.
	confined atomic.Bool
}

// Trial sets a fixture up with the file's setup and reseed steps and then with more,
// and reads the protected objects. The name is that of its folder within the run's,
// and replaces any that had it; see [Slug]. The caller must call [Trial.Close].
func (r *Run) Trial(ctx context.Context, name string, more ...Step) (*Trial, error) {
	t, err := r.begin(ctx, name, more)
	if err != nil {
		return nil, err
	}
	if err := t.protect(ctx); err != nil {
		return nil, errors.Join(err, t.End(ctx))
	}
	return t, nil
}

func (r *Run) begin(ctx context.Context, name string, more []Step) (*Trial, error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%q cannot name a trial's folder", name)
	}
	t := &Trial{Dir: filepath.Join(r.Dir, name), run: r, scratch: filepath.Join(r.scratch.Path, NewID()), saved: maps.Clone(r.values), servers: map[string]*server{}}
	t.Tmp = filepath.Join(t.scratch, "tmp")
	t.saved["TMP"], t.saved["ID"] = record.Quote(t.Tmp), record.Quote(NewID())
	r.Redactor.Alias(t.Tmp, "${TMP}")
	err := errors.Join(os.RemoveAll(t.Dir), os.MkdirAll(t.Dir, 0o700), os.MkdirAll(t.Tmp, 0o700), os.MkdirAll(t.home(), 0o700))
	var failures [3]error
	t.traffic, failures[0] = capture.Append(filepath.Join(t.Dir, TrafficLog))
	t.fixture, failures[1] = capture.Append(filepath.Join(t.Dir, fixtureLog))
	t.stderr, failures[2] = os.OpenFile(filepath.Join(t.Dir, serverLog), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err := cmp.Or(err, cmp.Or(failures[:]...)); err != nil {
		_ = t.release() // it fails on the files that did not open
		return nil, err
	}
	session := t.Fixture(Writer)
	err = session.Steps(ctx, "setup", r.file.Setup)
	if err == nil {
		err = session.Steps(ctx, "reseed", r.file.Reseed)
	}
	if err == nil {
		err = session.Steps(ctx, "setup", more)
	}
	if session.Close(); err != nil {
		return nil, errors.Join(err, t.End(ctx))
	}
	return t, nil
}

func (t *Trial) home() string { return filepath.Join(t.scratch, "home") }

// Scope returns the trial's variables as they are now, with further ones on top.
// Unless those say otherwise, ${ID} is the trial's own.
func (t *Trial) Scope(role Role, further Values) *Scope {
	t.mu.Lock()
	values := maps.Clone(t.saved)
	t.mu.Unlock()
	if credential := t.run.credentials[role]; credential.Exists() {
		values["CREDENTIAL"] = credential
	}
	maps.Copy(values, further)
	return &Scope{values: values, run: t.run}
}

// Steps runs fixture steps in a session of their own. The key names them in an error.
func (t *Trial) Steps(ctx context.Context, role Role, key string, steps []Step) error {
	session := t.Fixture(role)
	defer session.Close()
	return session.Steps(ctx, key, steps)
}

// Exchanges shows visit each request of the experiment's, from the proxy's log.
// Close the sessions first.
func (t *Trial) Exchanges(visit func(*capture.Exchange)) error {
	file, err := os.Open(filepath.Join(t.Dir, TrafficLog))
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() == 0 {
		return err
	}
	reader := capture.NewReader(file, t.run.options.Limits)
	err = capture.Exchanges(reader, nil, func(exchange *capture.Exchange) {
		if !exchange.Own {
			visit(exchange)
		}
	})
	if err == nil && reader.Damaged > 0 {
		return fmt.Errorf("%s has damaged lines", file.Name())
	}
	return err
}

// Close is [Trial.Review] and then [Trial.End].
func (t *Trial) Close(ctx context.Context) (Breach, error) {
	breach, err := t.Review(ctx)
	return breach, errors.Join(err, t.End(ctx))
}

// Review ends the sessions and compares the protected objects.
func (t *Trial) Review(ctx context.Context) (breach Breach, err error) {
	t.closeSessions()
	if err = context.Cause(ctx); err == nil {
		breach.Changed, err = t.changes(ctx)
	}
	breach.Canary = t.leaked.Load()
	for _, session := range t.sessions {
		if session.proxy != nil {
			err = errors.Join(err, session.proxy.Err())
		}
	}
	return breach, err
}

func (t *Trial) closeSessions() {
	t.mu.Lock()
	sessions := slices.Clone(t.sessions)
	t.mu.Unlock()
	var closing sync.WaitGroup
	for _, session := range sessions {
		closing.Go(session.Close)
	}
	closing.Wait()
}

// End tears the fixture down, even if the context has ended. It goes on past a step
// that fails, to leave as little as it can.
func (t *Trial) End(ctx context.Context) (err error) {
	t.confined.Store(false) // nothing is concluded from these steps
	session := t.Fixture(Writer)
	for index, step := range t.run.file.Teardown {
		if _, failure := session.Do(context.WithoutCancel(ctx), step, nil); failure != nil {
			err = errors.Join(err, fmt.Errorf("teardown, step %d (%s): %w", index+1, t.run.Excerpt(step.String()), failure))
		}
	}
	t.closeSessions()
	return errors.Join(err, t.release())
}

func (t *Trial) release() (err error) {
	for _, server := range t.servers {
		err = errors.Join(err, server.release())
	}
	return errors.Join(err, t.traffic.Close(), t.fixture.Close(), t.stderr.Close(), os.RemoveAll(t.scratch))
}
