package osv

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// The limits on an archive are several times what npm's, the largest, needs.
const (
	// LargestRecord bounds one record, unpacked.
	LargestRecord    = 32 << 20
	largestDirectory = 96 << 20
	largestUnpacked  = 8 << 30
)

// budgeted stops the zip reader, which holds the whole list of files, at a list that is too long.
type budgeted struct {
	io.ReaderAt
	left int64
}

func (b *budgeted) ReadAt(buffer []byte, offset int64) (int, error) {
	if b.left -= int64(len(buffer)); b.left < 0 {
		return 0, errors.New("it lists too many files")
	}
	return b.ReaderAt.ReadAt(buffer, offset)
}

// Records returns the records of an archive, having refused one that is too large unpacked.
func Records(archive *os.File) ([]*zip.File, error) {
	info, err := archive.Stat()
	if err != nil {
		return nil, err
	}
	source := &budgeted{archive, largestDirectory}
	reader, err := zip.NewReader(source, info.Size())
	if errors.Is(err, zip.ErrFormat) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("it is not a zip archive, or it is cut short")
	} else if err != nil {
		return nil, err
	}
	source.left = 1 << 62
	records := slices.DeleteFunc(reader.File, func(file *zip.File) bool {
		// The Finder puts a twin of each file in an archive that it makes.
		return !strings.HasSuffix(file.Name, ".json") || strings.HasPrefix(file.Name, "__MACOSX/")
	})
	// The reader refuses a file that is longer than it claims.
	var total uint64
	for _, file := range records {
		if file.UncompressedSize64 > LargestRecord {
			return nil, fmt.Errorf("%.80q is larger than the limit of %d MiB for one record", file.Name, LargestRecord>>20)
		}
		if total += file.UncompressedSize64; total > largestUnpacked {
			return nil, fmt.Errorf("unpacked, it is larger than the limit of %d GiB", largestUnpacked>>30)
		}
	}
	return records, nil
}

func readRecord(ctx context.Context, file *zip.File, buffer *bytes.Buffer) (parsed *published, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	content, err := file.Open()
	if err == nil {
		defer content.Close()
		buffer.Reset()
		_, err = buffer.ReadFrom(content)
	}
	if err == nil {
		parsed, err = parseRecord(bytes.TrimPrefix(buffer.Bytes(), []byte("\uFEFF")))
	}
	if err != nil {
		return nil, fmt.Errorf("the record %.80q is damaged: %w", file.Name, err)
	}
	return parsed, nil
}

// EcosystemsOf tells from a sample of its records what an archive is for. A few records
// in each of OSV's also name another ecosystem, and do not count.
func EcosystemsOf(ctx context.Context, archive *os.File) ([]Ecosystem, error) {
	const sample = 1000
	records, err := Records(archive)
	if err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	counts, most := map[Ecosystem]int{}, 0
	for at := 0; at < len(records); at += max(len(records)/sample, 1) {
		parsed, err := readRecord(ctx, records[at], &buffer)
		if err != nil {
			return nil, err
		}
		for _, ecosystem := range Ecosystems() {
			counts[ecosystem] += min(len(parsed.entries(ecosystem)), 1)
			most = max(most, counts[ecosystem])
		}
	}
	if most == 0 {
		return nil, errors.New("it holds no OSV record for npm, PyPI or Go")
	}
	return slices.DeleteFunc(Ecosystems(), func(ecosystem Ecosystem) bool { return 10*counts[ecosystem] < most }), nil
}
