package db

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpwitness/mcpwitness/internal/base/retry"
	"github.com/mcpwitness/mcpwitness/internal/base/version"
	"github.com/mcpwitness/mcpwitness/internal/mcp/osv"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

const (
	// Beyond these, the whole archive is the quicker way.
	mostChanges     = 3000
	mostChangeBytes = 64 << 20

	tries = 4
	// silence is how long a host may send nothing.
	silence = time.Minute
)

// firstPause doubles with each try.
var firstPause = 500 * time.Millisecond

// mirror is a host laid out as OSV's is.
type mirror struct {
	client *http.Client
	base   *url.URL
}

// newMirror also takes the address of one archive, as a browser gives it.
func newMirror(u *Update, address string, wanted []osv.Ecosystem) (source, []osv.Ecosystem, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
		return nil, nil, errors.New("a mirror's address starts with https:// or http://")
	}
	if folder, name := path.Split(base.Path); name == osv.ArchiveName {
		if wanted, err = choose([]string{path.Base(folder)}); err != nil {
			return nil, nil, fmt.Errorf("an archive's address ends in ECOSYSTEM/%s, with npm, PyPI or Go", osv.ArchiveName)
		}
		base = base.JoinPath("..", "..")
	}
	return &mirror{u.Client, base}, wanted, nil
}

// shown leaves out a password and a signed query.
func (m *mirror) shown(steps ...string) string {
	address := m.base.JoinPath(steps...)
	address.User, address.RawQuery = nil, ""
	return address.String()
}

func (m *mirror) update(ctx context.Context, to *target) (string, error) {
	own := &osv.DB{Dir: to.dir, Progress: to.DB.Progress}
	held := own.Archive(ctx, to.Ecosystem)
	isSound := held != nil && held.Verify() == nil
	own.Close()
	if isSound {
		// A record that is dated ahead must not hide what changes until then.
		since := slices.MinFunc([]time.Time{held.Newest, held.Fetched}, time.Time.Compare)
		changes, err := m.changes(ctx, to, since)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, errTooMany):
		case err != nil:
			return "", err
		case len(changes) == 0:
			return "up to date", held.Confirm()
		default:
			return display.Count(len(changes), "record") + " changed", to.install(ctx, m.shown(to.Name), func(draft *os.File) error { return rewrite(draft, held.Path, changes) })
		}
	}
	return "downloaded", to.install(ctx, m.shown(to.Name, osv.ArchiveName), func(draft *os.File) error {
		return m.get(ctx, to.Name, osv.ArchiveName, func(body io.Reader, size int64) error { return to.receive(draft, body, size) })
	})
}

// change is a line of modified_id.csv, and then its record.
type change struct {
	id   string
	when time.Time
	text []byte
}

func (c change) file() string { return c.id + ".json" }

var errTooMany = errors.New("too many records have changed")

func (m *mirror) changes(ctx context.Context, to *target, since time.Time) (changes []change, err error) {
	const list = "modified_id.csv"
	if err := m.get(ctx, to.Name, list, func(body io.Reader, _ int64) (err error) {
		changes, err = readChanges(body, since)
		return err
	}); err != nil {
		return nil, fmt.Errorf("%s: %w", m.shown(to.Name, list), err)
	}
	fetchers, ctx := errgroup.WithContext(ctx)
	fetchers.SetLimit(8)
	var done, held atomic.Int64
	for index := range changes {
		changed := &changes[index]
		fetchers.Go(func() error {
			if err := m.get(ctx, to.Name, changed.file(), func(body io.Reader, _ int64) (err error) {
				changed.text, err = io.ReadAll(io.LimitReader(body, osv.LargestRecord+1))
				return err
			}); err != nil {
				return fmt.Errorf("%s: %w", m.shown(to.Name, changed.file()), err)
			}
			if held.Add(int64(len(changed.text))) > mostChangeBytes {
				return errTooMany
			}
			to.Progress(fmt.Sprintf("fetching the changes to %s %s", to.Name, display.Bar(done.Add(1), int64(len(changes)))))
			return nil
		})
	}
	return changes, fetchers.Wait()
}

// readChanges reads lines of time,id, which come newest first, as far as an earlier time.
func readChanges(list io.Reader, since time.Time) (changes []change, err error) {
	lines := bufio.NewScanner(list)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF"))
		stamp, id, _ := strings.Cut(line, ",")
		switch when, err := time.Parse(time.RFC3339, stamp); {
		case number > 2*mostChanges || len(changes) > mostChanges:
			return nil, errTooMany
		case line == "":
		case err != nil || id == "" || strings.ContainsAny(id, `/\%`):
			return nil, fmt.Errorf("line %d is not a time and an id", number)
		case !when.After(since):
			return changes, nil
		case !slices.ContainsFunc(changes, func(later change) bool { return later.id == id }):
			changes = append(changes, change{id: id, when: when})
		}
	}
	return changes, lines.Err()
}

// passing is a failure that another try may not meet.
type passing struct {
	error
	pause time.Duration
}

func (p passing) Unwrap() error { return p.error }

// get has a file read, from its start at each try.
func (m *mirror) get(ctx context.Context, ecosystem, name string, read func(body io.Reader, size int64) error) error {
	for try, pause := 1, firstPause; ; try, pause = try+1, 2*pause {
		err := m.try(ctx, m.base.JoinPath(ecosystem, name), read)
		failure, mayPass := errors.AsType[passing](err)
		if !mayPass {
			return err
		} else if try == tries {
			return fmt.Errorf("%w, in %d tries", err, tries)
		}
		select {
		case <-time.After(min(max(pause, failure.pause), silence)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *mirror) try(ctx context.Context, address *url.URL, read func(io.Reader, int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silence, func() { cancel(fmt.Errorf("the host sent nothing for %s", silence)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "mcpwitness/"+version.String())
	response, err := m.client.Do(request)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		return passing{error: failure.Err} // without the address
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	refusal := fmt.Errorf("the host answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return read(&watched{response.Body, watchdog}, response.ContentLength)
	case status == http.StatusNotFound:
		return absent{refusal}
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= 500:
		pause, _ := retry.After(response.Header, time.Now())
		return passing{refusal, pause}
	}
	return refusal
}

type absent struct{ error }

func (absent) Is(target error) bool { return target == fs.ErrNotExist }

// watched is a body that puts off the watchdog for as long as it flows.
type watched struct {
	io.Reader
	watchdog *time.Timer
}

func (w *watched) Read(buffer []byte) (int, error) {
	size, err := w.Reader.Read(buffer)
	if w.watchdog.Reset(silence); err != nil && !errors.Is(err, io.EOF) {
		err = passing{error: fmt.Errorf("the download was cut short: %w", err)}
	}
	return size, err
}
