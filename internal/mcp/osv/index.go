package osv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io"
	"os"
	"slices"
	"sort"
	"time"
)

// An index is made from one archive, and can always be made again. It holds the entries
// as JSON, a table of their slots in order of hash, a [summary] as JSON, and that one's length.
// A look-up reads a few slots and the entries that it needs, so it takes no time to open.
const indexFormat = "mcpwitness.osv-index/1"

// slot places an entry, and has its checksum.
type slot struct {
	Hash, Offset uint64
	Length, Sum  uint32
}

const slotSize = 24

// Counts describes the records of an archive.
type Counts struct {
	// Records leaves out those that are withdrawn, and includes the Malicious.
	Records   int `json:"records"`
	Malicious int `json:"malicious"`
	// Newest is when a record last changed.
	Newest time.Time `json:"newest,omitzero"`
}

type summary struct {
	Counts
	Format string `json:"format"`
	Stamp  string `json:"stamp"`
	Table  int64  `json:"table"`
	Slots  int    `json:"slots"`
}

// stampOf identifies an archive without reading all of it.
func stampOf(archive *os.File) (string, error) {
	info, err := archive.Stat()
	if err != nil {
		return "", err
	}
	const end = 64 << 10
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, io.NewSectionReader(archive, max(info.Size()-end, 0), end))
	return fmt.Sprint(info.Size(), info.ModTime().Unix(), sum.Sum32()), err
}

func hashOf(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return hash.Sum64()
}

// writeIndex reads every record, and so also proves that an archive is whole.
func writeIndex(ctx context.Context, out io.Writer, archive *os.File, ecosystem Ecosystem, progress func(done, all int)) error {
	records, err := Records(archive)
	if err != nil {
		return err
	}
	about := summary{Format: indexFormat}
	if about.Stamp, err = stampOf(archive); err != nil {
		return err
	}
	var buffer bytes.Buffer
	slots, relevant := make([]slot, 0, len(records)), false
	for done, file := range records {
		if done%2000 == 0 {
			progress(done, len(records))
		}
		parsed, err := readRecord(ctx, file, &buffer)
		if err != nil {
			return err
		}
		changed := parsed.modified()
		if changed.IsZero() {
			changed = file.Modified
		}
		if changed.After(about.Newest) {
			about.Newest = changed.UTC()
		}
		entries := parsed.entries(ecosystem)
		if relevant = relevant || len(entries) > 0; len(entries) == 0 || parsed.Withdrawn != "" {
			continue
		}
		if about.Records++; entries[0].Malicious {
			about.Malicious++
		}
		for _, kept := range entries {
			text, _ := json.Marshal(kept) // it is plain data
			slots = append(slots, slot{hashOf(kept.Name), uint64(about.Table), uint32(len(text)), crc32.ChecksumIEEE(text)})
			about.Table += int64(len(text))
			if _, err := out.Write(text); err != nil {
				return err
			}
		}
	}
	if !relevant {
		return fmt.Errorf("it holds no OSV record for %s", ecosystem.Name)
	}
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Offset, b.Offset)) })
	about.Slots = len(slots)
	text, err := json.Marshal(about)
	return cmp.Or(err, binary.Write(out, binary.BigEndian, slots), binary.Write(out, binary.BigEndian, binary.BigEndian.AppendUint32(text, uint32(len(text)))))
}

// index is safe for concurrent use.
type index struct {
	summary
	file io.ReaderAt
}

var errDamaged = errors.New("its index is damaged")

func readIndex(file io.ReaderAt, size int64, stamp string) (*index, error) {
	end := make([]byte, min(size, 512))
	if _, err := file.ReadAt(end, size-int64(len(end))); err != nil || len(end) < 4 {
		return nil, errDamaged
	}
	end, length := end[:len(end)-4], int64(binary.BigEndian.Uint32(end[len(end)-4:]))
	found := &index{file: file}
	if length > int64(len(end)) || json.Unmarshal(end[int64(len(end))-length:], &found.summary) != nil ||
		found.Format != indexFormat || found.Stamp != stamp || found.Table+int64(found.Slots)*slotSize+length+4 != size {
		return nil, errDamaged
	}
	return found, nil
}

func (x *index) slotAt(position int) (slot, error) {
	var buffer [slotSize]byte
	_, err := x.file.ReadAt(buffer[:], x.Table+int64(position)*slotSize)
	order := binary.BigEndian
	return slot{order.Uint64(buffer[:]), order.Uint64(buffer[8:]), order.Uint32(buffer[16:]), order.Uint32(buffer[20:])}, err
}

func (x *index) textAt(place slot) ([]byte, error) {
	text := make([]byte, min(place.Length, LargestRecord))
	if _, err := x.file.ReadAt(text, int64(place.Offset)); err != nil || crc32.ChecksumIEEE(text) != place.Sum {
		return nil, errDamaged
	}
	return text, nil
}

// entries returns those of a package, by its normal name.
func (x *index) entries(name string) (found []entry, err error) {
	hash := hashOf(name)
	first := sort.Search(x.Slots, func(position int) bool {
		place, readErr := x.slotAt(position)
		err = cmp.Or(err, readErr)
		return place.Hash >= hash
	})
	for position := first; position < x.Slots && err == nil; position++ {
		place, err := x.slotAt(position)
		if err != nil || place.Hash != hash {
			return found, err
		}
		var next entry
		if text, err := x.textAt(place); err != nil || json.Unmarshal(text, &next) != nil || len(next.IDs) == 0 {
			return nil, errDamaged
		}
		if next.Name == name {
			found = append(found, next)
		}
	}
	return found, err
}
