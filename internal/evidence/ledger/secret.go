package ledger

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Attach prepares a command's own output for the ledger, less any secret.
func Attach(name string, content []byte) Attachment {
	clean := redact.ForEnvironment().Bytes(record.Bytes(content))
	attachment := verbatim(name, []byte(clean))
	attachment.Redacted = string(clean) != string(content)
	return attachment
}

// Screen checks a user's files for secrets before they are stored, since nothing
// can be taken out of a ledger again.
type Screen struct {
	// Redact removes the secrets from a text file instead of refusing it.
	Redact bool
	// MaxBytes bounds a file, and all that is unpacked from it.
	MaxBytes int64
}

// Read prepares files, and all the files in folders, for the ledger. If any is refused, all are.
func (s Screen) Read(paths []string) ([]Attachment, error) {
	var attachments []Attachment
	var refusals []error
	for _, given := range paths {
		names, err := filesIn(given)
		refusals = append(refusals, err)
		for _, name := range names {
			attachment, err := s.read(filepath.Join(given, name))
			if name != "" {
				attachment.Name = path.Join(filepath.Base(files.Resolve(given)), name)
			}
			attachments, refusals = append(attachments, attachment), append(refusals, err)
		}
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, err
	}
	return attachments, nil
}

// filesIn returns the names within a folder, less those of git and of any ledger. For
// anything else it returns one empty name.
func filesIn(root string) (names []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{""}, nil //nolint:nilerr // reading it gives the error
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case entry.IsDir() && (entry.Name() == ".git" || exists(filepath.Join(root, name, logName))):
			return fs.SkipDir
		case entry.Type().IsRegular():
			names = append(names, name)
		case !entry.IsDir():
			return fmt.Errorf("%s is a link or a special file; move it out of the folder, and name it by itself if you mean to store it", filepath.Join(root, name))
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s holds no file to store", root)
	}
	return names, err
}

func (s Screen) read(path string) (Attachment, error) {
	file, err := files.Open(path)
	if err != nil {
		return Attachment{}, err
	}
	defer file.Close()
	search := secretSearch{redactor: redact.ForEnvironment(), limit: s.MaxBytes, room: s.MaxBytes}
	if info, err := file.Stat(); err == nil && info.Size() > s.MaxBytes {
		return Attachment{}, fmt.Errorf("%s: %w", path, limit.FileTooLarge(s.MaxBytes))
	}
	content, err := search.take(file)
	if err != nil {
		return Attachment{}, fmt.Errorf("%s: %w", path, err)
	}
	search.room = s.MaxBytes
	found, err := search.in(content, 0)
	text := decoded(content)
	switch {
	case err != nil:
		return Attachment{}, fmt.Errorf("%s cannot be checked for secrets: %w", path, err)
	case found == "":
		return verbatim(filepath.Base(path), content), nil
	case !utf8.ValidString(text) || strings.Contains(text, "\x00") || bytes.Contains(content, []byte{0}) && search.inText(string(content)) != "":
		return Attachment{}, fmt.Errorf("%s: %s; remove it first, since nothing can be taken out of a ledger", path, found)
	case !s.Redact:
		return Attachment{}, fmt.Errorf("%s: %s; remove it, or store a copy without it with --redact", path, found)
	}
	return Attach(filepath.Base(path), []byte(text)), nil
}

// decoded returns content as UTF-8 if it is UTF-16, and otherwise as it is.
func decoded(content []byte) string {
	var text strings.Builder
	text.Grow(len(content))
	_, _ = io.Copy(&text, files.Decode(bytes.NewReader(content))) // both ends are memory
	return text.String()
}

// secretSearch looks into text, UTF-16, gzip and zip.
type secretSearch struct {
	redactor    *redact.Redactor
	limit, room int64
}

func (s *secretSearch) take(reader io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(reader, s.room+1))
	if s.room -= int64(len(content)); s.room < 0 {
		return nil, limit.FileTooLarge(s.limit)
	}
	return content, err
}

// in says where the first secret is, without repeating it, or returns "".
func (s *secretSearch) in(content []byte, depth int) (string, error) {
	const deepest = 4
	isGzip, isZip := bytes.HasPrefix(content, []byte("\x1f\x8b\x08")), bytes.HasPrefix(content, []byte("PK\x03\x04"))
	switch {
	case (isGzip || isZip) && depth == deepest:
		return "", fmt.Errorf("archives are nested more than %d deep", deepest)
	case isGzip:
		unpacked, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return "", err
		}
		return s.inMember("once unpacked", unpacked, depth)
	case isZip:
		return s.inZip(content, depth)
	}
	text := decoded(content)
	found := s.inText(text)
	if found == "" && len(text) != len(content) { // a binary file can start as UTF-16 does
		found = s.inText(string(content))
	}
	return found, nil
}

func (s *secretSearch) inZip(content []byte, depth int) (string, error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return "", err
	}
	for _, member := range archive.File {
		unpacked, err := member.Open()
		if err != nil {
			return "", err
		}
		found, err := s.inMember("in "+s.redactor.Text(member.Name), unpacked, depth)
		if unpacked.Close(); found != "" || err != nil {
			return found, err
		}
	}
	return "", nil
}

func (s *secretSearch) inMember(place string, member io.Reader, depth int) (string, error) {
	content, err := s.take(member)
	if err != nil {
		return "", fmt.Errorf("%s: %w", place, err)
	}
	found, err := s.in(content, depth+1)
	if found == "" {
		return "", err
	}
	return place + ", " + found, nil
}

func (s *secretSearch) inText(text string) string {
	clean := s.redactor.Text(text)
	if clean == text {
		return ""
	}
	same := 0
	for same < min(len(text), len(clean)) && text[same] == clean[same] {
		same++
	}
	line, _ := files.Position(text, same)
	for seen := range record.Sightings(clean) {
		if seen.End > same && seen.Kind == record.Forwarded {
			return fmt.Sprintf("line %d holds a secret (the value of %s)", line, seen.Name)
		} else if seen.End > same {
			return fmt.Sprintf("line %d holds a secret (%s)", line, seen.Name)
		}
	}
	return fmt.Sprintf("line %d holds a secret", line)
}
