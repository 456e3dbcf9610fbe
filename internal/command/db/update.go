// Package db fetches, renews and describes the local copy of OSV. No other command
// contacts OSV's host.
package db

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/osv"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// PublicSource is where OSV publishes its archives.
const PublicSource = "https://storage.googleapis.com/osv-vulnerabilities"

// DefaultMaxBytes is four times the size of npm's archive.
const DefaultMaxBytes = 1 << 30

// Update is one run of db update.
type Update struct {
	DB *osv.DB
	// Source is a mirror's address, a folder laid out like one, or one archive. The
	// default is [PublicSource].
	Source string
	// Only names the ecosystems to update. The default is all that Source has.
	Only     []string
	MaxBytes int64
	Client   *http.Client
	// Notify is told what became of each ecosystem.
	Notify func(string)

	// Progress is told how far a download has got, and gets "" at its end.
	Progress func(string)
}

// Run updates each ecosystem, even after one has failed. The copy of one that fails stays as it was.
func (u *Update) Run(ctx context.Context) error {
	dir, err := u.DB.OwnDir()
	if err != nil {
		return err
	}
	wanted, err := choose(u.Only)
	if err != nil {
		return err
	}
	from, wanted, err := u.source(ctx, wanted)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	vacate, err := files.Occupy(dir)
	if err != nil {
		return err
	}
	defer vacate()
	var failures, lacking []error
	for _, ecosystem := range wanted {
		outcome, err := from.update(ctx, &target{Update: u, Ecosystem: ecosystem, dir: dir})
		u.Progress("")
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, fs.ErrNotExist) && u.Source != "" && len(u.Only) == 0:
			lacking = append(lacking, err)
			u.Notify(ecosystem.Name + ": the source has no archive for it")
		case err != nil:
			failures = append(failures, fmt.Errorf("%s was not updated: %w", ecosystem.Name, err))
		default:
			u.Notify(ecosystem.Name + ": " + outcome)
		}
	}
	if len(lacking) == len(wanted) {
		return fmt.Errorf("%w\n  A source holds ECOSYSTEM/%s, as in npm/%[2]s", lacking[0], osv.ArchiveName)
	}
	return errors.Join(failures...)
}

func choose(names []string) ([]osv.Ecosystem, error) {
	all := osv.Ecosystems()
	for _, name := range names {
		if !slices.ContainsFunc(all, func(known osv.Ecosystem) bool { return known.Kind == strings.ToLower(name) }) {
			return nil, fmt.Errorf("--ecosystem %s: use npm, PyPI or Go", display.Name(name))
		}
	}
	return slices.DeleteFunc(all, func(known osv.Ecosystem) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return known.Kind == strings.ToLower(name) })
	}), nil
}

// source renews one ecosystem, and says how. Its error is [fs.ErrNotExist] if it has no such archive.
type source interface {
	update(ctx context.Context, to *target) (outcome string, err error)
}

// source also narrows the ecosystems to those that a lone archive is for.
func (u *Update) source(ctx context.Context, wanted []osv.Ecosystem) (source, []osv.Ecosystem, error) {
	path := strings.TrimPrefix(cmp.Or(u.Source, PublicSource), "file://")
	if strings.Contains(path, "://") {
		return newMirror(u, path, wanted)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return local(func(ecosystem osv.Ecosystem) string { return filepath.Join(path, ecosystem.Name, osv.ArchiveName) }), wanted, nil
	} else if err == nil && info.Size() > u.MaxBytes {
		return nil, nil, fmt.Errorf("%s: %w", path, limit.FileTooLarge(u.MaxBytes))
	}
	file, err := files.Open(path)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; give a mirror's https:// address, a folder or an archive", err)
	}
	defer file.Close()
	if len(u.Only) == 0 {
		if wanted, err = osv.EcosystemsOf(ctx, file); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return local(func(osv.Ecosystem) string { return path }), wanted, nil
}

// local gives the path of an ecosystem's archive.
type local func(osv.Ecosystem) string

func (l local) update(ctx context.Context, to *target) (string, error) {
	path := l(to.Ecosystem)
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return "copied", to.install(ctx, path, func(draft *os.File) error {
		file, err := files.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return to.receive(draft, file, info.Size())
	})
}

// target is one ecosystem of the copy that is being updated.
type target struct {
	*Update
	osv.Ecosystem
	dir string
}

// install has a draft filled, and makes that the archive if it is sound. Its origin is for messages.
func (t *target) install(ctx context.Context, origin string, fill func(draft *os.File) error) error {
	folder := filepath.Join(t.dir, t.Name)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	defer os.Remove(folder) // only if it is empty
	// One update runs at a time, and so also clears away what a killed one left.
	draft, err := os.Create(filepath.Join(folder, osv.ArchiveName+".part"))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err = cmp.Or(fill(draft), draft.Sync(), draft.Close()); err == nil {
		err = t.DB.Install(ctx, draft.Name(), t.Ecosystem)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	return nil
}

// receive fills a draft from its start. The size is -1 if it is not known.
func (t *target) receive(draft *os.File, content io.Reader, size int64) error {
	if size > t.MaxBytes {
		return limit.FileTooLarge(t.MaxBytes)
	}
	if _, err := draft.Seek(0, io.SeekStart); err != nil {
		return err
	}
	const step = 256 << 10
	for done := int64(0); done <= t.MaxBytes; done += step {
		t.Progress(fmt.Sprintf("fetching %s %s %d MiB", t.Name, display.Bar(done, size), done>>20))
		if copied, err := io.CopyN(draft, content, step); done+copied > t.MaxBytes {
			break
		} else if errors.Is(err, io.EOF) {
			return draft.Truncate(done + copied)
		} else if err != nil {
			return err
		}
	}
	return limit.FileTooLarge(t.MaxBytes)
}

// rewrite fills a draft with the changed records, and with the rest of an archive.
func rewrite(draft *os.File, archivePath string, changes []change) error {
	archive, err := files.Open(archivePath)
	if err != nil {
		return err
	}
	defer archive.Close()
	records, err := osv.Records(archive)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(draft)
	writer, replaced := zip.NewWriter(buffered), map[string]bool{}
	for _, changed := range changes {
		replaced[changed.file()] = true
		file, err := writer.CreateHeader(&zip.FileHeader{Name: changed.file(), Method: zip.Deflate, Modified: changed.when})
		if err == nil {
			_, err = file.Write(changed.text)
		}
		if err != nil {
			return err
		}
	}
	for at, file := range records {
		if records[at] = nil; replaced[file.Name] { // the writer keeps a header of its own
			continue
		}
		if err := writer.Copy(file); err != nil {
			return err
		}
	}
	return cmp.Or(writer.Close(), buffered.Flush())
}
