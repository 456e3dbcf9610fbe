package osv

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
)

// The files in an ecosystem's folder. Only the first is needed.
const (
	ArchiveName = "all.zip"
	indexName   = "mcpwitness.index"
	// checkedName is empty. Its time is that of the last update that found nothing new.
	checkedName = "mcpwitness.checked"
)

// Archive is the data for one ecosystem.
type Archive struct {
	Path string
	// Fetched is when it was downloaded, or last found to be up to date.
	Fetched time.Time
	// Counts is zero if Err says why it cannot be used.
	Counts
	Err error

	index *index
}

// Stale reports whether the archive is too old to vouch for a package, and since when it
// has had no news. One that was copied yesterday may still hold only old records.
func (a *Archive) Stale(now time.Time) (since time.Time, stale bool) {
	const day = 24 * time.Hour
	if now.Sub(a.Newest) > 30*day {
		return a.Newest, true
	}
	return a.Fetched, now.Sub(a.Fetched) > 7*day
}

func (a *Archive) close() {
	if a.index == nil {
		return
	}
	if file, isFile := a.index.file.(*os.File); isFile {
		file.Close()
	}
}

// discardIndex has the next run make one that was found damaged again.
func (a *Archive) discardIndex(cause error) error {
	if file, isFile := a.index.file.(*os.File); isFile && os.Remove(file.Name()) == nil {
		return fmt.Errorf("%w, and will be made again at the next run", cause)
	}
	return cause
}

// OwnDir returns the folder that an update writes to.
func (db *DB) OwnDir() (string, error) {
	if db.Dir != "" {
		return db.Dir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("your cache folder is not known (%w); give --osv-db DIR", err)
	}
	return filepath.Join(cache, "mcpwitness", "osv"), nil
}

func (db *DB) dirs() (dirs []string) {
	if own, err := db.OwnDir(); err == nil {
		dirs = append(dirs, own)
	}
	if db.Dir != "" {
		return dirs
	}
	if moved := os.Getenv("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"); moved != "" {
		dirs = append(dirs, filepath.Join(moved, "osv-scanner"), moved)
	}
	if cache, err := os.UserCacheDir(); err == nil {
		dirs = append(dirs, filepath.Join(cache, "osv-scanner"))
	}
	return dirs
}

func (db *DB) open(ctx context.Context, ecosystem Ecosystem) (newest *Archive) {
	for _, dir := range db.dirs() {
		found := &Archive{Path: filepath.Join(dir, ecosystem.Name, ArchiveName)}
		info, err := os.Stat(found.Path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		found.Fetched = info.ModTime()
		if checked, err := os.Stat(filepath.Join(dir, ecosystem.Name, checkedName)); err == nil && checked.ModTime().After(found.Fetched) {
			found.Fetched = checked.ModTime()
		}
		if newest == nil || found.Fetched.After(newest.Fetched) {
			newest = found
		}
	}
	if newest != nil {
		if newest.index, newest.Err = db.indexOf(ctx, newest.Path, ecosystem); newest.Err == nil {
			newest.Counts = newest.index.Counts
		}
	}
	return newest
}

// cachedIndex is the place for the index of an archive that is not ours to write beside.
func cachedIndex(archive string) (string, error) {
	cache, err := os.UserCacheDir()
	name := sha256.Sum256([]byte(files.Resolve(archive)))
	return filepath.Join(cache, "mcpwitness", "osv-index", fmt.Sprintf("%x", name[:16])), err
}

func (db *DB) indexOf(ctx context.Context, path string, ecosystem Ecosystem) (*index, error) {
	archive, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	stamp, err := stampOf(archive)
	if err != nil {
		return nil, err
	}
	if found, err := openIndex(filepath.Join(filepath.Dir(path), indexName), stamp); err == nil {
		return found, nil
	}
	cached, uncached := cachedIndex(path)
	if uncached == nil {
		if found, err := openIndex(cached, stamp); err == nil {
			return found, nil
		}
		uncached = cmp.Or(os.MkdirAll(filepath.Dir(cached), 0o700), files.CheckWritable(cached))
	}
	if uncached == nil {
		if err := db.saveIndex(ctx, cached, archive, ecosystem); err != nil {
			return nil, err
		}
		return openIndex(cached, stamp)
	}
	var held bytes.Buffer
	if err := db.writeIndex(ctx, &held, archive, ecosystem); err != nil {
		return nil, err
	}
	return readIndex(bytes.NewReader(held.Bytes()), int64(held.Len()), stamp)
}

func openIndex(path, stamp string) (*index, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, errDamaged
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	found, err := readIndex(file, info.Size(), stamp)
	if err != nil {
		file.Close()
	}
	return found, err
}

// saveIndex tells a fault of the archive from one in writing.
func (db *DB) saveIndex(ctx context.Context, path string, archive *os.File, ecosystem Ecosystem) (fault error) {
	err := files.Replace(path, 0o644, func(out io.Writer) error {
		fault = db.writeIndex(ctx, out, archive, ecosystem)
		return fault
	})
	return cmp.Or(fault, err)
}

func (db *DB) writeIndex(ctx context.Context, out io.Writer, archive *os.File, ecosystem Ecosystem) error {
	show := db.Progress
	if show == nil {
		show = func(string) {}
	}
	defer show("")
	return writeIndex(ctx, out, archive, ecosystem, func(done, all int) {
		show(fmt.Sprintf("indexing %s %s", ecosystem.Name, display.Bar(int64(done), int64(all))))
	})
}

// Install makes a draft in an ecosystem's folder its archive, if every record in it can
// be read. Otherwise the folder stays as it was.
func (db *DB) Install(ctx context.Context, draft string, ecosystem Ecosystem) error {
	archive, err := files.Open(draft)
	if err != nil {
		return err
	}
	// An index that does not fit its archive is passed over, so it may be first.
	err = db.saveIndex(ctx, filepath.Join(filepath.Dir(draft), indexName), archive, ecosystem)
	if err := cmp.Or(err, archive.Close()); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(filepath.Dir(draft), ArchiveName))
}

// Confirm notes that an archive was found to be up to date.
func (a *Archive) Confirm() error {
	return files.Replace(filepath.Join(filepath.Dir(a.Path), checkedName), 0o644, func(io.Writer) error { return nil })
}

// Verify reads the whole index, as a look-up does not.
func (a *Archive) Verify() error {
	for position := 0; a.Err == nil && position < a.index.Slots; position++ {
		place, err := a.index.slotAt(position)
		if _, a.Err = a.index.textAt(place); err != nil {
			a.Err = err
		}
	}
	return a.Err
}
